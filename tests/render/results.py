"""A summary, a ranking and a selection, whose first column's name is markup."""

from sparkid3.core.results import (
    Leak,
    RankedFeature,
    Ranking,
    Redundancy,
    Selection,
    Step,
    ValueRow,
    ValueTable,
)
from sparkid3.core.tree.summary import TrainingSummary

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
        RankedFeature(NAME, 1, 0.5, 0.4, 0.3, 0.2, 0.0, 3, 1200),
        RankedFeature("b", 2, 0.3, 0.1, 0.1, 0.1, 0.04, 2, 0),
        RankedFeature("noise", 3, 0.01, -0.01, 0.0, 0.0, 0.9, 2, 0),
        RankedFeature("id", 4),
    ],
    set_aside={"id": "all distinct"},
    leaks=LEAKS,
    values=ValueTable(
        NAME,
        "yes",
        0.25,
        [
            ValueRow(NAME, NAME, 700, 0.5, 0.4, 1.6, 0.7, 0.2),
            ValueRow(NAME, "(missing)", 700, 0.5, 0.1, 0.4, -1.1, 0.4),
            ValueRow("b", "<= 3", 700, 0.5, 0.2, 0.8, -0.3, 0.1),
            ValueRow("b", "> 3", 700, 0.5, 0.3, 1.2, 0.3, 0.1),
        ],
    ),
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
