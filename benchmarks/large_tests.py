"""CPU time of `split_test` with coordinates.

``python -m benchmarks.large_tests CHECKOUT`` times this code against that of another checkout, such
as one from ``git worktree add CHECKOUT 1539362``. Each measurement is a process of its own, with
one thread.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import geometry
from benchmarks.timing import print_table
from helpers import as_input
from helpers.datasets.atlases import load_vertex_coordinates

REPOSITORY = Path(__file__).parents[1]
SAMPLED_NULLS = ("timeseries", "correlation", "structural")
TIMED_NODE_COUNTS = (100, 400, 1000)
WARM_UP_NODE_COUNT = 60
MODULE_COUNT = 7
# Uses only released names, so that it runs under any checkout.
MEASUREMENT_SCRIPT = """
import json, pickle, sys, time
from helpers import split_test

warm_up_arguments, arguments = pickle.load(sys.stdin.buffer)
split_test(**warm_up_arguments, workers=1)
start_time = time.process_time()
result = split_test(**arguments, workers=1)
print(json.dumps({"seconds": time.process_time() - start_time, "p_value": result.p_value}))
"""


def simulate_arguments(null, node_count, has_modules, run_count=1):
    """Return the arguments of `split_test` for spatially autocorrelated data on the cortex."""
    rng = np.random.default_rng(node_count)
    atlas = geometry.AtlasGeometry(rng.choice(load_vertex_coordinates(), node_count, replace=False))
    modules = geometry.assign_scattered_modules(rng, atlas, MODULE_COUNT) if has_modules else None
    if null == "structural":
        data = geometry.simulate_connectome(rng, atlas, tail=1.0, modules=modules, log_odds=2.5)
    else:
        runs = [
            geometry.simulate_series(rng, atlas, frames=300, modules=modules, amplitude=0.7)
            for _ in range(run_count)
        ]
        data = as_input(np.array(runs), null)
    return {"data": data, "null": null, "coordinates": atlas.centroids}


def measure_test(checkout, arguments):
    """Return the result of MEASUREMENT_SCRIPT for `arguments`, with the code of `checkout`."""
    warm_up_arguments = simulate_arguments(arguments["null"], WARM_UP_NODE_COUNT, True)
    variables = {"PYTHONPATH": str(checkout / "src"), "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [sys.executable, "-c", MEASUREMENT_SCRIPT],
        input=pickle.dumps((warm_up_arguments, arguments)),
        env=os.environ | variables,
    )
    return json.loads(output)


def compare_times(checkout, node_count, has_modules, null):
    arguments = simulate_arguments(null, node_count, has_modules)
    other = measure_test(checkout, arguments)
    current = measure_test(REPOSITORY, arguments)
    return {
        "Nodes": node_count,
        "Modules": MODULE_COUNT if has_modules else 1,
        "Null": null,
        "Seconds, other": other["seconds"],
        "Seconds": current["seconds"],
        "Speed-up": other["seconds"] / current["seconds"],
        "p, other": other["p_value"],
        "p": current["p_value"],
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_tests", description=__doc__)
    parser.add_argument("checkout", type=Path, help="the root directory of the other checkout")
    parser.add_argument("--nodes", type=int, nargs="+", default=TIMED_NODE_COUNTS)
    options = parser.parse_args()
    if not (options.checkout / "src" / "helpers").is_dir():
        parser.error(f"checkout must contain src/helpers, but {options.checkout} does not.")
    cases = product(options.nodes, (True, False), SAMPLED_NULLS)
    rows = (compare_times(options.checkout.resolve(), *case) for case in cases)
    print_table("CPU time of split_test with coordinates", rows)


if __name__ == "__main__":
    main()
