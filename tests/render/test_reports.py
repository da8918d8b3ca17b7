import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from render import trees

import sparkid3
from sparkid3.core.results import (
    Leak,
    RankedFeature,
    Ranking,
    Redundancy,
    Selection,
    Step,
)
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.render.reports import ranking_report, selection_report

NAME = '"><script>alert(1)</script>\x1b{{ 7 * 7 }}列'
SHOWN = NAME.replace("\x1b", "\\x1b")
LEAKS = [Leak(NAME, "it fixes the label")]
REDUNDANCY = Redundancy([NAME, "b"], [[1.0, 0.37], [0.37, 1.0]])
SUMMARY = TrainingSummary(
    1400, 2, 0.94, {NAME: 0.25}, {"id": "all distinct"}, LEAKS, 20, 11, 12, 7, 3, {"grow": 1.5}
)
RANKING = Ranking(
    label=NAME,
    by="adjusted_gain",
    rows_used=1400,
    rows_left_out=0,
    class_entropy=0.94,
    features=[
        RankedFeature(NAME, 1, 0.5, 0.4, 0.3, 0.2, 1e-9, 3, 1200),
        RankedFeature("b", 2, 0.3, 0.1, 0.1, 0.1, 0.04, 2, 0),
        RankedFeature("noise", 3, 0.01, -0.01, 0.0, 0.0, 0.9, 2, 0),
        RankedFeature("id", 4),
    ],
    set_aside={"id": "all distinct"},
    leaks=LEAKS,
)
SELECTION = Selection(
    label=NAME,
    search="forward",
    evaluator="gain",
    rows_used=1400,
    rows_left_out=0,
    features=[NAME, "b"],
    score=0.8,
    steps=[
        Step("add", [NAME], 0.4, "significant", [(["b"], 0.125)]),
        Step("add", ["b"], 0.8, "large"),
        Step("stop", [], 0.8, "nothing helps"),
    ],
    left_out={"noise": "no better than chance"},
    gains={"noise": 0.05, NAME: 0.5, "b": 0.1},
    cuts={},
    categorical=[],
    leaks=LEAKS,
    redundancy=REDUNDANCY,
)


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
        (ranking_report(RANKING, REDUNDANCY), 0),
        (selection_report(SELECTION), 0),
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


def test_the_tree_report_holds_every_branch():
    tree = trees.awkward_tree()
    data = json.loads(next(text for text in Page(tree.to_html()).texts if '"branch"' in text))
    branches = [data["texts"][index] for index in data["branch"][1:]]
    assert branches == [child.branch for child in tree.root.children]
    assert [sum(counts) for counts in data["counts"]] == [tree.n_leaves, *[1] * tree.n_leaves]


def test_ranking_bars_are_to_scale_and_never_negative():
    page = Page(ranking_report(RANKING, REDUNDANCY))
    assert page.bar_widths() == [100, 25, 0, 0]
    assert {"1.0e-09", "1,200", "0.37", "all distinct"} <= set(page.texts)
    assert "Redundancy" not in Page(ranking_report(RANKING, None)).texts


def test_the_selection_report_charts_steps_then_gains():
    page = Page(selection_report(SELECTION))
    assert page.bar_widths() == [50, 100, 100, 20, 10]
    assert {"2 of 3", "b (0.125)", "Stopped: nothing helps.", "0.37"} <= set(page.texts)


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
