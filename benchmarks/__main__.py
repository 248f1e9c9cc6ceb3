"""Run the benchmark suites, all of them by default. Each prints its results as tables."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

SUITES = [
    "commands",
    "searches",
    "draws",
    "limits",
    "study",
    "calibration",
    "ablations",
    "hierarchy",
    "held_out",
    "personal",
    "intervals",
    "contrasts",
    "permutation",
    "node_checks",
    "scan_length",
]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", choices=SUITES, metavar="NAME", help="any of: %(choices)s"
    )
    for name in parser.parse_args().names or SUITES:
        # Import first: the limit applies only to libraries that are already loaded.
        suite = import_module(f"benchmarks.{name}")
        # Worker processes and commands set their own thread limits.
        with threadpool_limits(1):
            suite.run()


if __name__ == "__main__":
    main()
