"""What the algorithms ask of an engine, and the engine for rows that are in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from sparkid3.core.data.encoded_rows import EncodedRows
from sparkid3.core.stats.cross_tables import Pairs, pair_counts, pair_tables
from sparkid3.core.stats.joint_counts import GroupSummary, Subset, summarise_rows
from sparkid3.core.threads import THREADS, in_threads
from sparkid3.core.tree.histogram import Histogram, NodeBatches
from sparkid3.core.tree.histogram_builder import HistogramBuilder
from sparkid3.core.tree.predictor import Predictor
from sparkid3.core.tree.structure import Branches

_PAIR_ROWS = 1 << 17


class Counter(Protocol):
    """Counts over some of a table's rows. Columns are positions in the table's features."""

    def where(self, column: int, codes: Sequence[int]) -> Counter:
        """The rows that have one of `codes` in `column`."""

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> Counter:
        """The rows at these nodes, which weigh at most `weight`. `tree` extends any earlier one."""

    def count(self, node_batches: NodeBatches) -> Iterator[Histogram]:
        """A histogram for each batch, in order. The batches hold nodes last given to `at`."""

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        """The groups that each subset's joint values form."""

    def cross_tabulate(self, pairs: Pairs) -> list[np.ndarray]:
        """For each pair, the weight by (first group, second group, class)."""

    def tally(self, tree: Branches) -> np.ndarray:
        """(nodes, classes): the weight of the rows that stop at each node."""

    def release(self) -> None:
        """Drop whatever was cached for one tree's deeper levels. This counter stays usable."""


def parallel_bincount(keys: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    """As `np.bincount`, but faster in threads. It needs scipy, which only the driver must have."""
    from scipy.sparse import csr_array

    amounts = np.ones(len(keys), np.int32) if weights is None else weights
    ends = np.array([0, len(keys)], keys.dtype)
    return csr_array((amounts, keys, ends), (1, size)).toarray()[0]


def rows_with(rows: EncodedRows, column: int, codes: Sequence[int]) -> EncodedRows:
    return rows.where(np.isin(rows.column(column), codes))


def routed(rows: EncodedRows, predictor: Predictor) -> EncodedRows:
    return replace(rows, nodes=predictor.route(rows.codes, rows.nodes, rows.bundles))


def is_at(rows: EncodedRows, nodes: np.ndarray) -> np.ndarray:
    """Which of some routed rows are at `nodes`."""
    assert rows.nodes is not None
    wanted = np.zeros(max(nodes.max(), rows.nodes.max(initial=0)) + 1, bool)
    wanted[nodes] = True
    return wanted[rows.nodes]


def rows_at(rows: EncodedRows, nodes: np.ndarray, unless_share: float = 1) -> EncodedRows:
    """The routed rows that are at `nodes`. If they are this share or more, all rows are kept."""
    keep = is_at(rows, nodes)
    return rows if np.count_nonzero(keep) >= unless_share * len(rows) else rows.where(keep)


def tally_rows(rows: EncodedRows, predictor: Predictor, n_classes: int) -> np.ndarray:
    cells = predictor.route(rows.codes, None, rows.bundles) * np.int64(n_classes) + rows.labels
    weights = np.bincount(cells, rows.weights, len(predictor.splits) * n_classes)
    return weights.astype(np.int64).reshape(-1, n_classes)


@dataclass(frozen=True, eq=False)
class MemoryCounter:
    """A counter over rows that the driver has fetched."""

    rows: EncodedRows
    widths: np.ndarray
    n_classes: int
    nodes: np.ndarray | None = None  # if set, only the rows at these nodes are counted

    def where(self, column: int, codes: Sequence[int]) -> MemoryCounter:
        return replace(self, rows=rows_with(self.rows, column, codes))

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> MemoryCounter:
        predictor, rows = Predictor(tree), self.rows
        bounds = np.linspace(0, len(rows), 1 + min(THREADS, len(rows) // 50_000 + 1)).astype(int)
        reached = in_threads(
            lambda part: predictor.route(
                rows.codes[part], None if rows.nodes is None else rows.nodes[part], rows.bundles
            ),
            (slice(start, stop) for start, stop in pairwise(bounds)),
        )
        rows = replace(rows, nodes=np.concatenate(list(reached)))
        # Dropping rows means copying the rest, which pays only once half of them can go.
        if rows.weights is not None or weight < len(rows) / 2:
            rows = rows_at(rows, nodes, unless_share=0.5)
        return replace(self, rows=rows, nodes=nodes)

    def count(self, node_batches: NodeBatches) -> Iterator[Histogram]:
        builder = HistogramBuilder(self.rows, node_batches, in_threads, parallel_bincount)
        batches = range(node_batches.n_batches)
        if len(batches) > THREADS:
            return in_threads(builder.count, batches)
        return (builder.count(batch, in_threads) for batch in batches)

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        rows = self.rows if self.nodes is None else rows_at(self.rows, self.nodes)
        share = -(-len(subsets) // THREADS)
        parts = in_threads(
            lambda part: summarise_rows(rows, self.widths, self.n_classes, part),
            (subsets[start : start + share] for start in range(0, len(subsets), share or 1)),
        )
        return [summary for part in parts for summary in part]

    def cross_tabulate(self, pairs: Pairs) -> list[np.ndarray]:
        rows = self.rows if self.nodes is None else rows_at(self.rows, self.nodes)
        parts = (
            rows.take(np.arange(s, min(s + _PAIR_ROWS, len(rows))))
            for s in range(0, len(rows), _PAIR_ROWS)
        )
        counts = in_threads(lambda part: pair_counts(part, pairs, self.n_classes), parts)
        return pair_tables(np.asarray(sum(counts)), pairs)

    def tally(self, tree: Branches) -> np.ndarray:
        return tally_rows(self.rows, Predictor(tree), self.n_classes)

    def release(self) -> None:
        """Nothing is cached."""
