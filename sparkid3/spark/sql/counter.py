"""The sql engine's counter: one `groupBy` for each level, over cached codes.

No Python runs on the executors, and no row reaches the driver.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.arrays import budgeted_starts
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import changed_input
from sparkid3.core.stats.cross_tables import Pairs, pair_tables
from sparkid3.core.stats.joint_counts import GroupSummary, Subset
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.structure import Branches
from sparkid3.spark.sql.encoding import WEIGHT_SQL, Layout, field_sql
from sparkid3.spark.sql.literals import array_sql
from sparkid3.spark.sql.places import with_places

_SUBSETS_PER_QUERY = 200
# Columns share a key while all nodes together have few cells for it, and many rows for each cell.
_PACKED_CELLS, _ROWS_PER_CELL = 1 << 16, 16


@dataclass(frozen=True, eq=False)
class SqlCounter:
    frame: DataFrame  # as `coded_frame` makes it
    layout: Layout
    stats: TableStats
    max_cells: int
    place: tuple[Branches, np.ndarray] | None = None

    def where(self, column: int, codes: Sequence[int]) -> SqlCounter:
        code = F.expr(self.layout.code_sql(column))
        return replace(self, frame=self.frame.filter(code.isin(list(codes))))

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> SqlCounter:
        return replace(self, place=(tree, nodes))

    @property
    def _rows(self) -> DataFrame:
        return with_places(self.frame, self.layout, *self.place) if self.place else self.frame

    def _sum(self, rows: DataFrame, key: str) -> tuple[np.ndarray, ...]:
        """Each (key, class) that occurs, and its weight."""
        n_classes, klass = len(self.stats.totals), self.layout.class_sql
        cell = F.expr(f"({key}) * {n_classes + 1}L + {klass}")
        found = rows.groupBy(cell).agg(F.expr(f"sum({WEIGHT_SQL})")).toArrow()
        cells, weights = (column.to_numpy() for column in found.columns)
        keys, classes = np.divmod(cells, n_classes + 1)
        if np.any(classes == n_classes):
            raise changed_input()
        return keys, classes, weights

    def count(self, batches: NodeBatches) -> Iterator[Histogram]:
        assert self.place
        class_slots = batches.class_slots()
        for run in batches.passes(self.max_cells // 4):  # a fetched row is larger than a cell
            first, end = batches.starts[run.start], batches.starts[run.stop]
            place, slot, klass, weight = self._count_nodes(batches, batches.nodes[first:end])
            place += first
            for batch in run:
                span = batches.span(batch)
                own = (place >= span.start) & (place < span.stop)
                slots = (place[own] - span.start) * batches.widths.sum() + slot[own]
                yield batches.table(batch, slots, class_slots[place[own], klass[own]], weight[own])

    def _count_nodes(self, batches: NodeBatches, nodes: np.ndarray) -> list[np.ndarray]:
        """Each cell's node position, slot, class and weight. A cell may come in several parts.

        Spark's cost is by the row, so neighbouring columns are counted together in one key, and
        taken apart here.
        """
        assert self.place
        layout, columns, packs = self.layout, batches.columns, self._packs(batches, len(nodes))
        firsts, lasts = (columns[[pack[end] for pack in packs]] for end in (0, -1))
        span = 1 << int(max(layout.bits[columns[pack]].sum() for pack in packs))
        addresses = f"posexplode({array_sql(layout.address(firsts, lasts))}) as (pack, address)"
        rows = with_places(self.frame, layout, self.place[0], nodes).selectExpr("*", addresses)
        key_sql = f"(place * {len(packs)} + pack) * {span} + {field_sql('address')}"
        key, klass, weight = self._sum(rows, key_sql)
        place, key = np.divmod(key, len(packs) * span)
        order = np.argsort(key)
        by_pack = np.split(order, np.searchsorted(key[order], span * np.arange(1, len(packs))))
        parts, offsets = [], batches.offsets
        for pack, own in zip(packs, by_pack, strict=True):
            rest = key[own] % span
            for i in pack:
                rest, code = np.divmod(rest, 1 << layout.bits[columns[i]])
                if np.any(code == batches.widths[i]):
                    raise changed_input()
                parts.append((place[own], offsets[i] + code, klass[own], weight[own]))
        return [np.concatenate(field) for field in zip(*parts, strict=True)]

    def _packs(self, batches: NodeBatches, n_nodes: int) -> list[np.ndarray]:
        """Runs of the batches' columns that lie side by side in a word, and can share a key."""
        cells = min(_PACKED_CELLS, self.stats.rows_used / _ROWS_PER_CELL)
        room = np.log(cells / n_nodes / len(self.stats.totals))
        columns, costs = batches.columns, np.log(np.maximum(batches.widths, 2))
        apart = (np.diff(columns) != 1) | (np.diff(self.layout.word[columns]) != 0)
        runs = np.split(np.arange(len(columns)), np.flatnonzero(apart) + 1)
        return [
            pack for run in runs for pack in np.split(run, budgeted_starts(costs[run], room)[1:-1])
        ]

    def cross_tabulate(self, pairs: Pairs) -> list[np.ndarray]:
        names = {each: f"g{i}" for i, each in enumerate(dict.fromkeys(g for p in pairs for g in p))}
        groups = (
            f"get({array_sql(g.group_of_code)}, {self.layout.code_sql(g.column)}) as {name}"
            for g, name in names.items()
        )
        keys, start = [], 0
        for first, second in pairs:
            keys.append(f"{start} + {names[first]} * {second.size} + {names[second]}")
            start += first.size * second.size
        rows = self._rows.selectExpr(*groups, "words")
        rows = rows.selectExpr(f"explode(array({', '.join(keys)})) as key", "words")
        counts = np.zeros((start, len(self.stats.totals)), np.int64)
        key, klass, weight = self._sum(rows, "key")
        counts[key, klass] = weight
        return pair_tables(counts, pairs)

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        codes = (f"{self.layout.code_sql(c)} as k{c}" for c in set().union(*subsets))
        rows = self._rows.selectExpr(*codes, f"{self.layout.class_sql} as y", f"{WEIGHT_SQL} as w")
        summaries = []
        for start in range(0, len(subsets), _SUBSETS_PER_QUERY):
            part = subsets[start : start + _SUBSETS_PER_QUERY]
            keys = ", ".join(f"array({''.join(f'k{c}, ' for c in subset)}-1)" for subset in part)
            groups = (
                rows.selectExpr(f"posexplode(array({keys})) as (subset, key)", "y", "w")
                .groupBy("subset", "key", "y")
                .agg(F.sum("w").alias("weight"))
                .groupBy("subset", "key")
                .agg(F.sum("weight").alias("size"), F.collect_list("weight").alias("cells"))
            )
            # Position 0 is a group's size, 1 its largest cell, and 2 each of its cells.
            counts = "posexplode(concat(array(size, array_max(cells)), cells)) as (kind, weight)"
            kinds = groups.selectExpr("subset", counts).withColumn("kind", F.expr("least(kind, 2)"))
            table = kinds.groupBy("subset", "kind", "weight").count().toArrow()
            table = table.sort_by([(name, "ascending") for name in table.column_names])
            subset, kind, weight, times = (column.to_numpy() for column in table.columns)
            bounds = np.searchsorted(subset * 3 + kind, np.arange(3 * len(part) + 1))[1:-1]
            found = list(zip(np.split(weight, bounds), np.split(times, bounds), strict=True))
            summaries += [
                GroupSummary(sizes, cells, int(largest[0] @ largest[1]))
                for sizes, largest, cells in zip(found[::3], found[1::3], found[2::3], strict=True)
            ]
        return summaries

    def tally(self, tree: Branches) -> np.ndarray:
        counts = np.zeros((tree.n_nodes, len(self.stats.totals)), np.int64)
        rows = with_places(self.frame, self.layout, tree, np.arange(tree.n_nodes))
        node, klass, weight = self._sum(rows, "place")
        counts[node, klass] = weight
        return counts

    def release(self) -> None:
        """Nothing is cached for a single tree."""
