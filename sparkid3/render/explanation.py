"""Why one node split or stopped, and why one row got its score."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.tree.paths import all_paths, contributions, explained_values
from sparkid3.core.tree.structure import LEAF, FlatTree, Reason
from sparkid3.render.wording import (
    amount_words,
    brief_words,
    class_names,
    clause_words,
    count_words,
    counted,
    quoted,
    rule_words,
    value_words,
)

_PRUNED_BY_ERRORS = "its split was pruned, as it was not expected to make fewer errors on new rows"
REASONS = {
    Reason.BEST_GAIN: "it has the highest gain",
    Reason.BEST_SCORE: "it has the highest gain after the charge for chance",
    Reason.BEST_RATIO: "it has the highest gain ratio of the columns with at least the average "
    "score",
    Reason.EXPLORED: "no column beat chance, so the highest raw gain was tried, and pruning kept "
    "the split",
    Reason.INTERACTION: "it tells little alone but much together with another column",
    Reason.PURE: "all its rows have one class",
    Reason.NO_CANDIDATE: "no column can split these rows",
    Reason.NO_GAIN: "no column gains any information",
    Reason.NOT_SIGNIFICANT: "no column is significant here",
    Reason.MAX_DEPTH: "it is as deep as maxDepth allows",
    Reason.TOO_FEW_ROWS: "a split would leave fewer rows in a branch than minInstancesPerNode",
    Reason.MIN_GAIN: "the best gain is below minInfoGain",
    Reason.PRUNED: "its splits together did not pay their charges",
    Reason.PAYS_CHARGE: "it has the highest score, and with the splits below it more than pays its "
    "charge",
    Reason.BELOW_CHARGE: "no split here gains enough to pay its charge",
    Reason.MAX_LEAVES: "its split was cut to fit the number of leaves",
    Reason.SMALL_TABLE: "the table has under 50 rows, so the textbook's highest gain decides",
    Reason.SAVES_NO_ERRORS: _PRUNED_BY_ERRORS,
}
_PURE_NUMBERS = "its rows' labels are too alike to split"
SCORE_NOTE = (
    "A column's score is its gain less a charge for the search: for trying many cuts or groupings, "
    "for choosing among the columns, and for each new branch's class shares. Both are in bits."
)


@dataclass(frozen=True, repr=False)
class NodeExplanation(Displayed):
    node: int
    path: list[str]  # the conditions that lead here, one per column
    rows: float
    counts: dict[str, float]  # by class name; only the classes present
    weighed: list[tuple[str, float, float]]  # column, gain and score in bits; best first
    n_weighed: int  # `weighed` may hold only the leading columns
    reason: Reason
    verdict: str
    charge: float  # in bits a row; 0 if the split paid none
    labels: str  # the class counts, or the mean and the standard deviation, in words

    def sections(self) -> list[Section]:
        unlisted = self.n_weighed - len(self.weighed)
        by_charge = self.weighed and self.reason in (Reason.PAYS_CHARGE, Reason.BELOW_CHARGE)
        return [
            f"Node {self.node}: {' AND '.join(self.path) or 'the root'}",
            f"{counted(self.rows, 'row')}: {self.labels}.",
            *([Table(["column", "gain", "score"], self.weighed)] if self.weighed else []),
            *([f"({counted(unlisted, 'more column')} weighed.)"] if unlisted > 0 else []),
            *([SCORE_NOTE] if by_charge else []),
            self.verdict,
        ]


def explain_node(flat: FlatTree, node: int) -> NodeExplanation:
    counts = {}
    if flat.numeric:
        mean, deviation = flat.numeric.means[node], flat.numeric.deviations[node]
        labels = f"mean {amount_words(mean, flat)}, sd {amount_words(deviation, flat)}"
    else:
        classes, own = class_names(flat), flat.counts[node]
        counts = {classes[k]: float(own[k]) for k in np.flatnonzero(own)}
        labels = ", ".join(f"{name} {count_words(count)}" for name, count in counts.items())
    return NodeExplanation(
        node=node,
        path=[clause_words(condition) for condition in flat.path(node)],
        rows=float(flat.counts[node].sum()),
        counts=counts,
        weighed=[
            (flat.features[feature].name, gain, score)
            for feature, gain, score in flat.weighed[node].tolist()
        ],
        n_weighed=int(flat.n_weighed[node]),
        reason=Reason(flat.reason[node]),
        verdict=verdict(flat, node),
        charge=float(flat.charge[node]),
        labels=labels,
    )


def predicted_words(flat: FlatTree, node: int) -> str:
    if flat.numeric:
        return amount_words(flat.numeric.means[node], flat)
    return value_words(flat.label, flat.prediction[node] + 1)


def verdict(flat: FlatTree, node: int) -> str:
    if flat.feature[node] == LEAF:
        outcome = f"A leaf that predicts {predicted_words(flat, node)}"
    else:
        outcome = f"Splits on {quoted(flat.features[flat.feature[node]].name)}"
    reason = Reason(flat.reason[node])
    why = REASONS[reason]
    if reason == Reason.PRUNED and flat.estimates is None and not flat.numeric:
        why = _PRUNED_BY_ERRORS  # the only pruning that the first release had
    elif reason == Reason.PURE and flat.numeric:
        why = _PURE_NUMBERS
    return f"{outcome}: {why}."


@dataclass(frozen=True, repr=False)
class RowExplanation(Displayed):
    """Why one row got its score. `base` plus the `contributions` is `value`."""

    leaf: int  # the node at which the row stops
    rule: str
    label: Any  # the class whose probability is explained; None for a numeric label
    base: float  # the root's probability of that class, or its mean
    value: float  # the row's
    contributions: dict[str, float]  # by column, largest first
    conditions: dict[str, str]  # by column
    subject: str  # what `value` is, in words

    def sections(self) -> list[Section]:
        moves = [(self.conditions[name], amount) for name, amount in self.contributions.items()]
        rows = [("base", self.base), *moves, ("total", self.value)]
        return [f"Node {self.leaf}: {self.rule}", Table(["reason", self.subject], rows)]


def explain_row(flat: FlatTree, node: int, wanted: int | None) -> RowExplanation:
    """For a row that stops at `node`. Without a `wanted` class, its predicted one is explained."""
    values, path = explained_values(flat, node, wanted), flat.path(node)
    found = contributions(flat, node, values, path)
    code = 1 + (int(flat.prediction[node]) if wanted is None else wanted)
    name = quoted(flat.label.name)
    return RowExplanation(
        leaf=node,
        rule=rule_words(path),
        label=None if flat.numeric else flat.label.value(code),
        base=float(values[0]),
        value=float(values[node]),
        contributions={condition.feature.name: amount for condition, amount in found},
        conditions={condition.feature.name: brief_words(condition) for condition, _ in found},
        subject=name if flat.numeric else f"P({name} = {value_words(flat.label, code)})",
    )


def reasons_by_node(flat: FlatTree) -> list[list[tuple[str, str, float]]]:
    """What `reasonsCol` holds for a row that stops at each node: column, condition and amount."""
    words = cache(brief_words)
    return [
        [
            (condition.feature.name, words(condition), amount)
            for condition, amount in contributions(
                flat, node, explained_values(flat, node, flat.positive), path.values()
            )
        ]
        for node, path in enumerate(all_paths(flat))
    ]
