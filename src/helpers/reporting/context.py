"""The variables of both reports' templates: registries, and the constants that the text quotes."""

from collections.abc import Callable, Mapping
from typing import Any

from helpers.analysis.atlas_results import ALPHA
from helpers.analysis.network import HIGH_CONFIDENCE
from helpers.analysis.node_tables import Anatomy
from helpers.analysis.settings import Settings
from helpers.detection import confidence, template_learning
from helpers.detection.registry import ALGORITHMS
from helpers.io.manifest import DEFAULT_ATLAS
from helpers.metrics.modules import METRICS, metric_names
from helpers.metrics.roles import HUB_THRESHOLD
from helpers.nulls.registry import NULLS
from helpers.plots.brains import Painter, create_dot_painter, create_surface_painter
from helpers.plots.cortex import find_subcortical_nodes
from helpers.plots.titles import build_titles
from helpers.reliability.design import Design
from helpers.reliability.intraclass import BAND_EDGES, BANDS
from helpers.reliability.tables import BOOTSTRAP_RESAMPLE_COUNT
from helpers.reporting.references import format_references
from helpers.reporting.run_record import get_versions
from helpers.reporting.templating import render_markdown
from helpers.significance.refinement import MIN_MODULE_SIZE

# Takes the name of a macro and further variables, and returns Markdown.
Renderer = Callable[..., str]
# With fewer subjects, the nuisance regressors leave an ICC too few degrees of freedom.
MIN_SUBJECTS_TO_ADJUST = 10
# The methods text names at most this many excluded nodes.
MAX_LISTED_NODES = 10


def build_shared_context(settings: Settings, design: Design) -> dict[str, Any]:
    """Return the variables of templates/shared.md.jinja."""
    titles = build_titles(is_structural=settings.is_structural)
    return {
        "settings": settings,
        "design": design,
        "titles": titles,
        "metrics": metric_names(further=True),
        "paper_metrics": metric_names(),
        "algorithms": {method: ALGORITHMS[method] for method in design.methods},
        "consensus_methods": [
            titles[method]
            for method in design.methods
            if ALGORITHMS[method].is_stochastic and design.detector(method).runner.runs > 1
        ],
        "find_subcortical_nodes": find_subcortical_nodes,
        "nulls": NULLS,
        "constants": {
            "alpha": ALPHA,
            "band_edges": BAND_EDGES,
            "bands": BANDS,
            "bootstrap_count": BOOTSTRAP_RESAMPLE_COUNT,
            "confidence_blocks": confidence.BLOCK_COUNT,
            "confidence_draws": confidence.SUBSAMPLE_COUNT,
            "confidence_min_frames": confidence.MIN_FRAMES,
            "confidence_sampled_blocks": confidence.BLOCKS_PER_SUBSAMPLE,
            "default_atlas": DEFAULT_ATLAS,
            "high_confidence": HIGH_CONFIDENCE,
            "hub_threshold": HUB_THRESHOLD,
            "max_listed_nodes": MAX_LISTED_NODES,
            "min_module_size": MIN_MODULE_SIZE,
            "min_subjects_to_adjust": MIN_SUBJECTS_TO_ADJUST,
            "paper_metric_count": len(METRICS),
            "shrinkage_with_template": confidence.SHRINKAGE_WITH_TEMPLATE,
            "shrinkage_without_template": confidence.SHRINKAGE_WITHOUT_TEMPLATE,
            "template_resolution": template_learning.TEMPLATE_RESOLUTION,
        },
    }


def format_methods(paragraphs: Mapping[str, str], design: Design) -> str:
    """Return the methods text and the works that it cites, under their headings.

    `paragraphs` are Markdown, by title. Empty ones are left out, and one on the software is added.
    """
    software = render_markdown("shared", "software", versions=get_versions(), design=design)
    methods = "\n\n".join(
        f"**{title}.** {text}"
        for title, text in {**paragraphs, "Software": software}.items()
        if text
    )
    return f"## Methods\n\n{methods}\n\n## References\n\n{format_references(methods)}"


def create_painter(anatomy: Anatomy) -> Painter:
    """Return a painter for the cortical surface if the nodes have one, and otherwise for dots."""
    if anatomy.vertex_nodes is None:
        return create_dot_painter(anatomy.coordinates)
    return create_surface_painter(anatomy.vertex_nodes)
