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
from sparkid3.core.counter import Pairs, pair_tables
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import changed_input
from sparkid3.core.stats.joint_counts import GroupSummary, Subset
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.structure import Branches
from sparkid3.spark.sql.encoding import with_places
from sparkid3.spark.sql.literals import array_sql

_SUBSETS_PER_QUERY = 200
_PACKED_CELLS = 1 << 16  # columns share a key while all nodes together have this few cells for it


@dataclass(frozen=True, eq=False)
class SqlCounter:
    frame: DataFrame  # a `coded_frame`
    stats: TableStats
    max_cells: int
    place: tuple[Branches, np.ndarray] | None = None

    def where(self, column: int, codes: Sequence[int]) -> SqlCounter:
        return replace(self, frame=self.frame.filter(F.col(f"k{column}").isin(list(codes))))

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> SqlCounter:
        return replace(self, place=(tree, nodes))

    @property
    def _rows(self) -> DataFrame:
        return with_places(self.frame, *self.place) if self.place else self.frame

    def _sum(self, rows: DataFrame, keys: Sequence[str]) -> tuple[np.ndarray, ...]:
        """Each (key, class) that occurs, and its weight. A row counts once for each key."""
        n_classes = len(self.stats.totals)
        cells = rows.selectExpr(f"explode(array({', '.join(keys)})) as key", "y", "w")
        cell = F.expr(f"if(y < {n_classes}, key * {n_classes} + y, -1)")
        found = cells.groupBy(cell).sum("w").toArrow()
        cells, weights = (column.to_numpy() for column in found.columns)
        if np.any(np.less(cells, 0)):
            raise changed_input()
        return *np.divmod(cells, n_classes), weights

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
        sizes = batches.widths + 1  # leaves room for a value that the first pass did not see
        room = np.log(_PACKED_CELLS / len(nodes) / len(self.stats.totals))
        packs = np.split(np.arange(len(sizes)), budgeted_starts(np.log(sizes), room)[1:-1])
        span, keys = int(max(sizes[pack].prod() for pack in packs)), []
        for number, pack in enumerate(packs):
            steps = np.cumprod(sizes[pack]) // sizes[pack]
            codes = (
                f"k{c} * {step}L" for c, step in zip(batches.columns[pack], steps, strict=True)
            )
            keys.append(f"(place * {len(packs)} + {number}) * {span} + {' + '.join(codes)}")
        key, klass, weight = self._sum(with_places(self.frame, self.place[0], nodes), keys)
        place, key = np.divmod(key, len(packs) * span)
        parts, offsets = [], batches.offsets
        for number, pack in enumerate(packs):
            own = np.flatnonzero(key // span == number)
            rest = key[own] % span
            for column in pack:
                rest, code = np.divmod(rest, sizes[column])
                if np.any(code == batches.widths[column]):
                    raise changed_input()
                parts.append((place[own], offsets[column] + code, klass[own], weight[own]))
        return [np.concatenate(field) for field in zip(*parts, strict=True)]

    def cross_tabulate(self, pairs: Pairs) -> list[np.ndarray]:
        names = {each: f"g{i}" for i, each in enumerate(dict.fromkeys(g for p in pairs for g in p))}
        groups = (
            f"get({array_sql(g.group_of_code)}, k{g.column}) as {n}" for g, n in names.items()
        )
        keys, start = [], 0
        for first, second in pairs:
            keys.append(f"{start} + {names[first]} * {second.size} + {names[second]}")
            start += first.size * second.size
        counts = np.zeros((start, len(self.stats.totals)), np.int64)
        key, klass, weight = self._sum(self._rows.selectExpr(*groups, "y", "w"), keys)
        counts[key, klass] = weight
        return pair_tables(counts, pairs)

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        rows = self._rows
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
        rows = with_places(self.frame, tree, np.arange(tree.n_nodes))
        node, klass, weight = self._sum(rows, ["place"])
        counts[node, klass] = weight
        return counts

    def release(self) -> None:
        """Nothing is cached for a single tree."""
