"""What the reports let a reader do, tried in Chromium."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright
from render import trees
from render.engines import in_duckdb
from render.random_trees import expected_node, probing_rows, random_tree
from render.results import NAME, RANKING, REDUNDANCY, SELECTION, SUMMARY

from sparkid3.render.reports import ranking_report, selection_report
from sparkid3.tree import Tree

TREE = trees.banded_tree()
PHONE = {"viewport": {"width": 360, "height": 720}, "has_touch": True, "is_mobile": True}
REPORTS = {
    "tree": lambda: trees.awkward_tree(NAME, [NAME, "long" * 60]).to_html(SUMMARY, data=NAME),
    "ranking": lambda: ranking_report(RANKING, REDUNDANCY),
    "selection": lambda: selection_report(SELECTION),
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=30_000)  # milliseconds, for a busy machine
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=offline)
        yield chromium
        chromium.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report from a file. An error, a dialog or a request for more fails the test."""
    file, faults, contexts = tmp_path / "report.html", [], []

    def open_page(source, **options):
        file.write_text(source, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == file.as_uri() or faults.append(asked.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def test_the_first_screen_shows_the_main_segments_and_each_leads_to_its_node(opened):
    page, best = opened(TREE.to_html()), TREE.segments()[0]
    first = page.locator("#segments tbody tr").first
    expect(first).to_be_in_viewport()
    expect(first.locator("td")).to_contain_text([best.rule, "100", "25%", "90.0%"])
    first.get_by_role("button").click()
    expect(page.locator("#rule")).to_have_text(best.rule)
    expect(page.locator("#tree [aria-current]")).to_contain_text("city in {Oslo, Rome}")


def test_a_segment_that_joins_branches_has_its_own_rule(opened):
    x = trees.ruler("x", 30)
    bands = trees.Split(x, [([], [300 - 10 * n, 5 + 10 * n]) for n in range(30)], range(1, 31))
    flat = trees.build(trees.YES_NO, bands).flat
    tree = Tree(replace(flat, charge=flat.gain / 1000))
    page = opened(tree.to_html())
    expect(page.locator("[data-node]")).to_have_count(12)
    for link, segment in zip(page.locator("[data-node]").all(), tree.segments(), strict=True):
        link.dispatch_event("click")
        expect(page.locator("#rule")).to_have_text(segment.rule)
        expect(page.locator("#figures")).to_contain_text(f"{segment.rows:,} rows")


@pytest.mark.parametrize("means", ["mouse", "touch", "keyboard"])
def test_a_case_is_followed_down_with_the_reason_for_each_split(opened, means):
    page = opened(TREE.to_html(), **(PHONE if means == "touch" else {}))
    page.locator("#question").focus()
    for column, branch in ("age", 1), ("city", 1), ("city", 0):
        expect(page.locator("#verdict")).to_contain_text(f"Splits on {column}: it has the highest")
        expect(page.locator("#weighed")).to_contain_text(column)
        choice = page.locator("#choices button").nth(branch)
        if means == "keyboard":
            for key in ["Tab"] * (branch + 1) + ["Enter"]:
                page.keyboard.press(key)
        else:
            choice.tap() if means == "touch" else choice.click()
    expect(page.locator("#question")).to_have_text("The case ends here.")
    expect(page.locator("#path li")).to_contain_text(["All rows", "age", "not in", "= Turin"])
    expect(page.locator("#tree .on-path")).to_have_count(4)
    page.locator("#path button").first.click()
    expect(page.locator("#rule")).to_have_text("every row")


def test_a_column_is_found(opened):
    page = opened(TREE.to_html())
    page.get_by_label("Find a column").fill("CIT")
    expect(page.locator("#found")).to_contain_text("2 splits use")
    page.locator("#found button").last.click()
    expect(page.locator("#figures")).to_contain_text("Node 5: 80 rows")
    page.get_by_label("Find a column").fill("height")
    expect(page.locator("#found")).to_contain_text("No splits use")


def test_a_leafs_rule_is_copied_as_text_and_as_sql_that_selects_its_rows(opened):
    tree, table = random_tree(0), probing_rows(0, 300)
    nodes = [expected_node(tree, row) for row in table.to_pylist()]
    leaf = max(nodes)
    page = opened(tree.to_html(), permissions=["clipboard-read", "clipboard-write"])
    page.evaluate("node => showCase(node)", leaf)
    page.get_by_label("SQL dialect").select_option("duckdb")
    copied = []
    for name in ("Copy rule", "Copy SQL"):
        page.get_by_role("button", name=name).click()
        expect(page.locator("#copied")).to_have_text("Copied.")
        copied.append(page.evaluate("navigator.clipboard.readText()"))
    assert copied[0] == tree.node(leaf).rule
    assert list(map(bool, in_duckdb(copied[1], table))) == [node == leaf for node in nodes]


def test_a_report_of_2000_leaves_opens_in_two_seconds(opened):
    source, seconds = trees.balanced(11).to_html(), []
    # The best of a few tries, since other programs share the machine.
    while len(seconds) < 5 and min(seconds, default=2) >= 2:
        page = opened(source)
        expect(page.locator("#choices button")).to_have_count(2)
        loaded = "performance.getEntriesByType('navigation')[0].domComplete / 1000"
        seconds.append(page.evaluate(loaded))
    assert 0 < min(seconds) < 2


def test_a_node_with_many_branches_shows_them_a_page_at_a_time(opened):
    page = opened(trees.awkward_tree("x", [f"v{n:03}" for n in range(250)]).to_html())
    expect(page.locator("#tree .line")).to_have_count(101)
    for _ in range(2):
        page.locator("#choices .more").click()
    page.locator("#choices button").last.click()
    expect(page.locator("#tree [aria-current]")).to_contain_text("x = v249")


def test_a_ranked_column_is_found_and_opened_to_its_rates(opened):
    page = opened(REPORTS["ranking"]())
    page.get_by_label("Find a column").fill("noi")
    expect(page.locator(".column:visible")).to_have_count(1)
    page.get_by_label("Find a column").fill("b")
    page.locator(".column:visible summary").last.click()
    expect(page.get_by_role("row").filter(has_text="> 3")).to_contain_text("30.0%")


def test_the_reason_for_a_column_that_was_left_out_is_found(opened):
    page = opened(REPORTS["selection"]())
    page.get_by_label("Find a column").fill("noise")
    expect(page.locator("[data-column]:visible")).to_contain_text("no better than chance")


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_fits_a_phone_follows_a_dark_theme_and_prints_on_white(opened, name):
    page = opened(REPORTS[name](), color_scheme="dark", **PHONE)
    ink = "Number(getComputedStyle(document.body).color.match(/\\d+/)[0])"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(ink) > 200
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert page.evaluate(ink) < 60
    expect(page.get_by_label("Find a column")).to_be_hidden()
