"""Columns inside structs, arrays and ML vectors, named like `profile.score` and `emb[3]`.

A path leads to each: the name of a column of the frame, then field names and element positions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkid3.core.errors import InputError, find_column
from sparkid3.spark.column_types import kind_of
from sparkid3.spark.conditions import named, vector_element

type Path = tuple[str | int, ...]

MAX_ELEMENTS = 1_000_000
_ELEMENT = re.compile(r"(.*)\[(\d+)\]", re.DOTALL)


@dataclass(frozen=True)
class Member:
    """A column of the frame, or a field or an element inside one."""

    field: T.StructField  # under its flat name
    path: Path

    @property
    def is_vector(self) -> bool:
        return type(self.field.dataType).__name__ == "VectorUDT"

    @property
    def is_sequence(self) -> bool:
        data_type = self.field.dataType
        return self.is_vector or (
            isinstance(data_type, T.ArrayType) and bool(kind_of(data_type.elementType))
        )

    @property
    def attributes(self) -> dict[int, dict[str, Any]]:
        """What Spark ML's metadata says of a vector's elements, by position."""
        groups = self.field.metadata.get("ml_attr", {}).get("attrs", {})
        return {each["idx"]: {**each, "type": kind} for kind in groups for each in groups[kind]}

    def element(self, position: int, attribute: dict[str, Any] | None = None) -> Member:
        name = (attribute or {}).get("name") or f"{self.field.name}[{position}]"
        data_type = getattr(self.field.dataType, "elementType", T.DoubleType())
        metadata = {"ml_attr": {"type": attribute["type"]}} if attribute else {}
        return Member(T.StructField(name, data_type, metadata=metadata), (*self.path, position))


def members(frame: DataFrame) -> Iterator[Member]:
    """The frame's columns, with each struct replaced by its fields."""

    def inside(member: Member) -> Iterator[Member]:
        if not isinstance(struct := member.field.dataType, T.StructType) or not struct.fields:
            yield member
            return
        for own in struct.fields:
            field = T.StructField(
                f"{member.field.name}.{own.name}", own.dataType, True, own.metadata
            )
            yield from inside(Member(field, (*member.path, own.name)))

    for field in frame.schema:
        yield from inside(Member(field, (field.name,)))


def member_named(frame: DataFrame, name: str, role: str = "column") -> Member:
    """The column that `name` means, as `find_column` matches names, or else the nested one."""
    if any(name.strip().lower() == column.strip().lower() for column in frame.columns):
        own = find_column(name, frame.columns, role)
        return Member(frame.schema[own], (own,))
    known = {member.field.name: member for member in members(frame)}
    elements = []
    for member in (member for member in known.values() if member.is_sequence):
        for position, attribute in member.attributes.items():
            if attribute.get("name", "").lower() == name.lower():
                elements.append(member.element(position, attribute))
        if (match := _ELEMENT.fullmatch(name)) and match[1].lower() == member.field.name.lower():
            elements.append(member.element(int(match[2])))
    if elements:
        # One-hot values such as K and k give names that differ only in case.
        return next((each for each in elements if each.field.name == name), elements[0])
    return known[find_column(name, list(known), role)]


def column_at(frame: DataFrame, path: Path) -> Column:
    """The values at a path. An element past the end of its array or vector is null."""
    column, data_type = _top_column(frame, str(path[0])), frame.schema[str(path[0])].dataType
    for step in path[1:]:
        if isinstance(step, str):
            column, data_type = column.getField(step), data_type[step].dataType  # type: ignore[index]
        elif isinstance(data_type, T.ArrayType):
            column = F.get(column, step)
        else:
            column = vector_element(F.unwrap_udt(column), step)
    return column


def _top_column(frame: DataFrame, name: str) -> Column:
    if [other.lower() for other in frame.columns].count(name.lower()) == 1:
        return named(name)
    # Spark cannot tell apart names that differ only in case, but a cast renames by position.
    fields = [T.StructField(f"c{i}", field.dataType) for i, field in enumerate(frame.schema)]
    return F.struct("*").cast(T.StructType(fields))[f"c{frame.columns.index(name)}"]


def lengths_of(frame: DataFrame, sequences: list[Member]) -> list[int | None]:
    """Each array's or vector's length, or None if it varies. That may take a pass over them."""
    known = [member.field.metadata.get("ml_attr", {}).get("num_attrs") for member in sequences]
    bounds = []
    for member in (member for member, length in zip(sequences, known, strict=True) if not length):
        column = column_at(frame, member.path)
        parts = F.unwrap_udt(column) if member.is_vector else None
        size = (
            F.array_size(column)
            if parts is None
            else F.coalesce(parts["size"], F.array_size(parts["values"]))
        )
        bounds.append(F.when(F.min(size) == F.max(size), F.max(size)))
    if bounds and frame.isStreaming:
        raise streaming_refused()
    found = iter(frame.select(*bounds).collect()[0] if bounds else ())
    lengths = [length or next(found) for length in known]
    for member, length in zip(sequences, lengths, strict=True):
        if (length or 0) > MAX_ELEMENTS:
            raise InputError(
                f"{member.field.name!r} has {length:,} elements, past the limit of "
                f"{MAX_ELEMENTS:,}. Exclude it, or hash it into fewer."
            )
    return lengths


def streaming_refused() -> InputError:
    return InputError("A streaming DataFrame cannot be counted. Fit on a batch, then transform.")
