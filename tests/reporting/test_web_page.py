"""report.html in a browser: on paper, on a phone, and against the files beside it."""

import shutil
from base64 import b64encode

import numpy as np
import pandas as pd
import pytest
from matplotlib.legend import Legend
from playwright.sync_api import sync_playwright

import helpers
from helpers.analysis.tables import Tables
from helpers.api import reports
from helpers.compute.processes import create_local_mapper
from helpers.reporting import document
from helpers.reporting.document import Report, Section, Table, render_web_page

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("google-chrome")
# In CSS pixels. A4 is 210 mm wide, and the page's style sets margins of 15 mm.
PRINT_WIDTH = int(180 / 25.4 * 96)
PHONE_WIDTH = 390
SYSTEMS = ["Vis", "SomMot", "Default"]
MODULE_SIZES = [10, 8, 6]
OPTIONS = {"kind": "timeseries", "methods": "louvain", "runs": 3, "density": 0.3, "workers": 1}
PAGE_NAMES = ["cohort", "network", "wide"]

FIND_OVERFLOW_SCRIPT = """() => [...document.querySelectorAll("td, th, img, p")]
    .filter(element => element.getBoundingClientRect().right > innerWidth + 1
        || element.scrollWidth > element.clientWidth + 1)
    .map(element => element.textContent)"""
SCROLL_TABLES_SCRIPT = """() => [...document.querySelectorAll(".scroller")].map(scroller => {
    scroller.scrollLeft = scroller.scrollWidth;
    const frame = scroller.getBoundingClientRect();
    const label = scroller.querySelector("th[scope=row]").getBoundingClientRect();
    const hint = scroller.querySelector(".scroll-hint").getBoundingClientRect();
    return {
        is_scrolled: scroller.scrollLeft > 1,
        has_hint: hint.width > 200 && hint.right <= frame.right + 1,
        has_label: Math.abs(label.left - frame.left) < 1,
        label_fraction: label.width / frame.width,
    };
})"""
READ_ROWS_SCRIPT = """table => [...table.tBodies].flatMap(body =>
    [...body.querySelectorAll("tr:not(.group)")].map(row => [
        body.querySelector(".group")?.textContent ?? "",
        ...[...row.cells].map(cell => cell.textContent),
    ]))"""

pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="Chromium is not on the path")


@pytest.fixture(scope="module")
def legends():
    """The entries of each legend of each figure that the reports rendered, by the figure's name."""
    return {}


@pytest.fixture(scope="module")
def directory(tmp_path_factory, legends):
    """A directory with an output directory for each of `PAGE_NAMES`."""
    directory = tmp_path_factory.mktemp("pages")
    rng = np.random.default_rng(0)
    labels = np.repeat(range(len(SYSTEMS)), MODULE_SIZES)
    nodes = [f"7Networks_LH_{SYSTEMS[label]}_{index}" for index, label in enumerate(labels)]
    coordinates = 50 * np.eye(3)[labels] + rng.normal(0, 15, (len(labels), 3))
    pd.DataFrame(coordinates, nodes, list("xyz")).to_csv(directory / "xyz.csv", index_label="name")
    rows = []
    for subject, session in np.ndindex(12, 2):
        path = f"{subject}_{session}.csv"
        series = helpers.planted_series(MODULE_SIZES, 1, rng)
        pd.DataFrame(series, columns=nodes).to_csv(directory / path, index=False)
        rows.append((subject, session, path, "control" if subject % 2 else "patient"))
    manifest = pd.DataFrame(rows, columns=["subject", "session", "path", "diagnosis"])
    manifest.to_csv(directory / "study.csv", index=False)

    def record_legends(pictures, _mapper):
        for picture in pictures:
            figure = picture.figure
            texts = [legend.get_texts() for legend in figure.findobj(Legend)]
            if picture.name == "module_contrasts":  # a heatmap, whose rows' labels are its legend
                texts = [figure.axes[0].get_yticklabels()]
            legends[picture.name] = [[text.get_text() for text in entries] for entries in texts]
            figure.set_layout_engine("none")  # for speed: no test reads the pixels
        document.render_pictures(pictures, create_local_mapper(1))

    cohort_options = {"frameworks": "ave", "compare": "diagnosis", "permutations": 100}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(reports, "render_pictures", record_legends)
        # The page does not show the PDF files, which take half of the time.
        monkeypatch.setattr(document, "render_figure", lambda *_, **__: b"")
        helpers.run_cohort_report(
            {"cohort": directory / "study.csv", "output_dir": directory / "cohort"}
            | OPTIONS
            | cohort_options
        )
        helpers.run_network_report(
            {"path": directory / "0_0.csv", "output_dir": directory / "network"}
            | OPTIONS
            | {"coordinates": directory / "xyz.csv"}
        )
    write_wide_page(directory / "wide")
    return directory


