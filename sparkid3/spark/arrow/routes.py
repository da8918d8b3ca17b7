"""A DataFrame's rows as blocks inside our tasks, by the direct or the general route."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.spark.arrow.blocks import block_rows, dictionary_of, in_blocks, stored_array
from sparkid3.spark.arrow.packed_strings import BATCH_CELLS, joined_sql, split_joined
from sparkid3.spark.arrow.source import ArrowSource, SourceMismatch, source_of
from sparkid3.spark.columns import by_position, kind_of, stored_columns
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
    stored = stored_columns(frame, specs)
    strings = [i for i, spec in enumerate(specs) if spec.kind == "string"]
    others = [i for i, spec in enumerate(specs) if spec.kind != "string"]
    cells = [f"{joined_sql([stored[i] for i in strings])} as strings"]
    packed = by_position(frame).selectExpr(*cells, *(f"{stored[i]} as c{i}" for i in others))

    def unpacked(table: pa.Table, wanted: Sequence[int]) -> pa.Table:
        split = split_joined(table["strings"].combine_chunks(), len(strings))
        columns = dict(zip(strings + others, split + table.columns[1:], strict=True))
        return _block([columns[i] for i in wanted])

    def blocks(batches: Batches, wanted: Sequence[int]) -> Blocks:
        joined = in_blocks((pa.table(b) for b in batches if len(b)), BATCH_CELLS // len(specs))
        return in_blocks((unpacked(table, wanted) for table in joined), block_rows(len(wanted)))

    return BlockSource(packed.coalesce(tasks), blocks, cheap=False)


def staged_blocks(stored: DataFrame) -> BlockSource:
    """`stored` has a message for each block, made by `compacted`."""

    def blocks(batches: Batches, wanted: Sequence[int]) -> Blocks:
        return (block_of(columns, wanted) for _, columns in messages(batches))

    return BlockSource(stored, blocks, cheap=True)


def compacted(block: pa.Table) -> list[pa.Array]:
    return [_compact(column) for column in block.columns]


def block_of(columns: Sequence[pa.Array], wanted: Sequence[int]) -> pa.Table:
    return _block([columns[i] for i in wanted])


def _compact(column: pa.ChunkedArray) -> pa.Array:
    if not pa.types.is_dictionary(column.type):
        return column.combine_chunks()
    dictionary, positions = dictionary_of(column)
    narrow = positions.astype(np.min_scalar_type(-len(dictionary) - 1))
    indices = pa.array(narrow, mask=narrow < 0 if column.null_count else None)
    return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)


def _block(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.table(list(columns), names=[str(i) for i in range(len(columns))])
