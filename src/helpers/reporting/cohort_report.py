"""Lay out the results for a cohort as a report.

Each section has a builder of blocks and a template. A template may also have the macros `answer`,
which can open the report, `summary` and `methods`. They print nothing if they do not apply.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from helpers.analysis.cohort import CohortResults
from helpers.io.templates import serialise_template
from helpers.reporting.cohort_context import build_cohort_context, list_subjects
from helpers.reporting.context import Renderer, format_methods
from helpers.reporting.contrast_section import build_answer_blocks, build_contrast_blocks
from helpers.reporting.document import Block, Report, Section, Text
from helpers.reporting.formatting import format_count
from helpers.reporting.group_section import build_group_blocks
from helpers.reporting.held_out_section import build_held_out_blocks
from helpers.reporting.input_section import build_cohort_input_blocks
from helpers.reporting.metric_sections import (
    build_individual_blocks,
    build_motion_blocks,
    build_sweep_blocks,
)
from helpers.reporting.module_section import build_module_name_blocks
from helpers.reporting.permutation_section import build_permutation_blocks
from helpers.reporting.record_tables import collect_cohort_tables
from helpers.reporting.reliability_section import build_reliability_blocks
from helpers.reporting.templating import render_markdown
from helpers.reporting.viewer_files import list_cohort_module_files

BlockBuilder = Callable[[CohortResults, Renderer], list[Block]]
# By name, in the order of the page: the title, and the builder that uses each template.
SECTIONS: dict[str, tuple[str, dict[str, BlockBuilder]]] = {
    "contrasts": ("The comparison", {"contrasts": build_contrast_blocks}),
    "permutation": ("Where are the differences?", {"permutation": build_permutation_blocks}),
    "reliability": ("Reliability", {"reliability": build_reliability_blocks}),
    "group": (
        "The group's modules",
        {"group": build_group_blocks, "module_names": build_module_name_blocks},
    ),
    "held_out": ("Which modules fit held-out data?", {"held_out": build_held_out_blocks}),
    "individuals": ("Each subject's own modules", {"individuals": build_individual_blocks}),
    "motion": ("Head motion", {"motion": build_motion_blocks}),
    "sweep": ("Other densities and resolutions", {"sweep": build_sweep_blocks}),
    "inputs": ("What was read", {"inputs": build_cohort_input_blocks}),
}
SUMMARY_TEMPLATES = ("reliability", "group", "held_out", "sweep", "inputs")
# The paragraphs of the methods text, by their templates.
METHODS_TITLES = {
    "inputs": "Sample and data",
    "individuals": "Networks and modules",
    "group": "Group modules",
    "contrasts": "Statistical model",
    "permutation": "Permutation tests",
    "reliability": "Reliability",
    "held_out": "Held-out fit",
    "motion": "Head motion",
    "sweep": "Sensitivity analysis",
}


def build_cohort_report(results: CohortResults) -> Report:
    """Return the report, whose pictures are not yet rendered."""
    results = replace(results, tables=collect_cohort_tables(results))
    render = partial(render_markdown, **build_cohort_context(results))
    sections = {}
    for name, (title, builders) in SECTIONS.items():
        blocks: list[Block] = []
        for template_name, build_blocks in builders.items():
            blocks += build_blocks(results, partial(render, template_name))
        sections[name] = Section(title, blocks)
    methods = {title: render(name, "methods") for name, title in METHODS_TITLES.items()}
    templates = {
        f"template{atlas.suffix}.json": serialise_template(atlas.learned_template).encode()
        for atlas in results.atlases
        if atlas.learned_template is not None
    }
    return Report(
        title=_format_title(results),
        subtitle=_format_subtitle(results),
        tables=results.tables,
        summary_blocks=_build_summary_blocks(results, render),
        sections=sections,
        methods=format_methods(methods, results.design),
        other_files=templates | list_cohort_module_files(results),
    )


def _build_summary_blocks(results: CohortResults, render: Renderer) -> list[Block]:
    """Return the answer to the question that was asked, and then the other findings."""
    if results.settings.compare:
        question = "contrasts"
    else:
        question = "reliability" if "icc" in results.tables else "group"
    answer_blocks = build_answer_blocks(results, partial(render, "contrasts"))
    findings = [render(name, "summary") for name in SUMMARY_TEMPLATES if name != question]
    return [
        Text(render(question, "answer")),
        *answer_blocks,
        Text(render("permutation", "summary")),
        Text("### Other findings"),
        *map(Text, findings),
    ]


def _format_title(results: CohortResults) -> str:
    if not results.settings.cohort:
        return "Network modules in the HCP demonstration data"
    name = Path(results.settings.cohort).name
    return f"Network modules in {'a cohort' if name in ('', '.', '..') else name}"


def _format_subtitle(results: CohortResults) -> str:
    cohorts = [atlas.study.cohort for atlas in results.atlases]
    subjects = {subject for atlas in results.atlases for subject in list_subjects(atlas)}
    sessions = {session for atlas in results.atlases for session in atlas.inputs.data.sessions}
    session_count = format_count(len(sessions), "session")
    facts = [
        format_count(len(subjects), "subject"),
        "split halves" if results.settings.split_half else session_count,
        format_count(len(cohorts[0].nodes), "node")
        if len(cohorts) == 1
        else f"{len(cohorts)} atlases",
        "structural connectivity" if results.settings.is_structural else "functional connectivity",
    ]
    if results.settings.compare:
        facts.append(f"compared by {results.settings.compare}")
    return " · ".join(facts)
