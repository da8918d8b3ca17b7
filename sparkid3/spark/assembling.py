"""Putting columns together as an ML vector whose metadata names them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.spark.column_types import kind_of
from sparkid3.spark.nested import Member, column_at, member_named


def assembled(dataset: DataFrame, members: Sequence[Member], name: str) -> Column:
    """The numbers and booleans among `members` as one vector. A missing value is NaN."""
    numbers = [m for m in members if kind_of(m.field.dataType) in (*NUMBER_KINDS, "boolean")]
    attributes: dict[str, list[dict[str, Any]]] = {}
    for position, member in enumerate(numbers):
        own = dict(member.field.metadata.get("ml_attr", {}))
        if len(member.path) == 2 and isinstance(member.path[1], int):
            parent = member_named(dataset, str(member.path[0]))
            own = dict(parent.attributes.get(member.path[1], {}))
        group = attributes.setdefault(own.pop("type", "numeric"), [])
        group.append({**own, "idx": position, "name": member.field.name})
    values = (column_at(dataset, member.path).cast("double") for member in numbers)
    array = F.array(*(F.coalesce(value, F.lit(math.nan)) for value in values))
    metadata = {"ml_attr": {"attrs": attributes, "num_attrs": len(numbers)}}
    return array_to_vector(array.cast("array<double>")).alias(name, metadata=metadata)
