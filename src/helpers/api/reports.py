"""Run a report notebook's analysis: files, validated data, results, report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from helpers.analysis.cohort import compute_cohort_results, select_study_mapper
from helpers.analysis.cohort_inputs import load_cohort_inputs, load_manifest
from helpers.analysis.demonstrations import (
    load_demonstration_cohort,
    load_demonstration_network,
    parse_cohort_parameters,
    parse_network_parameters,
)
from helpers.analysis.network import compute_network_results
from helpers.analysis.network_inputs import load_network_inputs
from helpers.analysis.settings import Settings
from helpers.analysis.warm_up import compile_report_kernels
from helpers.compute.cluster import open_mapper
from helpers.compute.processes import create_local_mapper
from helpers.compute.progress import show_elapsed_time
from helpers.io.records import InputFile
from helpers.plots.style import apply_style
from helpers.reporting.cohort_report import build_cohort_report
from helpers.reporting.document import Report, Section, Text, list_report_files, render_pictures
from helpers.reporting.network_report import build_network_report
from helpers.reporting.output_directory import OutputDirectory
from helpers.reporting.run_record import RunRecord, get_versions, label_inputs
from helpers.reporting.templating import render_markdown

# A conflict with one of these files is reported before the computation, and any other after it.
NETWORK_TABLES = [
    "nodes",
    "modules",
    "splits",
    "partitions",
    "agreement",
    "metrics",
    "node_metrics",
]
COHORT_TABLES = ["icc", "similarity", "metrics", "partitions", "files", "contrasts", "exclusions"]
COMMON_FILES = ["left_out.csv", "notes.csv", "summary.md", "report.html"]


def run_network_report(parameters: Mapping[str, Any]) -> Report:
    """Return the report of analyse_network.ipynb, after writing it to `output_dir`."""
    settings = parse_network_parameters(parameters)
    if settings.path:
        inputs = load_network_inputs(Path(settings.path).expanduser(), settings)
    else:
        inputs = load_demonstration_network(settings)
    data_files = label_inputs(inputs.files)
    directory = _open_directory(
        settings, data_files, [inputs.anatomy, inputs.template], NETWORK_TABLES
    )
    compile_report_kernels(settings)
    results = compute_network_results(inputs, settings)
    apply_style()
    # Starting processes would take longer than rendering these few figures.
    return _write_report(build_network_report(results), directory, worker_count=1)


def run_cohort_report(parameters: Mapping[str, Any]) -> Report:
    """Return the report of analyse_cohort.ipynb, after writing it to `output_dir`."""
    settings = parse_cohort_parameters(parameters)
    with open_mapper(settings.scheduler, settings.worker_count) as mapper:
        if settings.cohort:
            inputs = load_cohort_inputs(load_manifest(settings.cohort, settings), settings, mapper)
        else:
            inputs = load_demonstration_cohort(settings, mapper)
        node_tables = [
            table for atlas in inputs.atlases for table in (atlas.anatomy, atlas.template)
        ]
        directory = _open_directory(settings, inputs.data.inputs, node_tables, COHORT_TABLES)
        compile_report_kernels(settings)
        study_mapper = select_study_mapper(inputs, settings, mapper)
        results = compute_cohort_results(inputs, settings, study_mapper, directory.resume_directory)
    apply_style()
    return _write_report(build_cohort_report(results), directory, settings.worker_count)


def _open_directory(
    settings: Settings,
    data_files: Mapping[str, InputFile],
    node_tables: Iterable[Any],
    table_names: Iterable[str],
) -> OutputDirectory:
    """Return the output directory, after checking that this run may write to it."""
    auxiliary_files = label_inputs(
        file for table in node_tables if table is not None for file in table.inputs
    )
    record = RunRecord(settings.model_dump(), data_files, auxiliary_files)
    directory = OutputDirectory(settings.output_dir, record)
    directory.check([*(f"{name}.csv" for name in table_names), *COMMON_FILES])
    return directory


def _write_report(report: Report, directory: OutputDirectory, worker_count: int | None) -> Report:
    """Return `report` with a last section that lists the files written."""
    render_pictures(report.pictures, create_local_mapper(worker_count))
    with show_elapsed_time("Writing the report"):
        file_names = directory.write(list_report_files(report))
    text = render_markdown(
        "shared", "output_record", file_names=file_names, versions=get_versions()
    )
    return replace(report, sections={**report.sections, "record": Section("Record", [Text(text)])})
