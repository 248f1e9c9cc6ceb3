"""A finished report: sections of text, tables and pictures, and the files that hold them."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

import matplotlib.pyplot as plt
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from helpers.analysis.tables import Tables
from helpers.compute.processes import Mapper
from helpers.reporting.page import (
    CHAPTER_HEADINGS,
    display_markdown,
    display_picture,
    display_table,
    render_figure,
    render_png,
)
from helpers.reporting.tables import write_csv
from helpers.reporting.templating import convert_markdown, escape_markdown, render_html
from helpers.reporting.web_tables import render_web_table

CSV_SIGNIFICANT_DIGITS = 10
FileWriter = Callable[[IO[bytes]], object]


@dataclass(frozen=True)
class Text:
    """Markdown. A hint is shown in the notebook, and not on the web page."""

    markdown: str
    is_hint: bool = False

    def display(self) -> None:
        if self.markdown:
            display_markdown(self.markdown)

    def render_html(self) -> Markup:
        return Markup() if self.is_hint else convert_markdown(self.markdown)


@dataclass(frozen=True)
class Table:
    """A table for reading.

    Attributes:
        table: The levels of a named index, or else the first column, label the rows.
        formats: As for `display_table`.
        caption: Markdown that says what the table holds.
    """

    table: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    caption: str = field(kw_only=True)

    def display(self) -> None:
        display_markdown(self.caption)
        # A report has one cohort, so its column `atlas` does name an atlas.
        display_table(self.table, self.formats, titles=dict.fromkeys(CHAPTER_HEADINGS, "Atlas"))

    def render_html(self) -> Markup:
        return render_web_table(self.table, self.formats, convert_markdown(self.caption))


@dataclass
class Picture:
    """A figure. `name` is its files' stem, and `caption` is Markdown.

    `render_pictures` replaces `figure` by `png` and `pdf`, which the other methods need.
    """

    figure: Figure = field(repr=False, compare=False)
    name: str
    caption: str = field(kw_only=True)
    alt: str = field(kw_only=True)
    png: bytes = field(init=False, repr=False)
    pdf: bytes = field(init=False, repr=False)

    def __post_init__(self) -> None:
        plt.close(self.figure)  # or a notebook would also display it below the cell

    def display(self) -> None:
        display_picture(self.png, self.name, self.alt)
        display_markdown(f'<div class="finding">\n\n{self.caption}\n\n</div>')

    def render_html(self) -> Markup:
        html = Markup(
            '<figure id="figure-{}"><img alt="{}" src="data:image/png;base64,{}">\n'
            "<figcaption>{}</figcaption></figure>\n"
        )
        png = b64encode(self.png).decode()
        return html.format(self.name, self.alt, png, convert_markdown(self.caption))


Block = Text | Table | Picture


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. A section that has only hints is left off the web page."""

    title: str
    blocks: Sequence[Block]

    @property
    def has_content(self) -> bool:
        """Whether the section has anything for the web page."""
        return any(
            not isinstance(block, Text) or (block.markdown and not block.is_hint)
            for block in self.blocks
        )


@dataclass(frozen=True, repr=False)
class Report:
    """The report on a network or on a cohort.

    Attributes:
        title: The heading of the web page, which names the data.
        subtitle: The size and the kind of the data.
        tables: Every table, as `analyse_network` or `cohort_study` returns them.
        summary_blocks: The answer to the question that was asked, and then the other findings.
        sections: The sections by name, in order.
        methods: Markdown: the methods text and its references.
        other_files: Files that are neither tables nor figures, by name.
    """

    title: str
    subtitle: str
    tables: Tables
    summary_blocks: Sequence[Block]
    sections: Mapping[str, Section]
    methods: str
    other_files: Mapping[str, bytes] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Report({self.title!r}, sections={list(self.sections)})"

    @property
    def summary(self) -> str:
        """The text of the summary, as Markdown."""
        texts = [block.markdown for block in self.summary_blocks if isinstance(block, Text)]
        return "\n\n".join(["## Summary", *filter(None, texts)])

    @property
    def pictures(self) -> list[Picture]:
        """The pictures of the summary and of every section."""
        section_blocks = [block for section in self.sections.values() for block in section.blocks]
        blocks = [*self.summary_blocks, *section_blocks]
        return [block for block in blocks if isinstance(block, Picture)]

    def display_section(self, name: str) -> None:
        """Show one section in the notebook."""
        for block in self.sections[name].blocks:
            block.display()

    def display_summary(self) -> None:
        """Show the summary in the notebook."""
        display_markdown("## Summary")
        for block in self.summary_blocks:
            block.display()

    def display_methods(self) -> None:
        """Show the methods and the references in the notebook."""
        display_markdown(self.methods)


def render_pictures(pictures: Sequence[Picture], mapper: Mapper) -> None:
    """Set the PNG and the PDF of each of `pictures`. `mapper` must not run tasks in threads."""
    settings = {name: value for name, value in plt.rcParams.items() if name != "backend"}
    tasks = [(picture.figure, settings) for picture in pictures]
    for picture, files in zip(pictures, mapper(_render_files, tasks, "Drawing"), strict=True):
        picture.png, picture.pdf = files
        del picture.figure


def _render_files(figure: Figure, settings: dict[Any, Any]) -> tuple[bytes, bytes]:
    """Return the PNG and the PDF of `figure`, under these matplotlib `settings`."""
    with plt.rc_context(settings):
        png = render_png(figure)
        figure.set_layout_engine("none")  # the PDF reuses the layout that the PNG computed
        return png, render_figure(figure, "pdf", CreationDate=None)


def list_report_files(report: Report) -> dict[str, FileWriter]:
    """Return a writer for each file of `report`, whose pictures are rendered, by file name."""
    contents = dict(report.other_files)
    heading = f"# {escape_markdown(report.title)}\n\n{escape_markdown(report.subtitle)}"
    contents["summary.md"] = f"{heading}\n\n{report.summary}\n\n{report.methods}\n".encode()
    contents["report.html"] = render_web_page(report).encode()
    for picture in report.pictures:
        contents[f"{picture.name}.png"] = picture.png
        contents[f"{picture.name}.pdf"] = picture.pdf
    writers: dict[str, FileWriter] = {
        name: partial(_write_bytes, content) for name, content in contents.items()
    }
    for name, table in report.tables.items():
        writers[f"{name}.csv"] = partial(write_csv, table, digits=CSV_SIGNIFICANT_DIGITS)
    return writers


def render_web_page(report: Report) -> str:
    """Return `report` as one HTML page that needs no other file."""
    sections = {name: section for name, section in report.sections.items() if section.has_content}
    return render_html("report", report=report, sections=sections)


def _write_bytes(content: bytes, file: IO[bytes]) -> None:
    file.write(content)
