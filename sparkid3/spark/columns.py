"""Which of a DataFrame's columns take part, and as what."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.label_bins import BinRequest, LabelBins, check_bin_request
from sparkid3.core.data.schema import LETTER_CASE_KEY, NUMBER_KINDS
from sparkid3.core.errors import InputError, find_column
from sparkid3.spark.column_types import kind_of, stored_sql
from sparkid3.spark.nested import Member, column_at, lengths_of, member_named, members

_SAVED_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)*")


def by_position(frame: DataFrame) -> DataFrame:
    """With the columns named c0, c1, ..., so that no user's name needs quoting or can clash."""
    return frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))


def column_named(frame: DataFrame, name: str) -> Column:
    """The column of that name, which may be a nested one such as `profile.score` or `emb[3]`."""
    return column_at(frame, member_named(frame, name).path)


def field_named(frame: DataFrame, name: str, role: str = "column") -> T.StructField:
    """The flat name, the type and the metadata of that column."""
    return member_named(frame, name, role).field


@dataclass(frozen=True)
class Roles:
    """The columns as the user named them."""

    label: str
    features: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    guards: bool = True  # set id-like columns aside, unless they are among `features` or `insist`
    insist: Sequence[str] = ()
    count: str | None = None
    label_bins: BinRequest | None = None


@dataclass(frozen=True)
class ColumnPlan:
    candidates: tuple[ColumnSpec, ...]
    label: ColumnSpec
    weight: ColumnSpec | None = None
    count: ColumnSpec | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    textbook: bool = False
    categorical: frozenset[str] = frozenset()  # named so, and therefore never read as times
    bin_request: BinRequest | None = None
    label_bins: LabelBins | None = None  # once the request has been met

    @property
    def amounts(self) -> list[ColumnSpec]:
        return [spec for spec in (self.count, self.weight) if spec]

    def read(self, specs: Sequence[ColumnSpec]) -> list[ColumnSpec]:
        """The columns of a block that holds `specs`."""
        return [*specs, *self.amounts, self.label]


def plan_columns(frame: DataFrame, roles: Roles) -> ColumnPlan:
    check_bin_request(roles.label_bins)
    label = find_column(roles.label, frame.columns, "label column")
    weight = _amount_spec(frame, roles.weight, "weight")
    count = _amount_spec(frame, roles.count, "count")
    reserved = [label, *(spec.name for spec in (weight, count) if spec)]
    if len(set(reserved)) < len(reserved):
        raise InputError("The label, the weight and the count must be three different columns.")
    excluded = _Names(frame, roles.exclude, "column to exclude")
    categorical = _Names(frame, roles.categorical, "categorical column")
    named = _Names(frame, roles.features or (), "feature column")
    insisted = _Names(frame, roles.insist, "column")
    insisted.paths |= named.paths
    if clash := insisted.paths & {(name,) for name in reserved}:
        raise InputError(
            f"{clash.pop()[0]!r} is the label, the weight or the count, so it cannot be a feature."
        )
    excluded.paths |= {(name,) for name in reserved}
    offered = [
        member
        for member in members(frame)
        if not excluded.cover(member) and (roles.features is None or insisted.touch(member))
    ]
    candidates, set_aside, own_names = [], {}, set(frame.columns)
    for member, why in _with_elements(frame, offered, reserved):
        name, is_named = member.field.name, member.path in insisted.paths
        if excluded.cover(member) or not (roles.features is None or insisted.cover(member)):
            continue
        guarded, as_category = roles.guards and not is_named, categorical.cover(member)
        if why and (is_named or as_category):
            raise InputError(
                f"The column {name!r} cannot be used, because {why}. Cast or flatten it."
            )
        if not why and guarded and not as_category and _is_saved_index(member, frame):
            why = "id-like: a saved index"
        if why:
            set_aside[name] = why
        else:
            # An element that repeats a column of the frame is that column, and needs no path.
            member = Member(member.field, (name,)) if name in own_names else member
            candidates.append(
                _spec(member, as_category or (roles.guards and _is_nominal(member)), guarded)
            )
    own = Member(frame.schema[label], (label,))
    if why := _why_unusable(own):
        raise InputError(f"The label {label!r} cannot be used, because {why}. Cast or flatten it.")
    are_classes = categorical.cover(own) or _is_nominal(own)
    label_spec, request = _spec(own, True, roles.guards and not are_classes), roles.label_bins
    if isinstance(request, str) and (are_classes or label_spec.kind not in NUMBER_KINDS):
        request = None
    if request is not None and label_spec.kind not in NUMBER_KINDS:
        raise InputError(
            f"The label {label!r} holds no numbers, so it cannot be binned or averaged. Cast it."
        )
    as_categories = frozenset(m.field.name for m in offered if categorical.cover(m))
    return ColumnPlan(
        tuple(candidates),
        label_spec,
        weight,
        count,
        set_aside,
        not roles.guards,
        as_categories,
        request,
    )


