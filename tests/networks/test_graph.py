import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from helpers.networks.graph import MAX_WEIGHT, to_graph


@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize("node_count", [7, 63, 64, 65, 130])
def test_graph_has_the_entries_of_scipy_without_the_diagonal(rng, node_count, density):
    shape = (node_count, node_count)
    upper = np.triu(rng.normal(size=shape) * (rng.random(shape) < density), 1)
    upper[0, -1] = 10
    expected = csr_array(upper + upper.T)
    graph = to_graph(upper + upper.T + np.eye(node_count))
    assert_array_equal(graph.starts, expected.indptr)
    assert_array_equal(graph.neighbours[: expected.nnz], expected.indices)
    assert_allclose(10 * graph.weights[: expected.nnz] / MAX_WEIGHT, expected.data, atol=1e-7)
