import random
import subprocess
import sys
from unittest.mock import MagicMock

import igraph
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from helpers import (
    detect_modules,
    gaussian_network,
    group_modules,
    keep_strongest,
    module_metrics,
    nmi,
    search_modules,
)
from helpers.detection.registry import ALGORITHMS, Algorithm

NEW_PROCESS_SCRIPT = """
import sys, numpy, helpers
from helpers.compute.kernels import are_kernels_cached
from helpers.detection.louvain import run_louvain
assert are_kernels_cached()
network = numpy.load(sys.argv[1])
print([helpers.detect_modules(network, method, runs=5).tolist() for method in sys.argv[2:]])
assert run_louvain.stats.cache_hits and not run_louvain.stats.cache_misses
"""


@pytest.fixture
def noise_network(rng):
    return keep_strongest(gaussian_network(70, rng), 0.15)


def run_leiden(network, seed, resolution):
    igraph.set_random_number_generator(random.Random(seed))
    graph = igraph.Graph.Weighted_Adjacency(network, mode="undirected")
    return graph.community_leiden("modularity", "weight", resolution).membership


@pytest.mark.parametrize("method", ["louvain", "tabu"])
def test_labels_depend_on_the_seed_but_not_on_the_workers(method, rng):
    network = keep_strongest(gaussian_network(200, rng), 0.3)
    partitions = search_modules(network, method, workers=1)
    assert_array_equal(search_modules(network, method, workers=3), partitions)
    assert nmi(partitions[0], partitions[1]) < 1
    assert nmi(partitions[0], search_modules(network, method, runs=1, seed=1)[0]) < 1


def test_a_new_process_gives_the_same_labels_without_compiling(noise_network, tmp_path):
    expected = [detect_modules(noise_network, method, runs=5).tolist() for method in ALGORITHMS]
    path = tmp_path / "network.npy"
    np.save(path, noise_network)
    command = [sys.executable, "-c", NEW_PROCESS_SCRIPT, path, *ALGORITHMS]
    assert subprocess.check_output(command, text=True).strip() == str(expected)


@pytest.mark.parametrize("function", [search_modules, detect_modules])
@pytest.mark.parametrize(
    ("transform", "message"),
    [(np.negative, "negative"), (np.triu, "asymmetric"), (lambda network: network * np.nan, "NaN")],
)
def test_an_invalid_network_is_refused(function, transform, message, karate):
    with pytest.raises(ValueError, match=message):
        function(transform(karate), "louvain")


@pytest.mark.parametrize("function", [search_modules, detect_modules])
@pytest.mark.parametrize(
    ("name", "value"), [("method", "leiden"), ("runs", 0), ("resolution", 2), ("workers", 0)]
)
def test_an_invalid_argument_is_named_with_its_value(function, name, value, karate):
    with pytest.raises(ValueError, match=f"{name} must be .* not {value!r}"):
        function(karate, **{"method": "infomap", name: value})


def test_an_unsigned_algorithm_refuses_negative_weights(rng):
    with pytest.raises(ValueError, match=r"'tabu' takes no negative weights.*'louvain'"):
        search_modules(gaussian_network(10, rng, mean=0), "tabu", signed=True)


def test_an_algorithm_can_be_registered_after_import(karate, monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "parity", Algorithm(lambda matrix: np.arange(len(matrix)) % 2))
    assert detect_modules(karate, "parity").tolist() == [0, 1] * 17


def test_a_custom_function_is_a_method(karate, noise_network):
    scores = [module_metrics(karate, row).modularity for row in search_modules(karate, run_leiden)]
    assert max(scores) == pytest.approx(0.41979, abs=1e-5)  # igraph's community_optimal_modularity
    assert len(np.unique(search_modules(noise_network, run_leiden, runs=5), axis=0)) > 1

    labels = detect_modules(noise_network, run_leiden, runs=10)
    assert_array_equal(labels, detect_modules(noise_network, run_leiden, runs=10))
    louvain = module_metrics(noise_network, detect_modules(noise_network, "louvain"))
    assert module_metrics(noise_network, labels).modularity > 0.95 * louvain.modularity
    assert detect_modules(karate, run_leiden, resolution=3).max() > 5
    assert group_modules([karate] * 3, run_leiden, "consensus", density=1, runs=5).max() == 3


def test_a_custom_function_receives_a_copy_and_must_return_labels(karate):
    def overwrite_network(network):
        network[:] = 0
        return ["a"] * 4 + ["b"] * 30

    assert detect_modules(karate, overwrite_network).tolist() == [1] * 4 + [0] * 30
    assert karate.any()
    with pytest.raises(ValueError, match="'overwrite_network' has no resolution"):
        detect_modules(karate, overwrite_network, resolution=2)
    with pytest.raises(ValueError, match="each of 34 nodes"):
        detect_modules(karate, lambda network: [0, 1])


@pytest.mark.parametrize(("seconds", "expected_sizes"), [(1e-9, [1] * 30), (1e6, [1, 29])])
def test_chunks_follow_the_time_of_a_run_and_give_the_same_labels(
    noise_network, monkeypatch, seconds, expected_sizes
):
    expected = search_modules(noise_network, "tabu", runs=30, workers=1)
    create_bar = MagicMock()
    monkeypatch.setattr("helpers.detection.registry.MIN_PROGRESS_NODES", len(noise_network))
    monkeypatch.setattr("helpers.detection.registry.CHUNK_SECONDS", seconds)
    monkeypatch.setattr("helpers.detection.registry.create_progress_bar", create_bar)
    assert_array_equal(search_modules(noise_network, "tabu", runs=30, workers=1), expected)
    updates = create_bar.return_value.__enter__.return_value.update.call_args_list
    assert [update.args[0] for update in updates] == expected_sizes
