"""The quality of each algorithm's partitions, against known optima and other libraries."""

import gc

import igraph
import infomap
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from helpers import (
    block_labels,
    detect_modules,
    gaussian_network,
    keep_strongest,
    module_metrics,
    random_graph,
    search_modules,
    shifted_network,
)
from helpers.detection.registry import ALGORITHMS

# The optima are those that igraph's exact solver, Graph.community_optimal_modularity, finds.
KARATE_OPTIMA = {None: 0.419790, "weight": 0.444904}
LES_MISERABLES_OPTIMA = {None: 0.560008, "weight": 0.566688}


@pytest.fixture
def noise_network(rng):
    return keep_strongest(gaussian_network(70, rng), 0.15)


def compute_modularity(network, labels, resolution=1):
    modules = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return nx.community.modularity(nx.from_numpy_array(network), modules, resolution=resolution)


def compute_best_modularity(network, method):
    return max(compute_modularity(network, labels) for labels in search_modules(network, method))


def compute_signed_modularity(network, labels):
    """Return Q*, term by term as Rubinov and Sporns (2011) define it."""
    is_within = labels[:, None] == labels

    def compute_excess(weights):
        strength = weights.sum(axis=0)
        return np.sum((weights - np.outer(strength, strength) / weights.sum())[is_within])

    positive, negative = np.maximum(network, 0), np.maximum(-network, 0)
    total = positive.sum() + negative.sum()
    return compute_excess(positive) / positive.sum() - compute_excess(negative) / total


@pytest.mark.parametrize("method", ["louvain", "tabu"])
@pytest.mark.parametrize("weight", [None, "weight"])
def test_known_optima_are_reached(method, weight):
    network = nx.to_numpy_array(nx.karate_club_graph(), weight=weight)
    expected = KARATE_OPTIMA[weight]
    assert compute_best_modularity(network, method) == pytest.approx(expected, abs=1e-6)
    network = nx.to_numpy_array(nx.les_miserables_graph(), weight=weight)
    optimum = LES_MISERABLES_OPTIMA[weight]
    assert 0.995 * optimum < compute_best_modularity(network, method) < optimum + 1e-6


# Without weights, this is a regression value from this implementation. With them, the optimum.
@pytest.mark.parametrize(("weight", "expected"), [(None, 0.418803), ("weight", 0.444904)])
def test_spectral_bisection_reaches_its_known_modularity(weight, expected):
    network = nx.to_numpy_array(nx.karate_club_graph(), weight=weight)
    actual = compute_modularity(network, detect_modules(network, "spectral"))
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_spectral_bisection_is_better_than_igraph_without_refinement(weight):
    network = nx.to_numpy_array(nx.les_miserables_graph(), weight=weight)
    graph = igraph.Graph.Weighted_Adjacency(network, mode="undirected")
    peer_labels = np.array(graph.community_leading_eigenvector(weights="weight").membership)
    actual = compute_modularity(network, detect_modules(network, "spectral"))
    assert actual > compute_modularity(network, peer_labels)
    assert actual > 0.965 * LES_MISERABLES_OPTIMA[weight]


def test_infomap_reaches_the_code_length_of_igraph(karate):
    def compute_weighted_entropy(rates):
        return -np.sum(rates * np.log2(rates / rates.sum()))

    labels = detect_modules(karate, "infomap")
    flow = karate / karate.sum()
    masks = [labels == label for label in range(labels.max() + 1)]
    exit_rates = np.array([flow[mask][:, ~mask].sum() for mask in masks])
    code_length = compute_weighted_entropy(exit_rates)
    for mask, exit_rate in zip(masks, exit_rates, strict=True):
        code_length += compute_weighted_entropy(np.append(flow[mask].sum(axis=1), exit_rate))
    assert len(masks) == 3
    # From igraph.Graph.Famous("Zachary").community_infomap().codelength.
    assert code_length == pytest.approx(4.311793, abs=1e-6)


def test_louvain_is_as_good_as_networkx(noise_network):
    graph = nx.from_numpy_array(noise_network)
    peer_partitions = [nx.community.louvain_communities(graph, seed=seed) for seed in range(50)]
    expected = np.mean([nx.community.modularity(graph, modules) for modules in peer_partitions])
    partitions = search_modules(noise_network, "louvain")
    actual = np.mean([compute_modularity(noise_network, labels) for labels in partitions])
    assert actual > expected - 0.004


