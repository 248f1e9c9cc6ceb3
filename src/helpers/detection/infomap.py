"""Two-level Infomap (Rosvall and Bergstrom 2008), through its authors' package."""

import numpy as np

from helpers.networks.graph import Graph, to_graph

# Infomap's seeds are from 1 to this.
MAX_SEED = 2**31 - 1


def run_infomap(
    matrix: np.ndarray, _resolution: float, seeds: np.ndarray, _workers: int
) -> np.ndarray:
    """Return the labels of one run for each seed, shape (seeds, nodes)."""
    from infomap import Network  # slow to import, and needed only here

    # The class Infomap has a reference cycle, which would keep each run's copy of the links alive.
    network = Network()
    network.add_links(_list_links(to_graph(matrix)))
    # Infomap omits nodes without links, which keep these singleton labels.
    partitions = np.tile(np.arange(len(matrix)), (len(seeds), 1))
    for labels, seed in zip(partitions, seeds, strict=True):
        result = network.run(two_level=True, seed=1 + int(seed) % MAX_SEED)
        nodes, modules = np.array(list(result.modules().items())).T
        # A module is labelled by one of its nodes, so that no singleton has the same label.
        _, first_indices, inverse = np.unique(modules, return_index=True, return_inverse=True)
        labels[nodes] = nodes[first_indices][inverse]
    return partitions


def _list_links(graph: Graph) -> np.ndarray:
    """Return the source, target and weight of each edge and self-loop, shape (links, 3)."""
    nodes = np.arange(len(graph.strength))
    entry_count = graph.starts[-1]
    sources = np.repeat(nodes, np.diff(graph.starts))
    targets = graph.neighbours[:entry_count]
    weights = graph.weights[:entry_count]
    edges = np.column_stack([sources, targets, weights]).astype(float)
    # The weight inside a node that represents a group is a self-loop.
    loop_weights = graph.strength - np.bincount(sources, weights, len(nodes))
    loops = np.column_stack([nodes, nodes, loop_weights])
    return np.concatenate([edges[sources < targets], loops[loop_weights > 0]])
