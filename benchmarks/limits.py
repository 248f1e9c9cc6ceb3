"""Time and peak memory of each operation on an input of the largest size that it accepts.

Each operation runs in a new process, with one thread. To measure only some of them:

    python -m benchmarks.limits "split_test" "report"
"""

import argparse
import io
import pickle
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import helpers
from benchmarks.inputs import simulate_network, simulate_series
from benchmarks.large_tests import SAMPLED_NULLS, simulate_arguments
from benchmarks.timing import measure_command, print_table
from helpers.detection.registry import ALGORITHMS
from helpers.networks.validation import MAX_NODES
from helpers.nulls.model import MAX_SAMPLED_NODES
from helpers.nulls.timeseries import MAX_RUN_GROUPS
from helpers.reliability.cohort import MAX_STUDY_NODES

CALL_SCRIPT = "import pathlib, pickle, sys; pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())()"
ENVIRONMENT = {"NUMBA_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
REPORT_OPTIONS = {"kind": "timeseries", "time_axis": "rows"}
COHORT_SCAN_COUNT = 8

# Each builder takes a node count, and returns the call to measure, with its input.


def build_test_call(null, has_coordinates, node_count):
    """Return a test of the costliest input: many runs, or an almost complete connectome."""
    arguments = simulate_arguments(null, node_count, True, MAX_RUN_GROUPS)
    if null == "structural":
        rng = np.random.default_rng(0)
        arguments["data"] += 1e-3 * helpers.random_connections(node_count, rng, density=0.95)
    if not has_coordinates:
        del arguments["coordinates"]
    return partial(run_test_and_draw_network, arguments)


def run_test_and_draw_network(arguments):
    helpers.split_test(**arguments)
    next(helpers.null_networks(**arguments, draws=1))


def build_spatial_analysis_call(node_count):
    arguments = simulate_arguments("timeseries", node_count, True)
    (series,) = arguments["data"]
    return partial(
        helpers.analyse_network, series, coordinates=arguments["coordinates"], **REPORT_OPTIONS
    )


def build_report_call(node_count):
    return partial(write_network_report, simulate_series(node_count))


def write_network_report(series):
    with tempfile.TemporaryDirectory() as directory:
        paths = {"path": Path(directory) / "scan.txt", "output_dir": Path(directory) / "out"}
        np.savetxt(paths["path"], series, "%.6g")
        helpers.run_network_report(REPORT_OPTIONS | paths)


def build_detection_call(method, node_count):
    return partial(helpers.detect_modules, simulate_network(node_count), method)


def build_signed_detection_call(node_count):
    correlations = np.corrcoef(simulate_series(node_count).T)
    return partial(helpers.detect_modules, correlations, "louvain", signed=True)


def build_gaussian_tree_call(node_count):
    correlations = np.corrcoef(simulate_series(node_count).T)
    return partial(helpers.significant_modules, correlations, null="gaussian")


def build_personal_call(node_count):
    return partial(learn_and_assign_modules, *np.split(simulate_series(node_count, frames=900), 3))


def learn_and_assign_modules(*runs):
    template = helpers.module_template(np.corrcoef(run.T) for run in runs[1:])
    helpers.module_confidence(runs[0], template=template)


def build_cohort_call(node_count):
    return partial(write_cohort_report, node_count)


def write_cohort_report(node_count):
    runs = np.split(simulate_series(node_count, frames=300 * COHORT_SCAN_COUNT), COHORT_SCAN_COUNT)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        lines = ["subject,session,path"]
        for index, run in enumerate(runs):
            np.save(directory / f"{index}.npy", run)
            lines.append(f"{index // 2},{index % 2},{index}.npy")
        (directory / "cohort.csv").write_text("\n".join(lines))
        paths = {"cohort": directory / "cohort.csv", "output_dir": directory / "out"}
        helpers.run_cohort_report(REPORT_OPTIONS | paths | {"compare": "session", "workers": 2})


def build_other_calls(node_count):
    return partial(call_other_functions, simulate_series(node_count))


def call_other_functions(series):
    """Call each remaining function whose cost grows with the square of the nodes."""
    rng = np.random.default_rng(0)
    node_count = series.shape[1]
    network = helpers.functional_network(series)
    labels = helpers.group_modules([network] * 2, "louvain", "ave", runs=2)
    noisy_labels = np.where(rng.random((20, node_count)) < 0.3, rng.permutation(labels), labels)
    helpers.consensus_modules(noisy_labels, runs=2)
    helpers.module_metrics(network, labels)
    helpers.conditional_modularity(network, labels)
    helpers.residual_network(network)
    helpers.null_eigenvalues(node_count, 2)
    coordinates = rng.uniform(-70, 70, (node_count, 3))
    helpers.evaluate_modules(labels, np.tanh(network), coordinates=coordinates)
    helpers.plot_modules(labels, coordinates=coordinates).savefig(io.BytesIO())


def list_operations():
    """Return the description, the node limit and the builder of each operation."""
    tests = [
        (
            f"`split_test` and `null_networks`, {null}{', with coordinates' * has_coordinates}",
            MAX_SAMPLED_NODES,
            partial(build_test_call, null, has_coordinates),
        )
        for null, has_coordinates in product(SAMPLED_NULLS, (False, True))
    ]
    detections = [
        (f"`detect_modules`, {method}", MAX_NODES, partial(build_detection_call, method))
        for method in ALGORITHMS
    ]
    others = [
        ("`detect_modules`, signed", MAX_NODES, build_signed_detection_call),
        ("`significant_modules`, gaussian", MAX_NODES, build_gaussian_tree_call),
        ("`module_template` and `module_confidence`", MAX_NODES, build_personal_call),
        ("Nine other functions", MAX_NODES, build_other_calls),
        ("The report on a network, which has no test", MAX_NODES, build_report_call),
        (
            "`analyse_network`, with coordinates",
            MAX_SAMPLED_NODES,
            build_spatial_analysis_call,
        ),
        (
            f"The report on {COHORT_SCAN_COUNT} scans, with two workers",
            MAX_STUDY_NODES,
            build_cohort_call,
        ),
    ]
    return [*detections, *tests, *others]


def measure_operation(description, node_count, build_call):
    with tempfile.TemporaryDirectory() as directory:
        call_path = Path(directory) / "call.pickle"
        call_path.write_bytes(pickle.dumps(build_call(node_count)))
        command = [Path(sys.executable).name, "-c", CALL_SCRIPT, call_path]
        seconds, gigabytes = measure_command(command, ENVIRONMENT)
    return {"What": description, "Nodes": node_count, "Seconds": seconds, "Peak GB": gigabytes}


def run(patterns=("",), max_node_count=MAX_NODES):
    rows = (
        measure_operation(description, min(node_count, max_node_count), build_call)
        for description, node_count, build_call in list_operations()
        if any(pattern in description for pattern in patterns)
    )
    print_table("At the limits", rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="parts of descriptions")
    parser.add_argument("--nodes", type=int, default=MAX_NODES, help="the maximum node count")
    options = parser.parse_args()
    run(options.patterns, options.nodes)


if __name__ == "__main__":
    # A pickled call must name this module by its import path.
    from benchmarks import limits

    limits.main()