def test_tabu_search_escapes_local_optima():
    # On a ring, greedy moves stop at pairs and triples. Four arcs of four give Q = 12/16 - 1/4.
    ring = nx.to_numpy_array(nx.cycle_graph(16))
    scores = [compute_modularity(ring, labels) for labels in search_modules(ring, "tabu")]
    assert np.median(scores) == pytest.approx(0.5)


@pytest.mark.parametrize("method", ALGORITHMS)
def test_planted_modules_are_recovered_and_isolated_nodes_are_singletons(method, rng):
    network = np.pad(keep_strongest(shifted_network([30, 20, 15], 4, rng), 0.35), (2, 1))
    expected = [3, 4, *block_labels([30, 20, 15]), 5]
    assert_array_equal(detect_modules(network, method), expected)


@pytest.mark.parametrize("method", ALGORITHMS)
@given(node_count=st.integers(1, 25), density=st.floats(0, 1), seed=st.integers(0, 2**70))
def test_any_graph_gives_normalised_labels(method, node_count, density, seed):
    edge_count = round(density * node_count * (node_count - 1) / 2)
    network = random_graph(node_count, edge_count, np.random.default_rng(seed))
    original = network.copy()
    for labels in search_modules(network, method, runs=3, seed=seed):
        sizes = np.bincount(labels)
        assert len(labels) == node_count
        assert sizes.min() > 0
        assert (np.diff(sizes) <= 0).all()
        assert (sizes[labels[network.sum(axis=1) == 0]] == 1).all()
        if network.any() and method != "infomap":
            assert compute_modularity(network, labels) > -0.06
    assert_array_equal(network, original)


@pytest.mark.parametrize("method", ALGORITHMS)
@pytest.mark.parametrize("scale", [1e-12, 0.3, 1e12])
def test_the_unit_of_the_weights_does_not_matter(method, scale, noise_network):
    for network in noise_network, nx.to_numpy_array(nx.les_miserables_graph()):
        for function in search_modules, detect_modules:
            expected = function(network, method, runs=8)
            assert_array_equal(function(network * scale, method, runs=8), expected)


@pytest.mark.parametrize("method", ["louvain", "tabu", "spectral"])
def test_each_resolution_optimises_its_own_modularity(method, karate):
    coarsest, coarse, fine, finest = (
        detect_modules(karate, method, resolution=resolution) for resolution in (0.01, 0.5, 2, 1000)
    )
    assert coarsest.max() < coarse.max() < fine.max() < finest.max() == 33
    assert compute_modularity(karate, fine, 2) > compute_modularity(karate, coarse, 2)
    assert compute_modularity(karate, coarse, 0.5) > compute_modularity(karate, fine, 0.5)


@pytest.mark.parametrize("method", ["louvain", "spectral"])
def test_large_dense_networks_do_not_overflow(method):
    planted = block_labels([900, 600])
    network = np.where(planted[:, None] == planted, 2, 1)
    assert_array_equal(search_modules(network, method, runs=1)[0], planted)


def test_signed_louvain_matches_an_exhaustive_search(rng):
    # Node k takes each label from 0 to k, which covers every partition of 7 nodes.
    all_partitions = np.array(list(np.ndindex(*range(1, 8))))
    for _ in range(5):
        network = np.triu(rng.normal(size=(7, 7)), 1)
        network += network.T
        partitions = search_modules(network, "louvain", signed=True, runs=20)
        scores = [module_metrics(network, labels, signed=True).modularity for labels in partitions]
        assert_allclose(scores, [compute_signed_modularity(network, row) for row in partitions])
        optimum = max(compute_signed_modularity(network, row) for row in all_partitions)
        assert max(scores) == pytest.approx(optimum)


def test_a_negative_weight_separates_two_nodes_of_a_clique():
    network = np.kron(np.eye(3), np.ones((4, 4))) - np.eye(12)
    network[0, 3] = network[3, 0] = -9
    unsigned_labels = detect_modules(np.maximum(network, 0), "louvain")
    signed_labels = detect_modules(network, "louvain", signed=True, workers=1)
    assert unsigned_labels[0] == unsigned_labels[3]
    assert signed_labels[0] != signed_labels[3]
    assert_array_equal(detect_modules(network, "louvain", signed=True, workers=3), signed_labels)


def test_infomap_frees_its_links_without_the_garbage_collector(karate):
    search_modules(karate, "infomap", runs=1)  # imports the package
    gc.collect()
    gc.disable()
    try:
        search_modules(karate, "infomap", runs=3)
        live_types = set(map(type, gc.get_objects()))
    finally:
        gc.enable()
    assert not live_types & {infomap.Infomap, infomap.Network}
