"""Growing a tree a level at a time.

For each level the counter filters the rows to the open nodes and counts them, on Spark or in
memory. Everything here runs on the driver and sees only histograms, a batch of nodes at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import InputError
from sparkid3.core.options import GrowOptions
from sparkid3.core.threads import in_threads
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.level import Level, Splits, joined
from sparkid3.core.tree.lookahead import Lookahead
from sparkid3.core.tree.split_finder import SplitFinder, SplitSettings
from sparkid3.core.tree.structure import Branches, FlatTree, Reason
from sparkid3.core.tree.subtraction import LevelCounter

MAX_NODES = 5_000_000
MAX_NODE_CLASSES = 100_000_000  # nodes times classes
SMALL_TABLE = 50  # with fewer rows no split could pay its charge, so the textbook's rule is used
# The lookahead runs at most this often, at nodes with this share of the table and this many rows,
# where no column beats its charge by this many nats.
_LOOKAHEADS, _LOOKAHEAD_SHARE, _LOOKAHEAD_ROWS, _CLEAR_SCORE = 4, 0.1, 40, 3

type LevelReport = Callable[[int, int, float], None]  # depth, open nodes, rows in them


@dataclass(frozen=True, eq=False)
class Grown:
    tree: FlatTree  # unpruned, and predicting nothing yet
    root_gains: dict[str, float]


class Grower:
    """`columns` are the candidate features. `totals` are given if `counter` has only some rows."""

    def __init__(
        self,
        stats: TableStats,
        options: GrowOptions,
        class_weights: np.ndarray,
        columns: Sequence[int],
        totals: np.ndarray | None = None,
    ) -> None:
        self.stats, self.options, self.class_weights = stats, options, class_weights
        self.columns, self.is_whole_table = np.array(columns, np.int64), totals is None
        totals = stats.totals if totals is None else totals
        # Class weights are costs, not evidence, so only textbook mode lets them change the gains.
        self.scale = (class_weights if options.textbook else np.ones(len(totals))) / stats.unit
        self.table_rows = totals @ self.scale
        ordered = np.array([stats.features[column].ordered for column in columns], bool)
        is_small = round(self.table_rows) < SMALL_TABLE and not options.regression
        self.settings = SplitSettings(
            stats, options, self.scale, ordered, options.textbook or is_small
        )
        self.levels = [Level.root(totals)]
        self.level_counter = LevelCounter(stats.unit)
        self.lookaheads = 0 if self.settings.by_textbook else _LOOKAHEADS
        self.root_gains: dict[str, float] = {}

    def grow(self, counter: Counter, report: LevelReport | None = None) -> Grown:
        whole = counter
        root = self._root_finder(counter) if len(self.columns) else None
        while root and len(nodes := self._open_nodes()):
            level, depth = self.levels[-1], len(self.levels) - 1
            counts = level.counts[nodes - level.first]
            if report:
                report(depth, len(nodes), counts.sum() / self.stats.unit)
            if depth:
                counter = counter.at(self._branches(), nodes, int(counts.sum()))
                below = level.record(self._split_level(counter, self._node_batches(nodes, counts)))
            else:
                below = level.record([self._with_lookahead(counter, root)])
            if below is None:
                break
            self.levels.append(below)
            self._check_size(below.first + below.size)
        whole.release()
        return self._result()

    def _open_nodes(self) -> np.ndarray:
        level, options, depth = self.levels[-1], self.options, len(self.levels) - 1
        stops = {
            Reason.PURE: np.count_nonzero(level.counts, axis=1) < 2,
            Reason.MAX_DEPTH: np.full(level.size, depth == options.max_depth),
            # A path of this length already has as many leaves beside it as are allowed.
            Reason.MAX_LEAVES: np.full(level.size, depth + 1 == options.max_leaves),
            Reason.TOO_FEW_ROWS: (options.min_instances_per_node > 1)
            & (level.counts @ self.scale < 2 * options.min_instances_per_node),
        }
        for reason, stopped in reversed(stops.items()):
            level.reason[stopped] = reason
        return level.first + np.flatnonzero(~np.any(list(stops.values()), axis=0))

    def _node_batches(self, nodes: np.ndarray, counts: np.ndarray) -> NodeBatches:
        widths = self.stats.widths[self.columns]
        return NodeBatches.plan(nodes, counts / self.stats.unit, self.columns, widths)

    def _root_finder(self, counter: Counter) -> SplitFinder:
        totals = self.levels[0].counts
        batches = self._node_batches(np.zeros(1, np.int64), totals)
        if self.is_whole_table:
            histogram = self._root_from_stats(batches)
        else:
            rows = counter.at(self._branches(), batches.nodes, int(totals.sum()))
            (histogram,) = rows.count(batches)
        finder = SplitFinder(histogram, batches, 0, totals, self.settings)
        gains = finder.root_gains()
        for i in np.argsort(-gains, kind="stable").tolist():
            self.root_gains[self.stats.features[self.columns[i]].name] = float(gains[i])
        return finder

    def _root_from_stats(self, batches: NodeBatches) -> Histogram:
        cells = [self.stats.counts[column] for column in self.columns]
        slots = [
            c.code.astype(np.int64) + first for first, c in zip(batches.offsets, cells, strict=True)
        ]
        classes, weights = joined(cells, "klass"), joined(cells, "weight")
        return batches.table(0, np.concatenate(slots), classes, weights)

    def _split_level(self, counter: Counter, batches: NodeBatches) -> list[Splits]:
        level = self.levels[-1]

        def split(counted: tuple[int, Histogram]) -> Splits | SplitFinder:
            batch, histogram = counted
            totals = level.counts[batches.nodes[batches.span(batch)] - level.first]
            finder = SplitFinder(histogram, batches, batch, totals, self.settings)
            return finder if len(self._undecided(finder)) else finder.splits()

        found = list(
            in_threads(split, enumerate(self.level_counter.count(counter, level, batches)))
        )
        return [f if isinstance(f, Splits) else self._with_lookahead(counter, f) for f in found]

    def _undecided(self, finder: SplitFinder) -> np.ndarray:
        """The positions of the batch's large nodes at which no column clearly pays."""
        level, least = self.levels[-1], max(_LOOKAHEAD_ROWS, _LOOKAHEAD_SHARE * self.table_rows)
        at = finder.nodes - level.first
        is_large = (level.counts[at] @ self.scale >= least) & ~level.searched[at]
        has_room = len(self.levels) != self.options.max_depth
        is_free = self.options.min_info_gain == 0 and self.lookaheads > 0 and has_room
        return np.flatnonzero(is_large & is_free & (finder.best_scores() < _CLEAR_SCORE))

    def _with_lookahead(self, counter: Counter, finder: SplitFinder) -> Splits:
        level, stats = self.levels[-1], self.stats
        for position in self._undecided(finder)[: self.lookaheads].tolist():
            node, runs = finder.nodes[position : position + 1], finder.columns_at(position)
            self.lookaheads -= 1
            counts = level.counts[node - level.first]
            rows = counter.at(self._branches(), node, int(counts.sum()))
            columns = self.columns, stats.widths[self.columns], self.settings.ordered
            lookahead = Lookahead(rows, runs, *columns, stats.unit, stats.evidence)
            found = lookahead.interaction(finder.best_gain(position))
            if found and finder.allows(position, found):
                finder.force(position, found)
            else:
                level.searched[node - level.first] = True
        return finder.splits()

    def _check_size(self, n_nodes: int) -> None:
        limit = min(MAX_NODES, MAX_NODE_CLASSES // len(self.scale))
        if n_nodes > limit:
            raise InputError(
                f"The tree has passed {limit:,} nodes, which is the limit for {len(self.scale)} "
                "classes. Set a maximum depth or a minimum number of instances per node."
            )

    def _fields(self, *names: str) -> dict:
        return {name: joined(self.levels, name) for name in names}

    def _branches(self) -> Branches:
        fields = self._fields("parent", "feature", "upper", "codes", "takes_others")
        return Branches(self.stats.features, **fields)

    def _result(self) -> Grown:
        tree = FlatTree(
            **vars(self._branches()),
            **self._fields("gain", "charge", "reason", "weighed", "n_weighed"),
            label=self.stats.label,
            counts=joined(self.levels, "counts") / self.stats.unit,
            class_weights=self.class_weights,
            prediction=np.zeros(self.levels[-1].first + self.levels[-1].size, np.int32),
            evidence=self.stats.evidence,
        )
        return Grown(tree, self.root_gains)
