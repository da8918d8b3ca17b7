"""Class counts for each value of one column. Parts add up the same in any order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparkid3.core.arrays import narrowest, rank_keys, sum_by_key
from sparkid3.core.data.time_strings import NOT_TIMES, time_form

MAX_CLASSES = 1_000
MAX_CATEGORIES = 250_000
MAX_EXACT_VALUES = 65_536  # of an ordered column; more are rounded into this many fine bins


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """Sparse counts: one *cell* for each (code, class) that occurs, in ascending order.

    With `shift` above 0, values were rounded up by dropping that many bits of their doubles, and
    each fine bin is known by its largest value. `shift` is the least that leaves at most
    MAX_EXACT_VALUES bins. Coarser roundings contain finer ones, so the outcome does not depend on
    how the rows were divided.
    """

    values: np.ndarray  # stored form, ascending; code c is values[c - 1]
    rows: np.ndarray  # by code: unweighted, but as many times as a count column says
    code: np.ndarray  # by cell
    klass: np.ndarray  # by cell
    weight: np.ndarray  # by cell
    shift: int = 0
    unusable: str | None = None  # why the column is set aside; its values are then withheld
    cuts: list[float] | None = None  # if it was discretised
    distinct: int | None = None  # before binning, missing included; None if values were rounded
    copies: float = 1.0  # how many times over the rows seem to be copied, judging by this column
    time_form: int = NOT_TIMES  # for strings, once they are all counted or are too many to count

    @classmethod
    def uncounted(cls, why: str) -> ValueCounts:
        nothing = np.zeros(0, np.int64)
        return cls(nothing, nothing, nothing, nothing, nothing, unusable=why)

    @property
    def is_counted(self) -> bool:
        return len(self.rows) > 0

    @property
    def rough_bytes(self) -> int:
        return len(self.values) * (70 if self.values.dtype == object else 10) + 5 * len(self.code)

    def weight_by_code(self) -> np.ndarray:
        return np.bincount(self.code, self.weight, len(self.rows)).astype(np.int64)

    def dense(self, n_classes: int) -> np.ndarray:
        """(codes, classes)."""
        table = np.zeros((len(self.rows), n_classes), np.int64)
        table[self.code, self.klass] = self.weight
        return table

    def recoded(self, new_code: np.ndarray, values: np.ndarray) -> ValueCounts:
        """With each code replaced. `values` has one item for each new code but the missing one."""
        return _regrouped([self], [new_code], values, self.shift)

    def binned(self, last: np.ndarray) -> ValueCounts:
        """Pool adjacent values. `last` holds the ascending positions at which bins end."""
        new_code = np.repeat(np.arange(len(last) + 1), np.diff(last, prepend=[-2, -1]))
        return self.recoded(new_code, self.values[last])


def too_many_values(form: int = NOT_TIMES) -> ValueCounts:
    counts = ValueCounts.uncounted(f"more than {MAX_CATEGORIES:,} distinct values")
    return replace(counts, time_form=form)


def count_positions(
    values: np.ndarray,
    positions: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    repeats: np.ndarray | None = None,
) -> ValueCounts:
    """Count rows by their position in `values`, or -1 if missing. `add_up` sorts the values."""
    n_classes, width = int(labels.max(initial=0)) + 1, len(values) + 1
    keys = np.multiply(positions, n_classes, dtype=np.int32)
    keys += labels
    keys += n_classes
    cells, weight = sum_by_key(keys, weights, width * n_classes)
    code, klass = np.divmod(cells, n_classes)
    if weights is repeats:
        rows = np.bincount(code, weight, width).astype(np.int64)
    else:
        rows = np.bincount(keys // n_classes, repeats, width).astype(np.int64)
    return ValueCounts(values, rows, narrowest(code), narrowest(klass), narrowest(weight))


def round_numbers(
    numbers: np.ndarray, present: np.ndarray, shift: int = 0
) -> tuple[np.ndarray, np.ndarray, int]:
    """Put an ordered column with many values into fine bins, rounded at least as `shift` says.

    The result is each bin's largest value, each row's bin or -1 if it has none, and the shift.
    """
    complete = present.all()
    known = numbers if complete else numbers[present]
    shift = shift or _fine_bins(np.sort(known), 0)[1]
    if shift and len(known):
        bins = _sortable_bits(known)
        bins >>= shift
        bins -= bins.min()
        distinct, ranks = rank_keys(bins, int(bins.max()) + 1)
        values = np.full(len(distinct), known.min())
        np.maximum.at(values, ranks, known)
    else:
        values, ranks = np.unique(known, return_inverse=True)
    if complete:
        return values, ranks, shift
    positions = np.full(len(numbers), -1, np.int32)
    positions[present] = ranks
    return values, positions, shift


def add_up(parts: Sequence[ValueCounts], ordered: bool) -> ValueCounts:
    """The counts of all the parts' rows together. The parts must number classes alike."""
    if not all(part.is_counted for part in parts):
        return too_many_values(
            max(time_form(p.values) if p.is_counted else p.time_form for p in parts)
        )
    every = np.concatenate([part.values[part.rows[1:] > 0] for part in parts])
    shift = max(part.shift for part in parts)
    if ordered:
        values, shift = _fine_bins(np.sort(every), shift)
    else:
        distinct = set(every.tolist())
        if len(distinct) > MAX_CATEGORIES:
            return too_many_values(time_form(distinct))
        values = np.array(sorted(distinct), every.dtype)
    # A value that no row holds may get any code, since nothing is counted under it.
    codes = [np.append(0, np.searchsorted(values, part.values) + 1) for part in parts]
    return _regrouped(parts, [np.minimum(code, len(values)) for code in codes], values, shift)


