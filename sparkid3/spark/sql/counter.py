"""The sql engine's counter: each branch is a filter, counted with `groupBy`.

No Python runs on the executors, and no row reaches the driver.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import Feature
from sparkid3.core.errors import changed_input
from sparkid3.core.stats.joint_counts import GroupSummary, Subset
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.structure import Branches
from sparkid3.spark.conditions import conditions_column

_BRANCHES_PER_QUERY = 100
_SUBSETS_PER_QUERY = 200


def coded_frame(stored: DataFrame, stats: TableStats, candidates: Sequence[str]) -> DataFrame:
    """The usable rows, with feature i in stored form as f{i} and as a grouping key k{i}.

    A key is text: a string itself, or else the code of the bin or the value's position.
    """
    position = {name: i for i, name in enumerate(candidates)}
    columns = []
    for i, feature in enumerate(stats.features):
        column = f"c{position[feature.name]}"
        key = column if feature.kind == "string" else f"string({_code_sql(feature, column)})"
        columns += [f"{column} as f{i}", f"{key} as k{i}"]
    return stored.where("y is not null and w > 0").selectExpr(*columns, "y", "w", "token")


def _code_sql(feature: Feature, column: str) -> str:
    sql_type = "double" if feature.values.dtype.kind == "f" else "long"
    values = ",".join(map(repr, feature.values[:-1].tolist()))
    edges = f"cast(split('{values}', ',') as array<{sql_type}>)"
    below = f"size(filter({edges}, edge -> edge < {column}))" if values else "0"
    return f"if({column} is null, null, {below} + 1)"


@dataclass(frozen=True, eq=False)
class SqlCounter:
    frame: DataFrame  # a `coded_frame`
    stats: TableStats
    max_cells: int
    place: tuple[Branches, np.ndarray] | None = None

    def where(self, column: int, codes: Sequence[int]) -> SqlCounter:
        condition = Condition(self.stats.features[column], missing=False, codes=tuple(codes))
        return replace(self, frame=self.frame.filter(self._column([condition])))

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> SqlCounter:
        return replace(self, place=(tree, nodes))

    def _column(self, conditions: Sequence[Condition]) -> Column:
        index = {feature.name: i for i, feature in enumerate(self.stats.features)}
        return conditions_column(conditions, lambda feature: F.col(f"f{index[feature.name]}"))

    def _branches(self, tree: Branches, nodes: np.ndarray) -> Iterator[DataFrame]:
        """The rows of these disjoint branches, a few per query, with `place` in `nodes`."""
        for start in range(0, len(nodes), _BRANCHES_PER_QUERY):
            filters = [self._column(tree.path(n)) for n in nodes[start:][:_BRANCHES_PER_QUERY]]
            place = F.when(filters[0], start)
            for offset, branch in enumerate(filters[1:], start=1):
                place = place.when(branch, start + offset)
            # Exploding drops the rows of no branch without the conditions being run twice.
            yield self.frame.select("*", F.explode(F.array_compact(F.array(place))).alias("place"))

    def count(self, node_batches: NodeBatches) -> Iterator[Histogram]:
        assert self.place
        keys = ", ".join(f"k{column}" for column in node_batches.columns)
        class_slots = node_batches.class_slots()
        for batch_range in node_batches.passes(
            self.max_cells // 8
        ):  # a fetched row is larger than a cell
            first, end = (
                node_batches.starts[batch_range.start],
                node_batches.starts[batch_range.stop],
            )
            queries = (
                rows.selectExpr("place", f"posexplode(array({keys})) as (column, key)", "y", "w")
                .groupBy("place", "column", "key", "y")
                .agg(F.sum("w").alias("weight"))
                for rows in self._branches(self.place[0], node_batches.nodes[first:end])
            )
            cells = pa.concat_tables(
                [query.toArrow() for query in queries], promote_options="default"
            )
            if not len(cells):
                raise changed_input()
            place, column = cells["place"].to_numpy() + first, cells["column"].to_numpy()
            slot = node_batches.offsets[column] + self._codes(
                cells["key"], node_batches.columns[column]
            )
            klass, weight = class_slots[place, self._classes(cells)], cells["weight"].to_numpy()
            for batch in batch_range:
                span = node_batches.span(batch)
                own = (place >= span.start) & (place < span.stop)
                slots = (place[own] - span.start) * node_batches.widths.sum() + slot[own]
                yield node_batches.table(batch, slots, klass[own], weight[own])

    def _codes(self, keys: pa.ChunkedArray, features: np.ndarray) -> np.ndarray:
        codes, keys = np.zeros(len(features), np.int64), keys.cast(pa.string()).combine_chunks()
        order = np.argsort(features, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(features[order])) + 1):
            feature, own = self.stats.features[features[rows[0]]], keys.take(rows)
            if feature.kind == "string":
                found = pc.add(pc.index_in(own, pa.array(feature.values, pa.string())), 1)
                if found.null_count > own.null_count:
                    raise changed_input()
                own = found
            codes[rows] = own.cast(pa.int64()).fill_null(0).to_numpy()
        return codes

    def _classes(self, cells: pa.Table) -> np.ndarray:
        found = pc.index_in(cells["y"], pa.array(self.stats.label.values))
        if found.null_count:
            raise changed_input()
        return found.to_numpy()

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        rows = reduce(DataFrame.union, self._branches(*self.place)) if self.place else self.frame
        summaries = []
        for start in range(0, len(subsets), _SUBSETS_PER_QUERY):
            part = subsets[start : start + _SUBSETS_PER_QUERY]
            keys = ", ".join(f"array({''.join(f'k{c}, ' for c in subset)}'')" for subset in part)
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
        reached = np.zeros((tree.n_nodes, len(self.stats.totals)), np.int64)
        for first, end in zip(tree.level_starts, tree.level_starts[1:], strict=False):
            for rows in self._branches(tree, np.arange(first, end)):
                cells = rows.groupBy("place", "y").agg(F.sum("w").alias("weight")).toArrow()
                if len(cells):
                    at = cells["place"].to_numpy() + first, self._classes(cells)
                    reached[at] = cells["weight"].to_numpy()
        stopped = reached.copy()
        np.subtract.at(stopped, tree.parent[1:], reached[1:])
        return stopped
