"""Compile the numba kernels on two cores, before the first report after installation."""

import gc
import subprocess
import sys

import numpy as np

from helpers.analysis.settings import Settings
from helpers.compute.kernels import are_kernels_cached
from helpers.compute.rng import create_rng
from helpers.compute.threads import resolve_worker_count
from helpers.detection.consensus import consensus_modules, detect_modules
from helpers.nulls.statistics import compute_largest_eigenvalues
from helpers.significance.refinement import refine_partition
from helpers.significance.splits import split_test
from helpers.simulate.series import planted_series

# These take about as long to compile as all the other kernels of a report together.
SUBPROCESS_METHODS = ("spectral", "tabu")
SUBPROCESS_SCRIPT = """
import gc, sys, numpy
gc.disable()
from helpers.detection.registry import search_modules
for method in sys.argv[1:]:
    search_modules(numpy.ones((4, 4)), method, runs=1, workers=1)
"""


def compile_report_kernels(settings: Settings) -> None:
    """Compile some kernels in a subprocess and the others here, unless they are cached.

    With one worker nothing is compiled, and each kernel is compiled when it is first called.
    """
    required_methods = {"spectral", *settings.methods}  # the tree bisects with the same kernel
    pending_methods = [
        method
        for method in SUBPROCESS_METHODS
        if method in required_methods and not are_kernels_cached(f"helpers.detection.{method}")
    ]
    if not pending_methods or resolve_worker_count(settings.worker_count) == 1:
        return
    # The compiler allocates many objects, and each collection would also traverse the imports'.
    gc.freeze()
    command = [sys.executable, "-P", "-c", SUBPROCESS_SCRIPT, *pending_methods]
    # If the subprocess fails, the report compiles its kernels, and raises any error itself.
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        rng = create_rng(0)
        series = planted_series([15, 15], 1, rng)
        correlations = np.corrcoef(series.T)
        weights = np.maximum(correlations, 0)
        compute_largest_eigenvalues(weights[:1, :6], node_count=4)
        if settings.is_structural:
            split_test(weights, null="structural", workers=1)
        else:
            split_test(series, null="timeseries", workers=1)  # includes the tests of a matrix
        # Last, because the subprocess has by now cached `to_graph`, which these need too.
        labels = detect_modules(weights, "louvain", runs=3, workers=1)
        consensus_modules([labels, np.roll(labels, 1)], runs=3, workers=1)
        refine_partition(correlations - np.eye(len(labels)), labels, rng)
