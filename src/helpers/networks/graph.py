"""The sparse, integer-weighted form of a network on which the compiled algorithms run."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from helpers.compute.kernels import compile_kernel, inline_kernel

# Weights are quantised to integers up to this. Their sums are then exact, so that neither the unit
# of the weights nor the order of a sum can break a tie.
MAX_WEIGHT = 2**30
# The sum of all weights stays near this, so that a kernel can pack a sum and a node into 64 bits.
MAX_TOTAL_WEIGHT = 2**45
# In quantised units: far below any edge's weight, and far above floating-point error.
WEIGHT_TOLERANCE = 0.01
# The low bits of such a packed integer, which hold the index of any of 10,000 nodes.
INDEX_BITS = 14
INDEX_MASK = 2**INDEX_BITS - 1
MASK_BITS = 64


class Graph(NamedTuple):
    """A network in compressed sparse row (CSR) format.

    Indices are unsigned, which spares the kernels numba's test for negative indices.

    Attributes:
        starts: Node i's edges are the entries from ``starts[i]`` to ``starts[i + 1]``.
        neighbours: The other node of each entry.
        weights: The quantised weight of each entry.
        strength: Each node's total weight, shape (nodes,). For a node that represents a group of
            nodes, it includes the weight inside the group.
    """

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    strength: np.ndarray


@inline_kernel
def allocate_graph(node_count: int, entry_count: int) -> Graph:
    """Return an empty graph with a capacity of ``entry_count + 1`` entries.

    The spare entry allows a branchless append: write every candidate, and advance the end only
    past those that are accepted.
    """
    return Graph(
        np.zeros(node_count + 1, np.uint32),
        np.empty(entry_count + 1, np.uint16),
        np.empty(entry_count + 1, np.int64),
        np.zeros(node_count, np.int64),
    )


@compile_kernel
def to_graph(matrix: np.ndarray) -> Graph:
    """Return the graph of a symmetric matrix. The diagonal adds to `strength`, but is no edge."""
    node_count = len(matrix)
    entry_count = 0
    for row in range(node_count):
        for column in range(node_count):
            entry_count += matrix[row, column] != 0
    graph = allocate_graph(node_count, entry_count)
    starts, neighbours, weights, strength = graph

    # Until they are quantised, the weights are stored as floats in the same memory.
    float_weights = weights.view(np.float64)
    max_magnitude = 0.0
    total_magnitude = 0.0
    end = np.uint64(0)
    for row in range(node_count):
        max_magnitude = max(max_magnitude, abs(matrix[row, row]))
        total_magnitude += abs(matrix[row, row])
        for block_start in range(0, node_count, MASK_BITS):
            block = matrix[row, block_start : block_start + MASK_BITS]
            # This loop vectorises, and the next one visits only the entries that are not 0.
            mask = np.uint64(0)
            for offset in range(np.uint64(len(block))):
                mask |= np.uint64(block[offset] != 0) << offset
            while mask:
                offset = trailing_zeros(mask)
                mask &= mask - np.uint64(1)
                column = block_start + int(np.int64(offset))
                neighbours[end] = column
                float_weights[end] = block[offset]
                end += np.uint64(column != row)  # branchless append
        starts[row + 1] = end
    for entry in range(end):
        max_magnitude = max(max_magnitude, abs(float_weights[entry]))
        total_magnitude += abs(float_weights[entry])

    full_scale = max(max_magnitude, total_magnitude * (MAX_WEIGHT / MAX_TOTAL_WEIGHT))
    for row in range(node_count):
        total = _quantise_weight(matrix[row, row], full_scale) if matrix[row, row] else 0
        for entry in range(starts[row], starts[row + 1]):
            weights[entry] = _quantise_weight(float_weights[entry], full_scale)
            total += weights[entry]
        strength[row] = total
    return graph


@inline_kernel
def _quantise_weight(weight: float, full_scale: float) -> int:
    """Return `weight` as an integer that is never 0, so that no node loses its only edge."""
    magnitude = max(int(abs(weight) / full_scale * MAX_WEIGHT + 0.5), 1)
    return magnitude if weight > 0 else -magnitude


@inline_kernel
def extract_subgraph(graph: Graph, nodes: np.ndarray) -> Graph:
    """Return the subgraph induced by `nodes`. Each node keeps its strength in the whole graph."""
    subgraph_indices = np.full(len(graph.strength), -1, np.int64)
    entry_count = 0
    for index, node in enumerate(nodes):
        subgraph_indices[node] = index
        entry_count += len(graph.neighbours[graph.starts[node] : graph.starts[node + 1]])
    subgraph = allocate_graph(len(nodes), entry_count)
    end = np.uint64(0)
    for index, node in enumerate(nodes):
        for entry in range(graph.starts[node], graph.starts[node + 1]):
            neighbour = subgraph_indices[graph.neighbours[entry]]
            subgraph.neighbours[end] = neighbour
            subgraph.weights[end] = graph.weights[entry]
            end += np.uint64(neighbour >= 0)  # branchless append
        subgraph.starts[index + 1] = end
        subgraph.strength[index] = graph.strength[node]
    return subgraph
