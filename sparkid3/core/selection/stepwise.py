"""The default search: each column is judged by what it adds within the chosen columns' groups.

The joint values of many columns would leave a row or two in each group, where nothing can be
seen. The leaves of a tree on those columns are as fine as the data supports, and no finer. Gains
here are net information in nats, as `conditional_gain` defines it, until they are reported.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from sparkid3.core.results import Step
from sparkid3.core.selection.evaluators import ADDS_NOTHING, SubsetEvaluator
from sparkid3.core.selection.evidence import Evidence
from sparkid3.core.selection.groups import GroupCounter, Groups
from sparkid3.core.selection.search import FOR_THE_NUMBER, RUNNERS_UP, Search, SearchOptions
from sparkid3.core.selection.subset_table import Names, SubsetScores
from sparkid3.core.stats.conditional_gain import net_information
from sparkid3.core.stats.entropy import LN2

# Levels of significance, shared among the candidates. The first column's is the stricter, so that
# a table of pure noise seldom gets any.
_FIRST_LEVEL, _LEVEL = 0.007, 0.05
# A column must add this share of the score so far, or a large table would keep every column.
_LEAST_SHARE = 0.002
# Two gains differ if they are this far apart on the scale of `_z`, which is 2.5 standard errors.
_MARGIN = 3.5
# A column's gain has fallen if it is this far below the one with which it came in. That is more
# than the margin, because the column was picked for a gain that luck had helped.
_FALL = 5
# The groups grow by this many levels at the start, after a removal and after an addition. Each
# level takes a pass.
_FIRST_LEVELS, _MENDING_LEVELS, _FURTHER_LEVELS = 6, 4, 2
# An addition may use this share of the room for leaves, so that later columns get some too.
_FURTHER_SHARE = 0.25
_CLOSE = 0.5  # the association above which one column can stand in for another

_ADDS = "adds gain within the chosen columns' groups"


@dataclass(frozen=True)
class _Offer:
    """Columns that could be added or kept, and what they add to the others."""

    columns: Names
    gain: float
    rule: str = _ADDS

    @property
    def merit(self) -> float:
        return self.gain / len(self.columns)


@dataclass(frozen=True, slots=True)
class _Beside:
    gain: float
    association: float


def _z(gain: float) -> float:
    """A gain on the scale where its sampling error is about 1."""
    return math.sqrt(2 * max(gain, 0))


class StepwiseSearch(Search):
    """`table` has its ordered columns in bins that are fine enough to show interactions."""

    def __init__(
        self,
        table: SubsetScores,
        evaluator: SubsetEvaluator,
        options: SearchOptions,
        candidates: Names,
        forced: Names = (),
        preferred: Names = (),
        earlier_gains: Mapping[str, float] | None = None,
    ) -> None:
        """`earlier_gains` is the `entry_gains` of the selection that this one follows."""
        super().__init__(table, evaluator, options, candidates, forced, preferred)
        self._counter = GroupCounter(table)
        self._no_groups = Groups(self._counter)
        self._by_anchor: dict[str, dict[str, _Beside]] = {}
        # What each chosen column added to the rest when it was last tried, and that subset.
        self._last_tried: dict[str, tuple[_Offer, Names]] = {}
        self._incumbents = [name for name in dict.fromkeys(preferred) if name in candidates]
        self._resists_change = bool(self._incumbents)
        self._earlier_gains, self._gains = earlier_gains or {}, dict[str, float]()
        self._rows = table.one().rows
        share = 1 if options.search == "backward" else _FURTHER_SHARE
        self._groups = self._no_groups.extended(self._indices(self.current), _FIRST_LEVELS, share)
        self._total = float(self._groups.information_by_column().sum())

    def _indices(self, names: Iterable[str]) -> list[int]:
        return [self.table.index[name] for name in names]

    def _bits(self, information: float) -> float:
        return min(information / self._rows / LN2, self.table.one().class_entropy)

    def _score(self) -> float:
        return self._bits(self._total)

    def _step(self) -> str | None:
        search, wanted, size = self.options.search, self.options.num_features, len(self.current)
        if search == "backward":
            if size == wanted:
                return self._reached()
            if self._remove_weakest(must=wanted is not None):
                return None
            return self._all_needed()
        offers = [] if size == wanted else self._offers()
        if best := self._best_worthwhile(offers):
            self._add(best, best.rule, offers)
        elif offers and self._resists_change and not set(self._incumbents) <= set(self.current):
            self._resists_change = False  # a column is lost anyway, so others may take its place
        elif search == "bidirectional" and self._remove_weakest(must=False):
            pass
        elif size == wanted:
            return self._reached()
        elif wanted is not None:
            singles = [offer for offer in offers if len(offer.columns) == 1]
            best = next((o for o in singles if o.columns[0] in self.preferred), singles[0])
            self._pinned.update(best.columns)
            self._add(best, FOR_THE_NUMBER, offers)
        else:
            return self._exhausted(*self._pairs_tried)
        return None

    def _steadiest(self, offers: Sequence[_Offer]) -> _Offer:
        """The first and best offer, unless preferred columns are within its sampling error.

        Preferred columns come back in their earlier order, so each meets the same rivals again.
        """
        place = {name: i for i, name in enumerate(self._incumbents)}
        held = [offer for offer in offers if all(name in place for name in offer.columns)]
        rival = next((offer for offer in offers if offer not in held), None)
        if not held or (rival and _z(rival.merit) > _z(held[0].merit) + _MARGIN):
            return offers[0]
        return min(held, key=lambda offer: min(place[name] for name in offer.columns))

    def _best_worthwhile(self, offers: Sequence[_Offer]) -> _Offer | None:
        worthwhile = [
            offer
            for offer in offers
            if self._is_worthwhile(offer)
            and frozenset(self.current + offer.columns) not in self._visited
        ]
        return self._steadiest(worthwhile) if worthwhile else None

    def _is_worthwhile(self, offer: _Offer) -> bool:
        """The bar is lower for preferred columns by the sampling error, and higher for others."""
        # As in Benjamini and Hochberg's rule, the level grows with the number of columns found.
        found = len(set(self.current).difference(offer.columns))
        level = _LEVEL * (1 + found) if found else _FIRST_LEVEL
        bar = _z(max(math.log(self.n_tried / level), _LEAST_SHARE * self._total))
        if not self.preferred.issuperset(offer.columns):
            return _z(offer.merit) > bar + _MARGIN * self._resists_change
        if _z(offer.merit) > bar:
            return True
        return all(self._holds_its_place(name, offer.merit, bar) for name in offer.columns)

    def _holds_its_place(self, name: str, gain: float, bar: float) -> bool:
        """Whether a preferred column that is under the bar may be so by sampling error alone."""
        alone = self._alone(name)
        for rival in self.current:
            is_better = _z(self._alone(rival)) > _z(alone) + _MARGIN
            covers = rival not in self.preferred and self._beside(name, rival).gain < alone / 2
            if is_better and covers and _z(alone) > bar:
                return False
        if name not in self._earlier_gains:
            return _z(gain) > max(bar - _MARGIN, 1)
        return _z(gain) >= _z(self._earlier_gains[name] * self._rows * LN2) - _FALL

    def _offers(self) -> list[_Offer]:
        """Every addition, best first."""
        current, wanted = self.current, self.options.num_features
        outside = [name for name in self.candidates if name not in current]
        offers = [_Offer((name,), self._added(name, current, self._groups)) for name in outside]
        room = 2 if wanted is None else wanted - len(current)
        offers += [offer for offer in self._with_partners(current) if len(offer.columns) <= room]
        alone = {name: self._alone(name) for name in outside}
        return sorted(offers, key=lambda o: (-round(o.merit, 6), -round(alone[o.columns[0]], 6)))

    def _alone(self, name: str) -> float:
        return self._no_groups.gain(self.table.index[name])

    def _beside(self, name: str, anchor: str) -> _Beside:
        """A column within the values of another. Each anchor takes a pass, once."""
        if anchor not in self._by_anchor:
            groups = Groups.by_values(self._counter, self.table.index[anchor])
            self._by_anchor[anchor] = {
                other: _Beside(groups.gain(column), groups.association(column))
                for other, column in self.table.index.items()
            }
        return self._by_anchor[anchor][name]

    def _added(self, name: str, others: Names, groups: Groups) -> float:
        """What a column adds to the others, whose groups are given.

        The groups never use up all of a chosen column, and its copy would be credited with the
        rest. So a column that goes with a chosen one earns only its lead over that rest, or else
        its gain within that column's values.
        """
        gain = within = groups.gain(self.table.index[name])
        for other in others:
            rest = groups.gain(self.table.index[other])
            if max(within - rest, 0) < gain:
                beside = self._beside(name, other)
                lead = within - rest * min(beside.association / _CLOSE, 1)
                gain = min(gain, max(lead, beside.gain))
        return gain

    @cached_property
    def _pairs_tried(self) -> tuple[int, int]:
        possible = math.comb(len(self.candidates), 2)
        return min(self._pair_cap, possible), possible

    @cached_property
    def _interactions(self) -> dict[tuple[str, str], float]:
        """The pairs that gain far more together than apart, and how much more. It takes one job."""
        names = sorted(self.candidates, key=lambda n: (n not in self.preferred, -self._alone(n)))
        pairs, found = self._first_pairs(names), {}
        for (a, b), joint in zip(pairs, self.table.of(pairs), strict=True):
            apart = self.table.one(a), self.table.one(b)
            gain = joint.gain - sum(score.gain for score in apart)
            # The pair's whole expected gain is charged, since thin groups make it less sure.
            extra = float(
                net_information(*np.array([gain, joint.expected_gain]) * self._rows * LN2)
            )
            if extra > max(math.log(len(pairs) / _LEVEL), self._alone(a) + self._alone(b)):
                found[a, b] = extra
        return found

    def _with_partners(self, chosen: Names) -> list[_Offer]:
        """The interacting pairs that are not wholly among the chosen, as the columns they lack."""
        offers = []
        for pair, gain in self._interactions.items():
            new = tuple(name for name in self.candidates if name in pair and name not in chosen)
            others = [name for name in chosen if name not in pair]
            close = (self._beside(n, other).association > _CLOSE for n in new for other in others)
            if new and not any(close):
                partner = next((name for name in pair if name not in new), "each other")
                offers.append(_Offer(new, gain, f"gain together with {partner}"))
        return offers

    def _add(self, offer: _Offer, rule: str, rivals: Sequence[_Offer]) -> None:
        runners_up = [
            (list(rival.columns), self._bits(self._total + rival.gain))
            for rival in islice((rival for rival in rivals if rival is not offer), RUNNERS_UP)
        ]
        self.current += offer.columns
        self._gains.update(dict.fromkeys(offer.columns, offer.merit))
        columns = self._indices(self.current)
        self._groups = self._groups.extended(columns, _FURTHER_LEVELS, _FURTHER_SHARE)
        grouped = float(self._groups.information_by_column().sum())
        self._total = max(self._total + offer.gain, grouped)
        self._visited.add(frozenset(self.current))
        self.steps.append(Step("add", list(offer.columns), self._score(), rule, runners_up))

    def _remove_weakest(self, must: bool) -> bool:
        """Remove a column that is not needed, or if one `must` go, the one that adds least.

        Trying a column means growing groups without it. Its worth seldom falls as others leave, so
        the one that was last worth least is tried again until a fresh figure is the least.
        """
        removable = [
            name
            for name in reversed(self.current)  # so that in a tie the earlier column stays
            if name not in self._pinned and frozenset(self.current) - {name} not in self._visited
        ]
        used = self._groups.information_by_column()

        def standing(name: str) -> tuple:
            """Untried columns come first, and of those the ones that the groups use least."""
            if name in self._last_tried:
                margin = _MARGIN * (name in self.preferred)
                return 1, _z(self._last_tried[name][0].gain) + margin
            alone = round(self._alone(name), 6)
            return 0, name in self.preferred, used[self.table.index[name]], alone

        tried: dict[str, Groups] = {}
        while removable:
            name = min(removable, key=standing)
            rest = tuple(other for other in self.current if other != name)
            is_fresh = name in self._last_tried and self._last_tried[name][1] == self.current
            if is_fresh and not must:
                return False
            if name not in tried:
                tried = {name: self._groups_without(name, rest)}
            if not is_fresh:
                self._last_tried[name] = self._kept(name, rest, tried[name]), self.current
            offer = self._last_tried[name][0]
            self._gains[name] = offer.gain
            if is_fresh or not self._is_worthwhile(offer):
                rule = FOR_THE_NUMBER if is_fresh else ADDS_NOTHING
                self.current, self._groups = rest, tried[name]
                grouped = float(self._groups.information_by_column().sum())
                left = min(self._total, max(self._total - offer.gain, grouped))
                self._total = left if rest else 0.0
                self._visited.add(frozenset(rest))
                self.steps.append(Step("remove", [name], self._score(), rule))
                return True
        return False

    def _groups_without(self, name: str, rest: Names) -> Groups:
        groups = self._groups.without(self.table.index[name])
        if groups is self._groups:
            return groups
        return groups.extended(self._indices(rest), _MENDING_LEVELS)

    def _kept(self, name: str, rest: Names, groups: Groups) -> _Offer:
        """What a chosen column adds to the rest."""
        gains = [self._added(name, rest, groups)]
        gains += [offer.gain for offer in self._with_partners(rest) if offer.columns == (name,)]
        # While the joint values are few, they also show columns that matter only all together.
        if math.prod(self.table.one(n).groups for n in self.current) <= self._rows / 2:
            evidence = Evidence(self.table, self.n_tried)
            rise = evidence.joint([(name, rest)])
            gains += (rise.adjusted[evidence.significant(rise)] * self._rows * LN2).tolist()
        return _Offer((name,), max(gains))

    def entry_gains(self) -> dict[str, float]:
        gains = {name: self._bits(gain) for name, gain in self._gains.items()}
        gains |= self._earlier_gains
        return {name: gains[name] for name in self.current if name in gains}

    def gains_left(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """As in `Search`. For a column that matters only beside others, association stands in."""
        bar, left = math.log(max(self.n_tried, 1) / _FIRST_LEVEL), {}
        for name in names:
            alone, besides = self._alone(name), (self._beside(name, c) for c in self.current)
            if alone > bar:
                left[name] = np.array([beside.gain / alone for beside in besides])
            elif any(name in pair for pair in self._interactions):
                left[name] = np.array([1 - beside.association for beside in besides])
        return left
