"""Why one node split or stopped."""

from dataclasses import dataclass

import numpy as np

from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.tree.structure import LEAF, FlatTree, Reason
from sparkid3.render.wording import (
    class_names,
    condition_words,
    count_words,
    counted,
    quoted,
    value_words,
)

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
    Reason.PRUNED: "its split was pruned, as it was not expected to make fewer errors on new rows",
}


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

    def sections(self) -> list[Section]:
        counts = ", ".join(f"{name} {count_words(count)}" for name, count in self.counts.items())
        unlisted = self.n_weighed - len(self.weighed)
        return [
            f"Node {self.node}: {' AND '.join(self.path) or 'the root'}",
            f"{counted(self.rows, 'row')}: {counts}.",
            *([Table(["column", "gain", "score"], self.weighed)] if self.weighed else []),
            *([f"({counted(unlisted, 'more column')} weighed.)"] if unlisted > 0 else []),
            self.verdict,
        ]


def explain_node(flat: FlatTree, node: int) -> NodeExplanation:
    classes, counts, reason = class_names(flat), flat.counts[node], Reason(flat.reason[node])
    return NodeExplanation(
        node=node,
        path=[condition_words(condition) for condition in flat.path(node)],
        rows=float(counts.sum()),
        counts={classes[k]: float(counts[k]) for k in np.flatnonzero(counts)},
        weighed=[
            (flat.features[feature].name, gain, score)
            for feature, gain, score in flat.weighed[node].tolist()
        ],
        n_weighed=int(flat.n_weighed[node]),
        reason=reason,
        verdict=verdict(flat, node),
    )


def verdict(flat: FlatTree, node: int) -> str:
    if flat.feature[node] == LEAF:
        outcome = f"A leaf that predicts {value_words(flat.label, flat.prediction[node] + 1)}"
    else:
        outcome = f"Splits on {quoted(flat.features[flat.feature[node]].name)}"
    return f"{outcome}: {REASONS[Reason(flat.reason[node])]}."
