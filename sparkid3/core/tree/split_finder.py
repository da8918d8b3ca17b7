"""From a batch's histogram to its nodes' splits and children."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sparkid3.core.arrays import Ragged, rank_keys
from sparkid3.core.errors import changed_input
from sparkid3.core.stats.entropy import LN2
from sparkid3.core.tree.criterion import Criterion, Scores, Segments, pooled, segments_of
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.merging import merged_hosts
from sparkid3.core.tree.split_rule import Choice, Context, choose
from sparkid3.core.tree.structure import LEAF, WEIGHED

# How many of the columns that a node weighed are kept for explaining it.
_FULLY_EXPLAINED_NODES = 2_000
_MOST_WEIGHED, _FEWEST_WEIGHED = 40, 3


@dataclass(frozen=True, eq=False)
class Splits:
    """What some nodes decided. The last three fields are by child, in order of node."""

    nodes: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    gain: np.ndarray
    reason: np.ndarray
    strong: np.ndarray
    none_significant: np.ndarray
    n_weighed: np.ndarray
    weighed: Ragged
    parents: np.ndarray
    child_counts: np.ndarray  # (children, classes)
    child_codes: Ragged


class SplitFinder:
    """`totals` is (nodes, classes) for the batch; `scale` turns each class's counts into rows."""

    def __init__(
        self,
        table: Histogram,
        node_batches: NodeBatches,
        batch: int,
        totals: np.ndarray,
        scale: np.ndarray,
        context: Context,
    ) -> None:
        self.node_batches, self.context = node_batches, context
        self.nodes, self.n_classes = node_batches.nodes[node_batches.span(batch)], totals.shape[1]
        # (slots, nodes): the class behind each slot. Spare slots name absent classes.
        self.classes = np.argsort(totals == 0, axis=1, kind="stable")[:, : len(table.counts)].T
        slot_totals = totals[np.arange(len(totals)), self.classes]
        self.segments = segments_of(table, len(totals), node_batches.widths)
        self._check_totals(slot_totals)
        options = context.options
        self.criterion = Criterion(
            slot_totals,
            None if np.all(scale == 1) else scale[self.classes],
            options.min_instances_per_node,
            with_chance=not options.textbook,
        )
        self.n_values = self.segments.lengths.reshape(len(totals), -1)
        self.scores = self.criterion.score(self.segments, context.ordered)

    def _check_totals(self, totals: np.ndarray) -> None:
        """Each node must hold the rows that its parent's table promised."""
        if not self.segments.lengths.all():
            raise changed_input()
        first = self.segments.take(np.arange(totals.shape[1]) * len(self.node_batches.columns))
        counted = np.add.reduceat(first.counts, first.starts, axis=1, dtype=np.int64)
        if not np.array_equal(counted, totals):
            raise changed_input()

    def split(self, partners: np.ndarray) -> Splits:
        scores, rows = self.scores, self.criterion.rows
        choice = choose(self.criterion, scores, self.n_values, partners, self.context)
        at = np.flatnonzero(choice.column != LEAF)
        column = choice.column[at]
        won = self.segments.take(at * len(self.node_batches.columns) + column)
        is_ordered = self.context.ordered[column]
        feature, cut = np.full(len(rows), LEAF), np.zeros(len(rows), np.int64)
        gain = np.zeros(len(rows))
        feature[at] = self.node_batches.columns[column]
        host = np.arange(len(won.codes))
        by_entry = np.repeat(is_ordered, won.lengths)
        if is_ordered.any():
            runs = np.flatnonzero(is_ordered)
            local, cut[at[runs]] = self._thresholds(won.take(runs), column[runs], scores)
            host[by_entry] = np.flatnonzero(by_entry)[local]
        if not is_ordered.all():
            local = self._categories(won.take(np.flatnonzero(~is_ordered)))
            host[~by_entry] = np.flatnonzero(~by_entry)[local]
        children, child_of = pooled(won, host), rank_keys(host, len(host))[1]
        gain[at] = self.criterion.information(children) / rows[at] / LN2

        owner = np.repeat(at, children.lengths)
        child_counts = np.zeros((len(owner), self.n_classes), np.int64)
        child_counts[np.arange(len(owner)), self.classes[:, owner]] = children.counts
        listed = np.flatnonzero(~by_entry | (won.codes == 0))
        listed = listed[np.argsort(child_of[listed], kind="stable")]
        n_codes = np.bincount(child_of[listed], minlength=len(owner))
        return Splits(
            *(
                self.nodes,
                feature,
                cut,
                gain,
                choice.reason,
                choice.strong,
                choice.none_significant,
            ),
            n_weighed=scores.valid.sum(axis=1),
            weighed=self._weighed(choice),
            parents=self.nodes[owner],
            child_counts=child_counts,
            child_codes=Ragged.of(n_codes, won.codes[listed].astype(np.int32)),
        )

    def _thresholds(
        self, won: Segments, column: np.ndarray, scores: Scores
    ) -> tuple[np.ndarray, np.ndarray]:
        """The entry that stands for each entry's side, and each run's cut."""
        starts, codes = won.starts, won.codes.astype(np.int64)
        last_left = starts + scores.last_left[won.nodes, column]
        left, right = last_left, last_left + 1
        host = np.where(
            np.arange(len(codes)) <= np.repeat(last_left, won.lengths),
            np.repeat(left, won.lengths),
            np.repeat(right, won.lengths),
        )
        moved = scores.missing_right[won.nodes, column]
        host[starts[moved]] = right[moved]
        # Bins that are empty at this node are shared out evenly between the two sides.
        cut = (codes[left] + codes[right] - 1) // 2
        # Missing against present: the present values make the first child.
        alone = codes[left] == 0
        cut[alone] = self.node_batches.widths[column[alone]] - 1
        swapped = np.repeat(alone, won.lengths)
        host[swapped] = np.repeat(left + right, won.lengths)[swapped] - host[swapped]
        return host, cut

    def _categories(self, won: Segments) -> np.ndarray:
        """The entry that stands for each entry's branch."""
        options, host = self.context.options, np.arange(len(won.codes))
        if options.min_instances_per_node > 1:
            host = self.criterion.branch_of_entry(won)
        if options.merge_values:
            branches, (hosts, which) = pooled(won, host), rank_keys(host, len(host))
            host = hosts[merged_hosts(self.criterion.rows_of(branches), branches.lengths)[which]]
        return host

    def _weighed(self, choice: Choice) -> Ragged:
        scores, bits = self.scores, self.criterion.rows[:, None] * LN2
        merit = np.where(scores.valid, np.round(choice.score / bits, 10), -np.inf)
        splitting = np.flatnonzero(choice.column != LEAF)
        merit[splitting, choice.column[splitting]] = np.inf
        most = np.where(self.nodes < _FULLY_EXPLAINED_NODES, _MOST_WEIGHED, _FEWEST_WEIGHED)
        lengths = np.minimum(scores.valid.sum(axis=1), most)
        ranked = np.argsort(-merit, axis=1, kind="stable")[:, : lengths.max()]
        node, place = np.nonzero(np.arange(ranked.shape[1]) < lengths[:, None])
        column = ranked[node, place]
        records = np.empty(len(node), WEIGHED)
        records["feature"] = self.node_batches.columns[column]
        records["gain"] = scores.information[node, column] / bits[node, 0]
        records["score"] = np.round(choice.score[node, column] / bits[node, 0], 10)
        return Ragged.of(lengths, records)