def _regrouped(
    parts: Sequence[ValueCounts], new_codes: Sequence[np.ndarray], values: np.ndarray, shift: int
) -> ValueCounts:
    width = len(values) + 1
    klass = np.concatenate([part.klass for part in parts])
    n_classes = int(klass.max(initial=0)) + 1
    code = np.concatenate([new[part.code] for part, new in zip(parts, new_codes, strict=True)])
    weights = np.concatenate([part.weight for part in parts])
    cells, weight = sum_by_key(code * n_classes + klass, weights, width * n_classes)
    rows = np.bincount(np.concatenate(new_codes), np.concatenate([p.rows for p in parts]), width)
    code, klass = np.divmod(cells, n_classes)
    arrays = map(narrowest, (rows.astype(np.int64), code, klass, weight))
    return ValueCounts(values, *arrays, shift=shift)  # type: ignore[misc,arg-type]


def _sortable_bits(numbers: np.ndarray) -> np.ndarray:
    """The doubles' bits as longs that sort alike. Taking 1 off makes a shift round up."""
    bits = numbers.astype(np.float64, copy=False).view(np.int64)
    if bits.min(initial=0) >= 0:
        return bits - 1
    keys, sign = bits & np.iinfo(np.int64).max, bits >> 63
    keys ^= sign
    keys -= sign
    keys -= 1
    return keys


def _fine_bins(ascending: np.ndarray, shift: int) -> tuple[np.ndarray, int]:
    """Each bin's largest value, and the least shift from `shift` up that fits the cap."""
    differs = ascending[1:] != ascending[:-1]
    if shift or np.count_nonzero(differs) >= MAX_EXACT_VALUES:
        keys = _sortable_bits(ascending)
        # Neighbours stay apart while the highest bit in which they differ survives the shift.
        gaps = (keys[1:] ^ keys[:-1]).view(np.uint64)
        if len(gaps) >= MAX_EXACT_VALUES:
            widest_lost = np.partition(gaps, -MAX_EXACT_VALUES)[-MAX_EXACT_VALUES]
            shift = max(shift, 1, int(widest_lost).bit_length())
        differs = gaps >= np.uint64(1 << shift)
    return ascending[np.flatnonzero(np.append(differs, len(ascending) > 0))], shift


def with_classes(counts: ValueCounts, own: Sequence[Any], shared: Sequence[Any]) -> ValueCounts:
    """Renumbered from its `own` classes to the `shared` ones. `add_up` sorts the cells again."""
    number = {name: i for i, name in enumerate(shared)}
    return replace(counts, klass=np.array([number[name] for name in own], np.uint16)[counts.klass])
