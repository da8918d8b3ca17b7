"""What a branch asks of one column, as plain data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sparkid3.core.data.schema import Feature


@dataclass(frozen=True)
class Condition:
    """Holds for a missing value if `missing`, and for other values as follows.

    With `codes`, for exactly those categories; the empty tuple means no value at all, on ordered
    columns too. If they are `excluded`, for every other category. Without codes,
    for `value(above) < x <= value(at_most)`, where None is no bound.
    """

    feature: Feature
    missing: bool
    codes: tuple[int, ...] | None = None
    excluded: bool = False
    above: int | None = None
    at_most: int | None = None

    @property
    def narrows(self) -> bool:
        """Whether any value fails it."""
        takes_any = self.codes is None or (self.excluded and not self.codes)
        return not (self.missing and takes_any and self.above is None and self.at_most is None)

    def narrowed(self, later: Condition) -> Condition:
        """This condition and a `later` one, further down a path, on the same column."""
        missing = self.missing and later.missing
        if later.excluded:
            own, barred = set(self.codes or ()), set(later.codes or ())
            codes = own | barred if self.excluded else own - barred
            return replace(self, missing=missing, codes=tuple(sorted(codes)))
        if later.codes is not None:
            return replace(later, missing=missing)
        aboves = [code for code in (self.above, later.above) if code is not None]
        at_mosts = [code for code in (self.at_most, later.at_most) if code is not None]
        above, at_most = max(aboves, default=None), min(at_mosts, default=None)
        return Condition(self.feature, missing, above=above, at_most=at_most)


def combine(path: Iterable[Condition]) -> list[Condition]:
    """One condition per column, in the order in which the path first tests them."""
    by_column: dict[str, Condition] = {}
    for condition in path:
        earlier = by_column.get(condition.feature.name)
        by_column[condition.feature.name] = earlier.narrowed(condition) if earlier else condition
    return list(by_column.values())
