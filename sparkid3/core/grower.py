"""Growing a tree a level at a time.

For each level the counter filters the rows to the open nodes and counts them, on Spark or in
memory. Everything here runs on the driver and sees only count tables, a tile at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sparkid3.core.choosing import Context, beats_guard
from sparkid3.core.counter import Counter, in_threads
from sparkid3.core.counts import CountTable, Tiling
from sparkid3.core.errors import InputError
from sparkid3.core.information import LN2
from sparkid3.core.levels import Level
from sparkid3.core.lookahead import candidate_pairs, interacting_pair
from sparkid3.core.options import GrowOptions
from sparkid3.core.screening import MANY_VALUES
from sparkid3.core.splitting import Splits, TileSplitter
from sparkid3.core.survey import Survey
from sparkid3.core.tree import Branches, FlatTree, Ragged, Reason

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
        survey: Survey,
        options: GrowOptions,
        class_weights: np.ndarray,
        columns: Sequence[int],
        totals: np.ndarray | None = None,
    ) -> None:
        self.survey, self.options, self.class_weights = survey, options, class_weights
        self.columns, self.is_whole_table = np.array(columns, np.int64), totals is None
        totals = survey.totals if totals is None else totals
        # Class weights are costs, not evidence: only textbook mode, with no tests, counts them.
        self.scale = (class_weights if options.textbook else np.ones(len(totals))) / survey.unit
        ordered = np.array([survey.features[column].ordered for column in columns], bool)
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
                report(depth, len(nodes), counts.sum() / self.survey.unit)
            if depth:
                counter = counter.at(self._branches(), nodes, int(counts.sum()))
                tiling = self._tiling(nodes, counts)
                tiles = self._split_level(counter, self._splitters(tiling, counter.count(tiling)))
            else:
                tiles = self._split_level(counter, [lambda: root])
            below = level.record(tiles)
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

    def _tiling(self, nodes: np.ndarray, counts: np.ndarray) -> Tiling:
        widths = self.survey.widths[self.columns]
        return Tiling.plan(nodes, counts / self.survey.unit, self.columns, widths)

    def _splitters(
        self, tiling: Tiling, tables: Iterable[CountTable]
    ) -> Iterable[Callable[[], TileSplitter]]:
        level = self.levels[-1]
        for tile, table in enumerate(tables):
            totals = level.counts[tiling.nodes[tiling.span(tile)] - level.first]
            yield partial(TileSplitter, table, tiling, tile, totals, self.scale, self.context)

    def _screened_root(self, counter: Counter) -> TileSplitter | None:
        """Score the root, without the many-valued columns that have too few rows to redeem."""
        root = self._scored_root(counter)
        if root and not self.options.textbook:
            n_values, context = root.n_values[0], self.context
            suspect = ~context.ordered & (n_values > MANY_VALUES) & ~beats_guard(root.scores)[0]
            kept = ~suspect | (n_values * _ROWS_PER_VALUE <= context.table_rows)
            for column, values in zip(self.columns[~kept], n_values[~kept], strict=True):
                name = self.survey.features[column].name
                self.set_aside[name] = f"{values:,} values that tell no more than chance"
            self.context = replace(context, ordered=context.ordered[kept], suspect=suspect[kept])
            self.columns = self.columns[kept]
            root = root if kept.all() else self._scored_root(counter)
        if root:
            gains = root.scores.information[0] / root.scorer.rows[0] / LN2
            for i in np.argsort(-gains, kind="stable"):
                self.root_gains[self.survey.features[self.columns[i]].name] = float(gains[i])
        return root

    def _scored_root(self, counter: Counter) -> TileSplitter | None:
        if not len(self.columns):
            return None
        totals = self.levels[0].counts
        tiling = self._tiling(np.zeros(1, np.int64), totals)
        if self.is_whole_table:
            table = self._surveyed_root(tiling)
        else:
            (table,) = counter.at(self._branches(), tiling.nodes, int(totals.sum())).count(tiling)
        return TileSplitter(table, tiling, 0, totals, self.scale, self.context)

    def _surveyed_root(self, tiling: Tiling) -> CountTable:
        cells = [self.survey.counts[column] for column in self.columns]
        slots = [
            c.code.astype(np.int64) + first for first, c in zip(tiling.offsets, cells, strict=True)
        ]
        classes = np.concatenate([cell.klass for cell in cells])
        weights = np.concatenate([cell.weight for cell in cells])
        return tiling.table(0, np.concatenate(slots), classes, weights)

    def _split_level(
        self, counter: Counter, splitters: Iterable[Callable[[], TileSplitter]]
    ) -> list[Splits]:
        level = self.levels[-1]
        least = max(_LOOKAHEAD_ROWS, _LOOKAHEAD_SHARE * self.context.table_rows)
        is_large = (
            (level.counts @ self.scale >= least) & ~level.searched & (level.partners[:, 0] < 0)
        )

        def split(make: Callable[[], TileSplitter]) -> tuple[Splits, TileSplitter | None]:
            splitter = make()
            at = splitter.nodes - level.first
            splits = splitter.split(level.partners[at])
            return splits, splitter if np.any(splits.stuck & is_large[at]) else None

        tiles = []
        for splits, splitter in list(in_threads(split, splitters)):
            if splitter and self.lookaheads:
                at = splitter.nodes - level.first
                for i in np.flatnonzero(splits.stuck & is_large[at]):
                    self._look_ahead(counter, int(splitter.nodes[i]), splitter.n_values[i])
                splits = splitter.split(level.partners[at])
            tiles.append(splits)
        return tiles

    def _look_ahead(self, counter: Counter, node: int, n_values: np.ndarray) -> None:
        level = self.levels[-1]
        totals = level.counts[node - level.first]
        pairs = candidate_pairs(n_values, totals @ self.scale)
        if not pairs or not self.lookaheads:
            return
        self.lookaheads -= 1
        rows = counter.at(self._branches(), np.array([node]), int(totals.sum()))
        features = [(int(self.columns[a]), int(self.columns[b])) for a, b in pairs]
        found = interacting_pair(rows, features, totals, self.survey.unit)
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
        arrays = (self._joined(name) for name in ("parent", "feature", "cut"))
        return Branches(self.survey.features, *arrays, codes)  # type: ignore[call-arg,arg-type]

    def _result(self) -> Grown:
        tree = FlatTree(
            **vars(self._branches()),
            label=self.survey.label,
            counts=self._joined("counts") / self.survey.unit,
            class_weights=self.class_weights,
            prediction=np.zeros(0, np.int32),
            gain=self._joined("gain"),
            reason=self._joined("reason"),
            weighed=Ragged.join([level.weighed for level in self.levels]),
            n_weighed=self._joined("n_weighed"),
        )
        return Grown(tree, self._joined("strong"), self.root_gains, self.set_aside)