def write_wide_page(directory):
    """Write a page with more columns, and with longer names, than any that a report makes."""
    index = pd.MultiIndex.from_product([["g" * 90], ["n" * 90, "short"]], names=["atlas", "node"])
    columns = [f"Measurement {number}" for number in range(12)]
    table = Table(pd.DataFrame("−0.25 undetermined\n−0.50 to 0.10", index, columns), caption="Wide")
    report = Report("t" * 90, "", Tables(), [], {"wide": Section("Wide", [table])}, "")
    directory.mkdir()
    (directory / "report.html").write_text(render_web_page(report), encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=CHROMIUM_PATH) as browser,
    ):
        yield browser


@pytest.fixture
def open_page(browser, directory):
    """A function that opens a report offline. The page may request no other file."""
    page = browser.new_page(offline=True)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))

    def open_report(name, width=1280, media="screen"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.goto((directory / name / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert [url for url in requested_urls if not url.startswith("data:")] == [page.url]


def read_rows(page, caption):
    """Return the rows of the table with `caption`, each after the heading of its group."""
    return page.locator("figure", has_text=caption).locator("table").evaluate(READ_ROWS_SCRIPT)


def list_legend_entries(module_names, partition):
    rows = module_names[(module_names["partition"] == partition) & (module_names["n_nodes"] > 1)]
    return [f"{row.module}: {row.name}" for row in rows.itertuples()]


def assert_shows_file(page, path):
    source = page.locator(f"#figure-{path.stem} img").get_attribute("src")
    assert source.endswith(b64encode(path.read_bytes()).decode())


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_no_column_is_lost_on_a4(open_page, name):
    page = open_page(name, PRINT_WIDTH, media="print")
    assert page.locator("td").count() >= 24
    assert page.evaluate(FIND_OVERFLOW_SCRIPT) == []


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_wide_tables_keep_their_labels_and_show_that_they_scroll_on_a_phone(open_page, name):
    page = open_page(name, PHONE_WIDTH)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
    tables = pd.DataFrame(page.evaluate(SCROLL_TABLES_SCRIPT))
    assert tables["is_scrolled"].any()
    assert tables["has_hint"].tolist() == tables["is_scrolled"].tolist()
    assert tables["has_label"].all()
    assert tables.query("is_scrolled")["label_fraction"].max() < 0.5


@pytest.mark.parametrize(("name", "source"), [("cohort", "study.csv"), ("network", "0_0.csv")])
def test_page_has_a_title_contents_and_captions(open_page, name, source):
    page = open_page(name)
    assert page.title() == f"Network modules in {source}"
    targets = page.locator("nav a").evaluate_all("links => links.map(link => link.hash.slice(1))")
    assert targets == page.locator("section").evaluate_all("all => all.map(section => section.id)")
    captions = page.locator("figure > figcaption").all_inner_texts()
    assert len(captions) == page.locator("table, img").count()
    assert all(len(caption.split()) >= 4 for caption in captions)


def test_comparison_comes_first_and_the_networks_p_value_does_not(open_page):
    page = open_page("cohort")
    assert "patient" in page.locator("#summary > p").first.inner_text()
    assert page.locator("#summary img").count() == 1
    assert "mean under the null" not in page.locator("#summary").inner_text()
    assert "mean under the null" in page.locator("#group").inner_text()


def test_networks_nodes_and_legends_agree_with_its_files(open_page, directory, legends):
    page = open_page("network")
    nodes = pd.read_csv(directory / "network" / "nodes.csv")
    assert set(nodes["name"]) == {"Visual", "Somatomotor", "Default"}
    expected = [
        ["", row.node, str(row.module), row.name, f"{row.confidence:.0%}", row.role]
        for row in nodes.itertuples()
    ]
    assert sorted(read_rows(page, "Each node's module and role")) == sorted(expected)

    names = pd.read_csv(directory / "network" / "module_names.csv")
    partitions = pd.read_csv(directory / "network" / "partitions.csv", index_col="node")
    expected_legends = {
        "modules_on_brain": [sorted({f"{row.module}: {row.name}" for row in nodes.itertuples()})],
        "matrix_and_roles": [list_legend_entries(names, "louvain")],
        "tree": [list_legend_entries(names, "significant")],
        "brain": [list_legend_entries(names, partition) for partition in partitions],
    }
    for figure_name, entries in expected_legends.items():
        assert legends[figure_name] == entries
        assert_shows_file(page, directory / "network" / f"{figure_name}.png")


def test_cohorts_modules_and_legends_agree_with_its_files(open_page, directory, legends):
    page = open_page("cohort")
    names = pd.read_csv(directory / "cohort" / "module_names.csv")
    partitions = pd.read_csv(directory / "cohort" / "group_modules.csv")
    columns = list(names["partition"].unique())
    assert legends["group_modules"] == [list_legend_entries(names, column) for column in columns]
    assert_shows_file(page, directory / "cohort" / "group_modules.png")

    expected = [
        [str(row.module), row.name, str((partitions[row.partition] == row.module).sum())]
        for row in names.itertuples()
    ]
    assert [row[1:4] for row in read_rows(page, "The modules and their names")] == expected
    assert legends["module_contrasts"] == [list_legend_entries(names, "louvain_ave_pooled")]
    assert_shows_file(page, directory / "cohort" / "module_contrasts.png")
