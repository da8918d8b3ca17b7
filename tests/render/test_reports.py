import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from render import trees
from render.results import NAME, RANKING, REDUNDANCY, SELECTION, SHOWN, SUMMARY

import sparkid3
from sparkid3.core.results import Step
from sparkid3.core.stats.metrics import evaluate_counts
from sparkid3.render.reports import ranking_report, selection_report


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)

    def bar_widths(self):
        styles = [attributes.get("style", "") for tag, attributes in self.tags if tag == "i"]
        return [float(style[6:-1]) for style in styles if style.startswith("width:")]


@pytest.mark.parametrize(
    ("source", "scripts"),
    [
        (trees.awkward_tree(NAME).to_html(SUMMARY), 2),
        (ranking_report(RANKING, REDUNDANCY), 1),
        (selection_report(SELECTION), 1),
    ],
    ids=["tree", "ranking", "selection"],
)
def test_a_report_fetches_nothing_and_keeps_names_as_text(source, scripts):
    page = Page(source)
    assert page.count("script") == scripts
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    assert "url(" not in source
    assert "\x1b" not in source
    assert {SHOWN, "1,400", "Likely leaks"} <= set(page.texts)


@pytest.mark.parametrize(
    "report",
    [
        trees.banded_tree().to_html,
        partial(ranking_report, RANKING, None),
        partial(selection_report, SELECTION),
    ],
)
def test_a_report_names_its_data_its_date_and_the_held_out_figures(report):
    evaluation = evaluate_counts(["no", "yes"], np.array([[50.0, 10], [10, 30]]), 1, None)
    page = Page(report(data=NAME, date=date(2026, 3, 1), evaluation=evaluation))
    assert {SHOWN, "2026-03-01", "80% (60% without a model)"} <= set(page.texts)
    assert "On held-out rows" not in report()


def test_a_ranking_says_which_way_a_column_acts_and_what_was_not_compared():
    page = Page(ranking_report(RANKING, REDUNDANCY))
    assert page.bar_widths()[:3] == [100, 100, 25]
    assert {"30.0% for > 3; 20.0% for <= 3", "<0.001", "0.37", "all distinct"} <= set(page.texts)
    assert any(text.endswith("Not compared: noise, id.") for text in page.texts)
    assert "were not compared with each other" in ranking_report(RANKING, None)


def test_a_selection_says_how_many_columns_are_enough_and_why_others_are_out():
    *moves, stop = SELECTION.steps
    longer = replace(SELECTION, steps=[*moves, Step("add", ["c"], 0.81, "small"), stop])
    texts = set(Page(selection_report(longer)).texts)
    assert "2 columns reach 95% of the best score, and no step with fewer did." in texts
    assert {"2 of 3", "b (0.125)", "+0.400", "Left out: no better than chance"} <= texts


def test_the_scores_of_a_rank_search_are_not_taken_for_running_totals():
    source = selection_report(replace(SELECTION, search="rank"))
    assert "own column, taken alone" in source
    assert "of the best score" not in source and "+0.400" not in source


def test_empty_results_still_make_reports():
    nothing = replace(SELECTION, features=[], steps=SELECTION.steps[-1:], gains={})
    assert "Nothing." in Page(selection_report(nothing)).texts
    assert Page(ranking_report(replace(RANKING, features=[]), None)).bar_widths() == []
    assert "Importance" not in Page(trees.build(trees.YES_NO, [1, 0]).to_html()).texts


def test_templates_load_from_a_zip_file(tmp_path):
    root = Path(sparkid3.__file__).parent.parent
    archive = shutil.make_archive(str(tmp_path / "code"), "zip", root, "sparkid3")
    program = (
        "import sys, sparkid3.tree as t; tree = t.Tree.from_json(sys.argv[1]); "
        "print(t.__file__, tree.to_html(), tree.to_svg())"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, trees.mixed_tree().to_json()],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": archive},
        text=True,
    )
    assert output.startswith(archive)
    assert "</html>" in output
    assert "</svg>" in output
