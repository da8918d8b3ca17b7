"""From the histogram of a batch of nodes to their splits and their children."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sparkid3.core.arrays import Ragged, rank_keys
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import MISSING
from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.errors import changed_input
from sparkid3.core.options import GrowOptions
from sparkid3.core.stats.entropy import LN2
from sparkid3.core.tree.criterion import Criterion
from sparkid3.core.tree.default_rule import FINALISTS, DefaultRule
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.level import Children, Splits
from sparkid3.core.tree.lookahead import Interaction
from sparkid3.core.tree.numeric_label import as_two_classes
from sparkid3.core.tree.segments import Segments
from sparkid3.core.tree.split_rule import Choice, chosen_runs
from sparkid3.core.tree.structure import LEAF, WEIGHED, Reason
from sparkid3.core.tree.textbook_rule import textbook_choice

# The nodes near the root weigh and record more columns, since those are the ones that people read.
_TOP_NODES = 500
_MOST_WEIGHED, _FEWEST_WEIGHED = 40, 3
_MOST_VALUES_SHARE = 0.8  # a branch with this share of very many values does not list them


@dataclass(frozen=True, eq=False)
class SplitSettings:
    stats: TableStats
    options: GrowOptions
    scale: np.ndarray  # by class: what a count is in rows
    ordered: np.ndarray  # by column
    by_textbook: bool


class SplitFinder:
    """Scores one batch of nodes. `totals` is (nodes, classes), as the nodes' parents counted."""

    def __init__(
        self,
        histogram: Histogram,
        node_batches: NodeBatches,
        batch: int,
        totals: np.ndarray,
        settings: SplitSettings,
    ) -> None:
        self.settings, self.columns = settings, node_batches.columns
        self.nodes, self.n_classes = node_batches.nodes[node_batches.span(batch)], totals.shape[1]
        # (slots, nodes): the class behind each slot. Spare slots name absent classes.
        self.classes = np.argsort(totals == 0, axis=1, kind="stable")[:, : len(histogram.counts)].T
        totals = totals[np.arange(len(totals)), self.classes]
        self.segments = self.scored = Segments.of(histogram, len(self.nodes), node_batches.widths)
        self._check_totals(totals)
        stats, options = settings.stats, settings.options
        scale = None if np.all(settings.scale == 1) else settings.scale[self.classes]
        self.dispersion = np.ones(len(self.nodes))
        if options.regression:
            means = stats.label_means[self.classes]
            self.scored, totals, scale, self.dispersion = as_two_classes(
                self.segments, totals, means, stats.unit
            )
        self.criterion = Criterion(totals, scale, options.min_instances_per_node)
        if settings.by_textbook:
            self.choice = textbook_choice(self.scored, self.criterion, settings.ordered, options)
        else:
            evidence = stats.evidence / self.dispersion
            most = np.where(self.nodes < _TOP_NODES, _MOST_WEIGHED, FINALISTS)
            self.choice = DefaultRule(
                self.scored,
                self.criterion,
                settings.ordered,
                options,
                evidence,
                most,
                stats.screened_out,
            ).choice()
        n_values = self.segments.lengths.reshape(len(self.nodes), -1)
        self.choice.reason[(n_values < 2).all(axis=1)] = Reason.NO_CANDIDATE

    def _check_totals(self, totals: np.ndarray) -> None:
        """Each node must hold the rows that its parent's histogram promised."""
        if not self.segments.lengths.all():
            raise changed_input()
        first = self.segments.take(np.arange(len(self.nodes)) * len(self.columns))
        if not np.array_equal(first.totals, totals):
            raise changed_input()

    def best_scores(self) -> np.ndarray:
        """By node: the most that any column gains beyond its charges, in nats of evidence."""
        scores, evidence = self.choice.scores, self.settings.stats.evidence / self.dispersion
        return np.where(scores.valid, scores.score, -np.inf).max(axis=1) * evidence

    def best_gain(self, position: int) -> float:
        """The most that any column gains at a node, in nats of evidence."""
        evidence = self.settings.stats.evidence / self.dispersion[position]
        return float(self.choice.scores.information[position].max() * evidence)

    def root_gains(self) -> np.ndarray:
        """By column: the gain of its best split at the batch's first node, in bits."""
        return self.choice.scores.information[0] / self._nats_per_bit[0]

    def columns_at(self, position: int) -> Segments:
        """The runs of one node."""
        return self.segments.take(position * len(self.columns) + np.arange(len(self.columns)))

    def allows(self, position: int, interaction: Interaction) -> bool:
        """Whether that split has two branches or more, each with as many rows as the user asked."""
        run = self.scored.take(np.array([position * len(self.columns) + interaction.column]))
        rows = self.criterion.rows_of(run).sum(axis=0)
        sizes = np.bincount(interaction.branch_of_code[run.codes], rows)
        sizes, least = sizes[sizes > 0], self.criterion.min_rows
        return len(sizes) > 1 and (least == 1 or sizes.min() >= least)

    def force(self, position: int, interaction: Interaction) -> None:
        """Split this node as the lookahead found, in place of the rule's choice."""
        choice, n_columns = self.choice, len(self.columns)
        before = self.segments.take(chosen_runs(choice.column, n_columns))
        offsets = choice.branch - before.spread(before.starts)
        offsets = offsets[before.spread(before.nodes != position)]
        choice.column[position], choice.reason[position] = interaction.column, Reason.INTERACTION
        choice.charge[position] = interaction.charge * self.dispersion[position]
        after = self.segments.take(chosen_runs(choice.column, n_columns))
        branch, is_forced = after.spread(after.starts), after.spread(after.nodes == position)
        branch[~is_forced] += offsets
        groups = interaction.branch_of_code[after.codes[is_forced]]
        branch[is_forced] += np.unique(groups, return_inverse=True)[1]
        self.choice = replace(choice, branch=branch)

    @property
    def _nats_per_bit(self) -> np.ndarray:
        return self.criterion.rows * LN2 * self.dispersion

    def splits(self) -> Splits:
        choice, gain = self.choice, np.zeros(len(self.nodes))
        runs, children = chosen_runs(choice.column, len(self.columns)), None
        if len(runs):
            branches = self.scored.take(runs).pooled(choice.branch)
            gain[branches.nodes] = self.criterion.multiway(branches)[0]
            children = self._children(self.segments.take(runs), choice)
        return Splits(
            nodes=self.nodes,
            feature=np.where(choice.column == LEAF, LEAF, self.columns[choice.column]),
            gain=gain / self._nats_per_bit,
            charge=np.round(choice.charge / self._nats_per_bit, 12),
            reason=choice.reason,
            n_weighed=choice.scores.valid.sum(axis=1),
            weighed=self._weighed(choice),
            children=children,
        )

    def _children(self, chosen: Segments, choice: Choice) -> Children:
        column, codes = choice.column[chosen.nodes], chosen.codes.astype(np.int64)
        features = [self.settings.stats.features[i] for i in self.columns]
        last_code = np.array([len(feature.values) for feature in features])[column]
        is_ordered = chosen.spread(self.settings.ordered[column])
        in_band = is_ordered & (codes != MISSING)
        # A band is named by its last entry, to put bands in order. Missing values alone go last.
        last = np.full(len(codes), -1)
        np.maximum.at(last, choice.branch[in_band], np.flatnonzero(in_band))
        ends = chosen.spread(chosen.starts + chosen.lengths - 1)
        last = last[choice.branch]
        is_apart = is_ordered & (last < 0)
        place = np.where(is_ordered, np.where(is_apart, ends, last), choice.branch)
        place -= chosen.spread(chosen.sums(is_apart)) * ~is_apart
        branches, child = chosen.pooled(place), rank_keys(place, len(place))[1]
        # Bins that are empty at this node are shared out evenly between neighbouring bands.
        tops, upper = last[in_band], np.zeros(len(branches.codes), np.int32)
        between = (codes[tops] + codes.take(tops + 1, mode="clip") - 1) // 2
        is_last_band = tops == ends[in_band]
        upper[child[in_band]] = np.where(is_last_band, chosen.spread(last_code)[in_band], between)

        is_pooled = codes > chosen.spread(last_code)
        takes_others = np.bincount(child, is_pooled) > 0
        n_values = np.bincount(child, ~is_ordered)
        has_most = n_values >= _MOST_VALUES_SHARE * branches.spread(chosen.lengths)
        is_free = branches.spread(branches.sums(takes_others) == 0)
        takes_others |= has_most & (n_values > MANY_VALUES) & is_free
        listed = np.flatnonzero((codes == MISSING) | ~(is_ordered | takes_others[child]))
        listed = listed[np.argsort(child[listed], kind="stable")]
        n_codes = np.bincount(child[listed], minlength=len(upper))

        owner = branches.spread(branches.nodes)
        counts = np.zeros((len(owner), self.n_classes), np.int64)
        counts[np.arange(len(owner)), self.classes[:, owner]] = branches.counts
        named = Ragged.of(n_codes, codes[listed].astype(np.int32))
        return Children(self.nodes[owner], counts, upper, named, takes_others)

    def _weighed(self, choice: Choice) -> Ragged:
        """The leading columns of each node, the chosen one first."""
        scores, nats_per_bit = choice.scores, self._nats_per_bit[:, None]
        score = np.round(scores.score / nats_per_bit, 10)
        merit = np.where(scores.valid, score, -np.inf)
        merit.flat[chosen_runs(choice.column, len(self.columns))] = np.inf
        most = np.where(self.nodes < _TOP_NODES, _MOST_WEIGHED, _FEWEST_WEIGHED)
        lengths = np.minimum(scores.valid.sum(axis=1), most)
        ranked = np.argsort(-merit, axis=1, kind="stable")[:, : lengths.max()]
        node, place = np.nonzero(np.arange(ranked.shape[1]) < lengths[:, None])
        column, records = ranked[node, place], np.empty(len(node), WEIGHED)
        records["feature"], records["score"] = self.columns[column], score[node, column]
        records["gain"] = scores.information[node, column] / nats_per_bit[node, 0]
        return Ragged.of(lengths, records)
