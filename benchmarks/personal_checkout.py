"""Compare templates, personal modules and the CPU time of their confidence with another checkout's.

Run ``python -m benchmarks.personal_checkout CHECKOUT``, with a directory such as one from
``git worktree add CHECKOUT 1539362``. Each checkout's code runs in a process of its own.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.inputs import simulate_series
from benchmarks.personal import assign_all, get_labels
from benchmarks.personal_cohorts import format_gain, generate_test_splits
from benchmarks.timing import print_table
from helpers import read_template
from helpers.detection.template_learning import TEMPLATE_RESOLUTION, TemplateSums, build_template
from helpers.metrics.held_out import measure_fit

REPOSITORY = Path(__file__).parents[1]
TIMED_NODE_COUNT = 2000
# The number of a template's modules varies by 1 or 2 between samples, and its homogeneity with it.
RANDOM_SPLIT_COUNT = 20
MAX_REPEATED_NODES = 300
# Tried in this order, until a template has as many modules as the other checkout's.
RESOLUTION_OFFSETS = sorted(np.arange(-12, 13) / 10, key=abs)
# The scripts use only released names, so that they run under any checkout.
TEMPLATE_SCRIPT = """
from helpers import module_template, personal_modules, save_template
result = []
for group, subjects, path in arguments:
    template = module_template(group)
    save_template(template, path)
    result.append([personal_modules(matrix, template) for matrix in subjects])
"""
LABELS_SCRIPT = """
from helpers import module_template
correlations, groups = arguments
result = [module_template(correlations[group]).labels for group in groups]
"""
TIMING_SCRIPT = """
import time
from helpers import module_confidence, module_template
series, group = arguments
template = module_template(group)
start_time = time.process_time()
module_confidence(series, template=template)
result = time.process_time() - start_time
"""


def run_script(checkout, script, arguments):
    """Return the variable `result` of `script`, which runs with the code of `checkout`."""
    lines = [
        "import pickle, sys",
        "arguments = pickle.load(sys.stdin.buffer)",
        script,
        "pickle.dump(result, sys.stdout.buffer)",
    ]
    environment = dict(os.environ, PYTHONPATH=str(checkout / "src"), OPENBLAS_NUM_THREADS="1")
    command = [sys.executable, "-c", "\n".join(lines)]
    return pickle.loads(
        subprocess.check_output(command, input=pickle.dumps(arguments), env=environment)
    )


def match_module_count(sums, module_count):
    """Return the labels of a template with `module_count` modules, or None if none is found."""
    for offset in RESOLUTION_OFFSETS:
        labels = build_template(sums, 0, TEMPLATE_RESOLUTION + offset).labels
        if labels.max() + 1 == module_count:
            return labels
    return None


def compare_templates(checkout, split):
    """Return the template's gains over that of `checkout`, with the share of splits that gain."""
    correlations = np.array(split.correlations)
    is_large = len(correlations[0]) > MAX_REPEATED_NODES
    rng = np.random.default_rng(0)
    groups = [
        rng.permutation(split.folds) != 0 for _ in range(3 if is_large else RANDOM_SPLIT_COUNT)
    ]
    other_partitions = run_script(checkout, LABELS_SCRIPT, (correlations, groups))
    module_counts, fits, matched_fits = [], [], []
    for group, other_labels in zip(groups, other_partitions, strict=True):
        sums = TemplateSums()
        for index, matrix in enumerate(correlations[group]):
            sums.add_scan(index, matrix)
        labels = build_template(sums, 0).labels
        module_counts.append([other_labels.max() + 1, labels.max() + 1])
        retests = [split.retest_correlations[index] for index in np.flatnonzero(~group)]
        mean_retest = np.mean(retests, axis=0)
        fits.append(measure_fit(mean_retest, np.array([labels, other_labels]), None)[:, 0])
        if (matched_labels := match_module_count(sums, other_labels.max() + 1)) is not None:
            partitions = np.array([matched_labels, other_labels])
            matched_fits.append(measure_fit(mean_retest, partitions, None)[:, 0])
    return {
        "Cohort": split.name,
        "Modules": "{:.1f}, {:.1f}".format(*np.mean(module_counts, axis=0)),
        "Homogeneity": format_gain(*np.transpose(fits)),
        "With as many modules": format_gain(*np.transpose(matched_fits)) if matched_fits else "",
        "Splits matched": f"{len(matched_fits)} of {len(groups)}",
    }


def compare_fit(checkout, split):
    """Return the gains in homogeneity over the template of `checkout`."""
    folds = np.unique(split.folds)
    correlations = np.array(split.correlations)
    with tempfile.TemporaryDirectory() as directory:
        paths = [f"{directory}/{fold}.json" for fold in folds]
        arguments = [
            (correlations[split.folds != fold], correlations[split.folds == fold], paths[fold])
            for fold in folds
        ]
        labels_by_fold = run_script(checkout, TEMPLATE_SCRIPT, arguments)
        other_templates = [read_template(paths[fold]) for fold in split.folds]
    other_labels = np.empty(correlations.shape[:2], int)
    for fold in folds:
        other_labels[split.folds == fold] = labels_by_fold[fold]

    other_template_labels = get_labels(other_templates)
    reference = split.evaluate_labels(other_template_labels)
    template_labels = get_labels(split.templates)
    template_fit = split.evaluate_labels(template_labels)
    module_counts = [x.max(axis=1).mean() + 1 for x in (other_template_labels, template_labels)]
    row = {
        "Cohort": split.name,
        "Modules": "{:.1f}, {:.1f}".format(*module_counts),
        "Template": format_gain(template_fit[:, 0], reference[:, 0]),
        "Its DCBC": format_gain(template_fit[:, 1], reference[:, 1]),
    }
    labels_by_column = {
        "Other's personal": other_labels,
        "Personal, from other's file": assign_all(split, other_templates),
    }
    for column, labels in labels_by_column.items():
        row[column] = format_gain(split.evaluate_labels(labels)[:, 0], reference[:, 0])
    return row


def compare_times(checkout):
    series, *group_series = np.split(simulate_series(TIMED_NODE_COUNT, modules=12, frames=1500), 3)
    arguments = series, [np.corrcoef(scan.T) for scan in group_series]
    other, current = (run_script(x, TIMING_SCRIPT, arguments) for x in (checkout, REPOSITORY))
    row = {"Nodes": TIMED_NODE_COUNT, "Frames": len(series), "Seconds, other": other}
    return row | {"Seconds": current, "Speed-up": other / current}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--only", choices=["time", "fit"])
    options = parser.parse_args()
    if not (options.checkout / "src" / "helpers").is_dir():
        parser.error(f"{options.checkout} has no directory src/helpers.")
    if options.only != "fit":
        print_table("CPU time of module_confidence", [compare_times(options.checkout)])
    if options.only != "time":
        with threadpool_limits(1):
            splits = list(generate_test_splits())
            rows = (compare_fit(options.checkout, split) for split in splits)
            print_table("Gain over the other checkout's template", rows)
            rows = (compare_templates(options.checkout, split) for split in splits)
            print_table("Templates from random splits", rows)


if __name__ == "__main__":
    main()