class _Names:
    """Columns that a user named. Naming a struct, an array or a vector names all that it holds."""

    def __init__(self, frame: DataFrame, names: Sequence[str] | str, role: str) -> None:
        names, own = [names] if isinstance(names, str) else names, set(frame.columns)
        self.paths = {(n,) if n in own else member_named(frame, n, role).path for n in names}
        self._names = {name.lower() for name in names}

    def cover(self, member: Member) -> bool:
        is_inside = any(member.path[:end] in self.paths for end in range(1, len(member.path) + 1))
        return is_inside or (len(member.path) > 1 and member.field.name.lower() in self._names)

    def touch(self, member: Member) -> bool:
        """Whether the member is named, or holds something that is."""
        holds = member.is_sequence and any(path[:-1] == member.path for path in self.paths)
        return holds or self.cover(member)


def _with_elements(
    frame: DataFrame, offered: list[Member], reserved: list[str]
) -> list[tuple[Member, str | None]]:
    """With each array or vector replaced by its elements, and with why a member is unusable."""
    sequences, columns = [member for member in offered if member.is_sequence], frame.columns
    lengths = dict(zip((m.path for m in sequences), lengths_of(frame, sequences), strict=True))
    own, found = set(columns), dict[str, tuple[Member, str | None]]()
    for member in offered:
        name = member.field.name
        if len(own) < len(columns) and len(member.path) == 1:
            find_column(name, columns)  # refuses a name that occurs twice
        if not member.is_sequence:
            clashes = len(member.path) > 1 and name in own
            if not clashes:
                found[name] = member, _why_unusable(member)
        elif not lengths[member.path]:
            found[name] = member, "its arrays are empty or differ in length"
        else:
            attributes = member.attributes
            for position in range(lengths[member.path] or 0):
                element = member.element(position, attributes.get(position))
                name = element.field.name
                # An assembled vector repeats the columns that it was made from, under their names.
                if name in own and name not in reserved and kind_of(frame.schema[name].dataType):
                    element = Member(frame.schema[name], element.path)
                elif name in found or (name in own and name not in reserved):
                    element = member.element(position)
                if name not in reserved:
                    found.setdefault(element.field.name, (element, None))
    return list(found.values())


def _why_unusable(member: Member) -> str | None:
    data_type = member.field.dataType
    if kind_of(data_type) or isinstance(data_type, T.NullType):
        return None
    return f"its type, {data_type.simpleString()}, cannot be split on"


def _is_nominal(member: Member) -> bool:
    """A StringIndexer's numbers are categories."""
    return member.field.metadata.get("ml_attr", {}).get("type") == "nominal"


def _is_saved_index(member: Member, frame: DataFrame) -> bool:
    name, first = member.field.name, frame.columns[:2] if member.field.name == "_c0" else []
    is_unnamed = first[:1] == ["_c0"] and first[1:] != ["_c1"]
    is_index = is_unnamed or bool(_SAVED_INDEX.fullmatch(name))
    return is_index and kind_of(member.field.dataType) == "integer"


def _spec(member: Member, as_category: bool, guarded: bool) -> ColumnSpec:
    kind, rule = (
        kind_of(member.field.dataType) or "string",
        member.field.metadata.get(LETTER_CASE_KEY),
    )
    ordered = kind not in ("string", "boolean") and not as_category
    path = member.path if len(member.path) > 1 else ()
    return ColumnSpec(
        member.field.name, kind, ordered, guarded, rule or "auto", bool(rule), path=path
    )


def _amount_spec(frame: DataFrame, name: str | None, role: str) -> ColumnSpec | None:
    if not name:
        return None
    name = find_column(name, frame.columns, f"{role} column")
    if kind_of(frame.schema[name].dataType) not in NUMBER_KINDS:
        raise InputError(f"The {role} column {name!r} does not hold numbers. Cast it to double.")
    return ColumnSpec(name, "double")


def with_nested_columns(frame: DataFrame, specs: Sequence[ColumnSpec]) -> DataFrame:
    """With each nested one of `specs` added under its flat name, unless it is there already."""
    own = set(frame.columns)
    added = [column_at(frame, s.path).alias(s.name) for s in specs if s.name not in own]
    return frame.select("*", *added) if added else frame


def stored_columns(frame: DataFrame, specs: Sequence[ColumnSpec]) -> list[str]:
    """SQL over `by_position(frame)` for each column in stored form."""
    position = {name: i for i, name in enumerate(frame.columns)}
    return [stored_sql(spec.kind, f"c{position[spec.name]}") for spec in specs]
