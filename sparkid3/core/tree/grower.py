"""Growing a tree a level at a time.

For each level the counter filters the rows to the open nodes and counts them, on Spark or in
memory. Everything here runs on the driver and sees only histograms, a batch of nodes at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.counter import Counter, in_threads
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.errors import InputError
from sparkid3.core.options import GrowOptions
from sparkid3.core.stats.entropy import LN2
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.level import Level
from sparkid3.core.tree.lookahead import candidate_pairs, interacting_pair
from sparkid3.core.tree.split_finder import SplitFinder, Splits
from sparkid3.core.tree.split_rule import Context, beats_guard
from sparkid3.core.tree.structure import Branches, FlatTree, Reason, upper_codes

MAX_NODES = 5_000_000
MAX_NODE_CLASSES = 100_000_000  # nodes times classes
_ROWS_PER_VALUE = 100  # with fewer, a many-valued column that fails at the root is dropped
_LOOKAHEADS, _LOOKAHEAD_SHARE, _LOOKAHEAD_ROWS = 4, 0.1, 100

type LevelReport = Callable[[int, int, float], None]  # depth, open nodes, rows in them


@dataclass(frozen=True, eq=False)
class Grown:
    tree: FlatTree  # unpruned, and predicting nothing yet
    strong: np.ndarray  # by node: its split is highly significant
    root_gains: dict[str, float]
    set_aside: dict[str, str]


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
        # Class weights are costs, not evidence: only textbook mode, with no tests, counts them.
        self.scale = (class_weights if options.textbook else np.ones(len(totals))) / stats.unit
        ordered = np.array([stats.features[column].ordered for column in columns], bool)
        self.context = Context(options, ordered, np.zeros_like(ordered), totals @ self.scale)
        no_codes = Ragged.of(np.zeros(1, np.int64), np.zeros(0, np.int32))
        self.levels = [Level(0, np.array([-1]), totals[None, :], no_codes)]
        self.lookaheads = 0 if options.textbook else _LOOKAHEADS
        self.root_gains: dict[str, float] = {}
        self.set_aside: dict[str, str] = {}

    def grow(self, counter: Counter, report: LevelReport | None = None) -> Grown:
        root = self._screened_root(counter)
        while root and len(nodes := self._open_nodes()):
            level, depth = self.levels[-1], len(self.levels) - 1
            counts = level.counts[nodes - level.first]
            if report:
                report(depth, len(nodes), counts.sum() / self.stats.unit)
            if depth:
                counter = counter.at(self._branches(), nodes, int(counts.sum()))
                node_batches = self._node_batches(nodes, counts)
                batch_range = self._split_level(
                    counter, self._finders(node_batches, counter.count(node_batches))
                )
            else:
                batch_range = self._split_level(counter, [lambda: root])
            below = level.record(batch_range)
            if not len(below.parent):
                break
            self.levels.append(below)
            self._check_size(below.first + len(below.parent))
        return self._result()

    def _open_nodes(self) -> np.ndarray:
        level, options = self.levels[-1], self.options
        stops = {
            Reason.PURE: np.count_nonzero(level.counts, axis=1) < 2,
            Reason.MAX_DEPTH: np.full(len(level.parent), len(self.levels) - 1 == options.max_depth),
            Reason.TOO_FEW_ROWS: (options.min_instances_per_node > 1)
            & (level.counts @ self.scale < 2 * options.min_instances_per_node),
        }
        for reason, stopped in reversed(stops.items()):
            level.reason[stopped] = reason
        return level.first + np.flatnonzero(~np.any(list(stops.values()), axis=0))

    def _node_batches(self, nodes: np.ndarray, counts: np.ndarray) -> NodeBatches:
        widths = self.stats.widths[self.columns]
        return NodeBatches.plan(nodes, counts / self.stats.unit, self.columns, widths)

    def _finders(
        self, node_batches: NodeBatches, tables: Iterable[Histogram]
    ) -> Iterable[Callable[[], SplitFinder]]:
        level = self.levels[-1]
        for batch, table in enumerate(tables):
            totals = level.counts[node_batches.nodes[node_batches.span(batch)] - level.first]
            yield partial(SplitFinder, table, node_batches, batch, totals, self.scale, self.context)

    def _screened_root(self, counter: Counter) -> SplitFinder | None:
        """Score the root, without the many-valued columns that have too few rows to redeem."""
        root = self._scored_root(counter)
        if root and not self.options.textbook:
            n_values, context = root.n_values[0], self.context
            suspect = ~context.ordered & (n_values > MANY_VALUES) & ~beats_guard(root.scores)[0]
            kept = ~suspect | (n_values * _ROWS_PER_VALUE <= context.table_rows)
            for column, values in zip(self.columns[~kept], n_values[~kept], strict=True):
                name = self.stats.features[column].name
                self.set_aside[name] = f"{values:,} values that tell no more than chance"
            self.context = replace(context, ordered=context.ordered[kept], suspect=suspect[kept])
            self.columns = self.columns[kept]
            root = root if kept.all() else self._scored_root(counter)
        if root:
            gains = root.scores.information[0] / root.criterion.rows[0] / LN2
            for i in np.argsort(-gains, kind="stable"):
                self.root_gains[self.stats.features[self.columns[i]].name] = float(gains[i])
        return root

    def _scored_root(self, counter: Counter) -> SplitFinder | None:
        if not len(self.columns):
            return None
        totals = self.levels[0].counts
        node_batches = self._node_batches(np.zeros(1, np.int64), totals)
        if self.is_whole_table:
            table = self._root_from_stats(node_batches)
        else:
            (table,) = counter.at(self._branches(), node_batches.nodes, int(totals.sum())).count(
                node_batches
            )
        return SplitFinder(table, node_batches, 0, totals, self.scale, self.context)

    def _root_from_stats(self, node_batches: NodeBatches) -> Histogram:
        cells = [self.stats.counts[column] for column in self.columns]
        slots = [
            c.code.astype(np.int64) + first
            for first, c in zip(node_batches.offsets, cells, strict=True)
        ]
        classes = np.concatenate([cell.klass for cell in cells])
        weights = np.concatenate([cell.weight for cell in cells])
        return node_batches.table(0, np.concatenate(slots), classes, weights)

    def _split_level(
        self, counter: Counter, finders: Iterable[Callable[[], SplitFinder]]
    ) -> list[Splits]:
        level = self.levels[-1]
        least = max(_LOOKAHEAD_ROWS, _LOOKAHEAD_SHARE * self.context.table_rows)
        is_large = (
            (level.counts @ self.scale >= least) & ~level.searched & (level.partners[:, 0] < 0)
        )

        def split(make: Callable[[], SplitFinder]) -> tuple[Splits, SplitFinder | None]:
            finder = make()
            at = finder.nodes - level.first
            splits = finder.split(level.partners[at])
            return splits, finder if np.any(splits.none_significant & is_large[at]) else None

        batch_range = []
        for splits, finder in list(in_threads(split, finders)):
            if finder and self.lookaheads:
                at = finder.nodes - level.first
                for i in np.flatnonzero(splits.none_significant & is_large[at]):
                    self._look_ahead(counter, int(finder.nodes[i]), finder.n_values[i])
                splits = finder.split(level.partners[at])
            batch_range.append(splits)
        return batch_range

    def _look_ahead(self, counter: Counter, node: int, n_values: np.ndarray) -> None:
        level = self.levels[-1]
        totals = level.counts[node - level.first]
        pairs = candidate_pairs(n_values, totals @ self.scale)
        if not pairs or not self.lookaheads:
            return
        self.lookaheads -= 1
        rows = counter.at(self._branches(), np.array([node]), int(totals.sum()))
        features = [(int(self.columns[a]), int(self.columns[b])) for a, b in pairs]
        found = interacting_pair(rows, features, totals, self.stats.unit)
        if found is None:
            level.searched[node - level.first] = True
        else:
            level.partners[node - level.first] = pairs[found]

    def _check_size(self, n_nodes: int) -> None:
        limit = min(MAX_NODES, MAX_NODE_CLASSES // len(self.scale))
        if n_nodes > limit:
            raise InputError(
                f"The tree has passed {limit:,} nodes, which is the limit for {len(self.scale)} "
                "classes. Set a maximum depth or a minimum number of instances per node."
            )

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(level, name) for level in self.levels])

    def _branches(self) -> Branches:
        codes = Ragged.join([level.codes for level in self.levels])
        parent, feature, cut = (self._joined(name) for name in ("parent", "feature", "cut"))
        upper = upper_codes(self.stats.features, parent, feature, cut)
        return Branches(self.stats.features, parent, feature, upper, codes, upper < 0)

    def _result(self) -> Grown:
        tree = FlatTree(
            **vars(self._branches()),
            label=self.stats.label,
            counts=self._joined("counts") / self.stats.unit,
            class_weights=self.class_weights,
            prediction=np.zeros(0, np.int32),
            gain=self._joined("gain"),
            charge=np.zeros(len(self._joined("gain"))),
            reason=self._joined("reason"),
            weighed=Ragged.join([level.weighed for level in self.levels]),
            n_weighed=self._joined("n_weighed"),
        )
        return Grown(tree, self._joined("strong"), self.root_gains, self.set_aside)
