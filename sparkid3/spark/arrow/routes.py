"""A DataFrame's rows as blocks inside our tasks, by the direct or the general route."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.spark.arrow.blocks import block_rows, in_blocks, stored_array
from sparkid3.spark.arrow.packing import Packing
from sparkid3.spark.arrow.source import ArrowSource, SourceMismatch, source_of
from sparkid3.spark.arrow.staging import block_of
from sparkid3.spark.column_types import kind_of
from sparkid3.spark.columns import by_position, stored_columns
from sparkid3.spark.tasks import Batches, messages

type Blocks = Iterator[pa.Table]


@dataclass(frozen=True)
class BlockSource:
    """`blocks(batches, wanted)` turns a partition of `frame` into blocks of the wanted columns.

    Columns are named by position in the list that the source was made for.
    """

    frame: DataFrame
    blocks: Callable[[Batches, Sequence[int]], Blocks]
    cheap: bool  # reading again costs less than caching what was read
    one_task: bool = False


def on_best_route[Result](
    frame: DataFrame, specs: Sequence[ColumnSpec], tasks: int, run: Callable[[BlockSource], Result]
) -> Result:
    """`run` on the direct route if there is one and it holds, and otherwise on the general one."""
    if source := direct_source(frame, specs):
        with suppress(SourceMismatch):
            return run(direct_blocks(source, specs))
    return run(general_blocks(frame, specs, tasks))


def direct_source(frame: DataFrame, specs: Sequence[ColumnSpec]) -> ArrowSource | None:
    own = {field.name: kind_of(field.dataType) for field in frame.schema}
    # Any other cast, such as from a date to an instant, follows Spark's rules.
    plain = all(
        s.kind == own.get(s.name) or (s.kind == "double" and own.get(s.name) in NUMBER_KINDS)
        for s in specs
    )
    return source_of(frame) if plain else None


def direct_blocks(source: ArrowSource, specs: Sequence[ColumnSpec]) -> BlockSource:
    read = source.read

    def blocks(batches: Batches, wanted: Sequence[int]) -> Blocks:
        tables = read(batches, list(dict.fromkeys(specs[i].name for i in wanted)))
        for table in in_blocks(tables, block_rows(len(wanted))):
            yield _block([stored_array(table[specs[i].name], specs[i].kind) for i in wanted])

    return BlockSource(source.pieces, blocks, source.cheap, source.one_task)


def general_blocks(frame: DataFrame, specs: Sequence[ColumnSpec], tasks: int) -> BlockSource:
    # A regression tree reads its label twice, but the JVM need send it only once.
    stored = stored_columns(frame, specs)
    kinds = {sql: spec.kind for sql, spec in zip(stored, specs, strict=True)}
    packing = Packing(list(kinds.values()))
    cells = packing.cells_sql(list(kinds))
    packed = by_position(frame).selectExpr(*(f"{sql} as c{i}" for i, sql in enumerate(cells)))

    def blocks(batches: Batches, wanted: Sequence[int]) -> Blocks:
        for table in in_blocks((pa.table(b) for b in batches if len(b)), block_rows(len(specs))):
            columns = dict(zip(kinds, packing.columns(table), strict=True))
            yield _block([columns[stored[i]] for i in wanted])

    return BlockSource(packed.coalesce(tasks), blocks, cheap=False)


def staged_blocks(stored: DataFrame) -> BlockSource:
    """`stored` has a message for each staged block."""

    def blocks(batches: Batches, wanted: Sequence[int]) -> Blocks:
        return (block_of(columns, wanted) for _, columns in messages(batches))

    return BlockSource(stored, blocks, cheap=True)


def _block(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.table(list(columns), names=[str(i) for i in range(len(columns))])
