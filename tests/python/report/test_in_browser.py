"""The reports, opened from disk in headless Chromium and used as a reader would."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from tests.python.pl import examples

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not on PATH"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def reports():
    return {}


@pytest.fixture
def visit(browser, reports, tmp_path):
    """Opens a result's report. The page may log nothing, and fetch nothing."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def open_report(result):
        if result not in reports:
            reports[result] = tmp_path / "report.html"
            result.report(reports[result])
        page.goto(reports[result].as_uri())
        return page

    yield open_report
    assert trouble == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("window.ran") is None
    page.close()


def column(page, table, number=1):
    return page.locator(f"#{table} td:nth-child({number})").all_inner_texts()


def genes_of(contrast, cell_type):
    genes = examples.comparison().genes
    return genes[(genes["contrast"] == contrast) & (genes["cell_type"] == cell_type)]


def coloured_dots(page):
    paths = page.eval_on_selector_all(
        "[id^=cells-] path",
        "paths => paths.map(path => [path.style.stroke, path.getAttribute('d')])",
    )
    return sum(d.count("M") for stroke, d in paths if stroke != "rgb(227, 227, 227)")


@pytest.mark.parametrize(
    "make",
    [
        examples.comparison,
        examples.untested,
        examples.annotation,
        examples.gating,
        examples.model,
    ],
)
def test_a_report_opens_with_its_answer_and_shows_its_pictures(visit, make):
    result = make()
    page = visit(result)
    assert page.locator("#answer p").all_inner_texts() == result.sentences()
    assert page.locator("#cautions li").all_inner_texts() == result.info["cautions"]
    assert (
        min(page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth)")) > 0
    )
    assert page.locator("tbody tr").count() > 0
    assert result.info["versions"]["numpy"] in page.inner_text("#run")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_menus_choose_the_genes_the_map_and_the_pictures(visit):
    page = visit(examples.comparison())
    assert column(page, "genes") == list(
        genes_of("stim vs ctrl", "Monocyte")["gene"][:15]
    )
    page.select_option("[name=contrast]", "late vs ctrl")
    assert "skipped" in page.inner_text("#genes")
    assert "Monocyte" in page.inner_text("#omissions")
    assert column(page, "skipped", 2) == ["Monocyte"]
    page.select_option("[name=cell_type]", "CD4 T")
    assert column(page, "genes") == list(genes_of("late vs ctrl", "CD4 T")["gene"][:15])
    assert (
        page.locator("#ranking img:visible")
        .first.get_attribute("alt")
        .endswith("late vs ctrl")
    )
    cells = examples.comparison().cells.query("condition != 'stim'")
    assert coloured_dots(page) == (cells["cell_type"] == "CD4 T").sum()
    assert page.locator("[id^=arrow-]:visible").count() == 1
    assert page.locator("#key span").all_inner_texts() == ["ctrl", "late"]
    page.get_by_label("All, by type").check()
    assert coloured_dots(page) == len(cells)
    assert page.locator("[id^=arrow-]:visible").count() == 4


def test_tables_sort_search_and_grow(visit):
    page = visit(examples.comparison())
    genes, table = genes_of("stim vs ctrl", "Monocyte"), page.locator("#genes")
    for expected in (genes["delta"].idxmax(), genes["delta"].idxmin()):
        table.get_by_role("button", name="Change").click()
        assert column(page, "genes")[0] == genes["gene"][expected]
    assert float(column(page, "genes", 2)[0]) == pytest.approx(
        genes["delta"].min(), abs=0.006
    )
    table.get_by_role("button", name="Show more").click()
    assert len(column(page, "genes")) == 60
    table.get_by_role("searchbox").fill("cxcl")
    assert sorted(column(page, "genes")) == ["CXCL10", "CXCL11", "CXCL16"]
    table.get_by_role("searchbox").fill("no such gene")
    assert "None of these" in table.inner_text()


def test_markup_in_a_label_is_shown_as_text(visit):
    types = examples.comparison().cell_types
    types = types.assign(padj=(types["cell_type"] == "NK") / 2)
    page = visit(replace(examples.comparison(), cell_types=types))
    page.locator("#types").get_by_role("button", name=examples.MARKUP).click()
    assert page.inner_text("#detail h2") == f"What changed in {examples.MARKUP}?"
    assert "is significant" in page.inner_text("#verdict")
    assert examples.MARKUP in page.locator("#map text").all_text_contents()
    page.select_option("[name=cell_type]", "NK")
    assert "is not significant" in page.inner_text("#verdict")


def test_a_result_with_every_type_skipped_says_why(visit):
    result = examples.comparison()
    page = visit(
        replace(result, cell_types=result.cell_types[:0], genes=result.genes[:0])
    )
    assert column(page, "skipped", 3) == list(result.skipped["reason"])


def test_an_annotation_offers_the_labels_of_the_chosen_level(visit):
    labels = examples.annotation()
    page = visit(labels)
    assert column(page, "labels")[:2] == ["lymphoid", "myeloid"]
    page.select_option("[name=level]", "fine")
    assert page.input_value("[name=label]") in labels.info["levels"]["fine"]
    page.locator("#labels").get_by_role("button", name=examples.MARKUP).click()
    genes = labels.genes[labels.genes["label"] == examples.MARKUP]
    assert column(page, "genes") == list(genes["gene"])
