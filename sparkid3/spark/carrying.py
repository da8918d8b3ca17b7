"""Handing a table's own columns back to the JVM, beside the predictions.

Spark cannot prune what a Python task sends, and charges per cell. So a string that the tree knows
travels as its position in a list that is part of the plan, eight positions to a cell, and is looked
up only if the query uses that column. A row with any other string brings its strings along.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkid3.spark.blocks import dictionary_of
from sparkid3.spark.columns import arrow_type

_MAX_LISTED = 2_000  # characters of one column's values
_NULL, _STRANGE = 254, 255  # positions that no list reaches
# Spark puts all the look-ups in one method, too long for the JVM to compile, unless their input
# has more than a hundred fields. This column is always null.
_PADDING = pa.list_(pa.struct([(f"f{i}", pa.int8()) for i in range(100)]))


class Carrier:
    """`fields` are named by us. `values` holds the likely strings of some of them."""

    def __init__(self, fields: list[T.StructField], values: Mapping[str, np.ndarray]) -> None:
        self.known = {
            field.name: likely.tolist()
            for field in fields
            if (likely := values.get(field.name)) is not None
            and field.dataType == T.StringType()
            and len(likely) <= _NULL
            and sum(map(len, likely)) <= _MAX_LISTED
        }
        self.fields, self.plain = fields, [f for f in fields if f.name not in self.known]
        self.types = {field.name: arrow_type(field.dataType) for field in self.plain}
        self.n_cells = -(-len(self.known) // 8)

    @property
    def sent(self) -> T.StructType:
        padding = T.StructType([T.StructField(f.name, T.ByteType()) for f in _PADDING.value_type])
        return T.StructType(
            [
                *self.plain,
                *(T.StructField(f"positions{i}", T.LongType()) for i in range(self.n_cells)),
                T.StructField("own", T.ArrayType(T.StringType())),
                T.StructField("padding", T.ArrayType(padding)),
            ]
        )

    def packed(self, table: pa.Table) -> pa.Table:
        positions = np.zeros((8 * self.n_cells, len(table)), np.uint8)
        for (name, known), out in zip(self.known.items(), positions, strict=False):
            dictionary, which = dictionary_of(table[name])
            found = pc.index_in(dictionary, pa.array(known, dictionary.type)).fill_null(_STRANGE)
            np.append(found, _NULL).astype(np.uint8).take(which, out=out, mode="wrap")
        is_strange = positions.max(axis=0, initial=0) == _STRANGE
        eights = positions.reshape(self.n_cells, 8, len(table))
        cells = [np.stack(list(eight), axis=1).view("<i8").ravel() for eight in eights]
        return pa.table(
            {
                **{name: table[name].cast(kind) for name, kind in self.types.items()},
                **{f"positions{i}": cell for i, cell in enumerate(cells)},
                "own": self._own_lists(table, is_strange),
                "padding": pa.nulls(len(table), _PADDING),
            }
        )

    def _own_lists(self, table: pa.Table, is_strange: np.ndarray) -> pa.Array:
        rows = np.flatnonzero(is_strange)
        if not len(rows):
            return pa.nulls(len(table), pa.list_(pa.string()))
        columns = [table[name].take(rows).cast(pa.string()).combine_chunks() for name in self.known]
        by_row = np.arange(len(columns) * len(rows)).reshape(len(columns), -1).T.ravel()
        offsets = np.append(0, np.cumsum(is_strange)).astype(np.int32) * len(columns)
        texts = pa.concat_arrays(columns).take(by_row)
        return pa.ListArray.from_arrays(offsets, texts, mask=pa.array(~is_strange))

    def unpacked(self, sent: DataFrame) -> DataFrame:
        """`fields` again, from what was sent."""
        columns: dict[str, Column | str] = {field.name: field.name for field in self.fields}
        metadata = {field.name: field.metadata or None for field in self.fields}
        for i, (name, known) in enumerate(self.known.items()):
            listed = f"from_json(string(X'{json.dumps(known).encode().hex()}'), 'array<string>')"
            position = f"int(shiftright(positions{i // 8}, {i % 8 * 8}) & 255)"
            text = F.expr(f"if(own is null, get({listed}, {position}), get(own, {i}))")
            columns[name] = text.alias(name, metadata=metadata[name])
        return sent.select(*columns.values())
