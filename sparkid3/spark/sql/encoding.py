"""The sql engine's rows as small integer codes, packed into the bits of a few longs.

Spark's cache charges for every cell. Packed codes can also be found by arithmetic, so a query stays
the same size however many columns there are.
"""

from __future__ import annotations

import uuid
from collections.abc import Sequence

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import Feature
from sparkid3.spark.sql.literals import array_sql, text_sql

_SHORT_LIST, _SHORT_TEXT_LIST = 16, 32  # up to this many values are searched one by one
_WORD_BITS = 63
_MOST_FUSED_FIELDS = 100  # the default of spark.sql.codegen.maxFields
WEIGHT_SQL = "get(words, 0)"


class Layout:
    """Where each code lies in a row's `words`. The label's is the last, and word 0 is the weight.

    Every field has room for one more code, for a value that the first pass did not see.
    """

    def __init__(self, stats: TableStats) -> None:
        self.bits = np.array([int(n).bit_length() for n in (*stats.widths, stats.label.width)])
        self.word, self.shift = np.zeros((2, len(self.bits)), np.int64)
        word, used = 1, 0
        for i, bits in enumerate(self.bits.tolist()):
            word, used = (word + 1, 0) if used + bits > _WORD_BITS else (word, used)
            self.word[i], self.shift[i], used = word, used, used + bits

    def address(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """For `field_sql`: the codes from column `first` to column `last`, within one word."""
        bits = self.shift[last] + self.bits[last] - self.shift[first]
        return (self.word[first] << 12) + (bits << 6) + self.shift[first]

    def code_sql(self, column: int) -> str:
        word, shift, bits = self.word[column], self.shift[column], self.bits[column]
        return f"int(shiftright(get(words, {word}), {shift}) & {(1 << bits) - 1})"

    @property
    def class_sql(self) -> str:
        return f"({self.code_sql(-1)} - 1)"


def field_sql(address: str) -> str:
    """SQL for the bits at an address, which is in the lower half of a long."""
    word = f"get(words, int(shiftright({address}, 12) & 1048575))"
    mask = f"shiftleft(1L, int(shiftright({address}, 6) & 63)) - 1"
    return f"(shiftright({word}, int({address} & 63)) & ({mask}))"


def coded_frame(
    stored: DataFrame, stats: TableStats, layout: Layout, candidates: Sequence[str]
) -> DataFrame:
    """The usable rows, each as one array, `words`."""
    position = {name: i for i, name in enumerate(candidates)}
    sources = {f"k{i}": (f"c{position[f.name]}", f) for i, f in enumerate(stats.features)}
    sources["class"] = "y", stats.label
    searched = {name: own for name, own in sources.items() if not _is_short(own[1])}
    # Spark would fuse all these steps into one method, too long for the JVM to compile, but it
    # fuses nothing that has this many fields. The column is always null. Its type is unique, so
    # that no other fit shares this frame's cache.
    token = uuid.uuid4().hex
    fields = ", ".join(f"t{token}_{i}: int" for i in range(_MOST_FUSED_FIELDS))
    padding = f"get(array(cast(null as struct<{fields}>)), int(w % 2)) as padding"
    # Every step below copies the row, so the columns that need no search are packed first.
    early: list[list[str]] = [["w"], *(["0L"] for _ in range(layout.word[-1]))]
    packed = [f"word{i}" for i in range(len(early))]
    words = [[name] for name in packed]
    for (name, (column, feature)), word, shift in zip(
        sources.items(), layout.word, layout.shift, strict=True
    ):
        code = f"shiftleft(bigint({_code_sql(feature, column, name)}), {shift})"
        (words if name in searched else early)[word].append(code)
    unpacked = [column for column, _ in searched.values()]
    kept = [*unpacked, *packed, "padding"]
    rows = stored.where("y is not null and w > 0").selectExpr(
        *unpacked,
        *(f"{' | '.join(parts)} as {name}" for parts, name in zip(early, packed, strict=True)),
        padding,
        *(f"0 as {name}" for name in searched),
    )
    # A binary search, one step to each projection, counts the listed values below the row's.
    # Each listed value is above the one before, also in Spark's order, which is by UTF-8 bytes.
    lists = {name: array_sql(feature.values[:-1]) for name, (_, feature) in searched.items()}
    longest = max((len(feature.values) for _, feature in searched.values()), default=0)
    for step in (1 << bit for bit in reversed(range(max(longest - 1, 0).bit_length()))):
        steps = (
            f"{name} + if(get({lists[name]}, {name} + {step - 1}) < {column}, {step}, 0) as {name}"
            if step < len(feature.values)
            else name
            for name, (column, feature) in searched.items()
        )
        rows = rows.selectExpr(*kept, *steps)
    listed = ", ".join(" | ".join(parts) for parts in words)
    return rows.selectExpr(f"array({listed}) as words", "padding")


def _is_short(feature: Feature) -> bool:
    return len(feature.values) <= (_SHORT_TEXT_LIST if _is_hashed(feature) else _SHORT_LIST)


def _is_hashed(feature: Feature) -> bool:
    """Comparing hashes is faster than comparing strings.

    It is done only if no counted value is unlisted. The chance of a collision is then under 1e-16.
    """
    return feature.kind == "string" and not feature.other_share


def _code_sql(feature: Feature, column: str, below: str) -> str:
    """An unlisted category gets the code `width`."""
    values, is_short = feature.values, _is_short(feature)
    if not len(values):
        code = "1"
    elif feature.ordered and is_short:
        edges = array_sql(values)
        code = " + ".join(["1", *(f"int({edges}[{i}] < {column})" for i in range(len(values) - 1))])
    elif feature.ordered:
        code = f"{below} + 1"
    elif is_short:
        among, sought = array_sql(values), column
        if _is_hashed(feature):
            among = f"array({', '.join(f'xxhash64({text_sql(text)})' for text in values)})"
            sought = f"xxhash64({column})"
        code = (
            f"(int(array_position({among}, {sought})) + {feature.width - 1}) % {feature.width} + 1"
        )
    else:
        code = f"if({array_sql(values)}[{below}] = {column}, {below} + 1, {feature.width})"
    return f"if({column} is null, 0, {code})"
