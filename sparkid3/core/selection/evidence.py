"""Whether a column really adds something to others, or only seems to by luck.

The first test is on the joint gain. Joint groups shrink as columns are added, until that test
can see nothing. It is then replaced by low-order ones: the column must add something given each
of the others in turn, on its own or together with one partner.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparkid3.core.selection.subset_table import Names, SubsetScores
from sparkid3.core.stats.entropy import LN2
from sparkid3.core.stats.significance import p_value
from sparkid3.core.stats.subset_score import SubsetScore

LEVEL = 0.001  # the chance, per step, of admitting a column that is pure noise
LARGE_SHARE, LARGE_LEVEL, TINY_ROWS = 0.05, 0.05, 50
CROWDED_SHARE = 0.2  # of the class entropy, expected by chance alone
# Shuffling all the labels is not quite shuffling them within groups. In groups with a rare class
# a noise column can gain up to a fifth more than the former suggests.
_NULL_ALLOWANCE = 1.2

type Claim = tuple[str, Names]  # a column, and the others to which it should add something


@dataclass(frozen=True)
class Support:
    rule: str
    bits: float
    low_order: bool = False


@dataclass(frozen=True)
class Rise:
    """What adding a column does, in bits. The fields are arrays of one shape."""

    raw: np.ndarray
    adjusted: np.ndarray
    p: np.ndarray


def is_crowded(score: SubsetScore) -> bool:
    """Its groups are so small that chance explains much of the label."""
    return score.expected_gain > CROWDED_SHARE * score.class_entropy


class Evidence:
    """The level is shared among `tests`, the number of claims that could have been made."""

    def __init__(self, scores: SubsetScores, tests: int) -> None:
        self.scores, self.tests, self.whole = scores, tests, scores.one()

    def _rise(
        self, gain: np.ndarray, expected: np.ndarray, old_gain: np.ndarray, old_expected: np.ndarray
    ) -> Rise:
        raw, chance = gain - old_gain, expected - old_expected
        null = chance * np.where(old_expected > 0, _NULL_ALLOWANCE, 1)
        # Near saturation chance hardly rises, but the earlier score's own noise remains.
        noise, nats = np.maximum(chance, old_expected / 4), self.whole.rows * LN2
        return Rise(raw, raw - chance, p_value((raw - null + noise) * nats, noise * nats))

    def joint(self, claims: Sequence[Claim]) -> Rise:
        subsets = [(*rest, column) for column, rest in claims] + [rest for _, rest in claims]
        figures = np.array([(s.gain, s.expected_gain) for s in self.scores.of(subsets)])
        after, before = figures.reshape(2, -1, 2)
        return self._rise(after[:, 0], after[:, 1], before[:, 0], before[:, 1])

    def given_each(self, anchors: Sequence[str], columns: Sequence[str]) -> Rise:
        """(anchors, columns)."""
        pairs = self.scores.pairs(anchors, columns)
        alone = (self.scores.singles(anchors, f)[:, None] for f in ("gain", "expected_gain"))
        return self._rise(pairs.gain, pairs.expected_gain, *alone)

    def significant(self, rise: Rise) -> np.ndarray:
        return (rise.adjusted > 0) & (rise.p * self.tests < LEVEL)

    def large(self, rise: Rise) -> np.ndarray:
        """Small tables cannot reach the strict level, so a large rise may pass a lax one."""
        plausible = (rise.p * self.tests < LARGE_LEVEL) | (self.whole.rows < TINY_ROWS)
        return plausible & (rise.adjusted > LARGE_SHARE * self.whole.class_entropy)

    def by_joint_gain(self, claims: Sequence[Claim], allow_large: bool) -> list[Support | None]:
        rise = self.joint(claims)
        passes = self.significant(rise), self.large(rise) & allow_large, rise.adjusted
        return [
            Support(f"{'significant' if significant else 'large'} joint gain", float(bits))
            if significant or large
            else None
            for significant, large, bits in zip(*passes, strict=True)
        ]

    def by_low_order(self, claims: Sequence[Claim]) -> list[Support | None]:
        """For claims that failed the joint test, in case it was too blind to judge them."""
        anchors = list(dict.fromkeys(name for _, rest in claims for name in rest))
        columns = list(dict.fromkeys(column for column, _ in claims))
        row, place = ({name: i for i, name in enumerate(each)} for each in (anchors, columns))
        given, joint = self.given_each(anchors, columns), self.joint(claims)
        passes = self.significant(given)
        alone = np.maximum(self.scores.singles(columns, "adjusted_gain"), 0)
        supports: list[Support | None] = [None] * len(claims)
        partners = {}
        for i, (column, rest) in enumerate(claims):
            if len(rest) < 2:
                continue
            at = [row[name] for name in rest], place[column]
            bits, crowded = given.adjusted[at], is_crowded(self.scores.one(*rest))
            # If the groups are large, and even the raw gain falls far short, it is redundant.
            could_hide = crowded | (2 * joint.raw[i] >= bits)
            best = int(np.argmax(bits))
            if passes[at].all() and could_hide[np.argmin(bits)]:
                rule = "gain given each chosen column (joint groups too small to judge)"
                supports[i] = Support(rule, float(bits.min()), low_order=True)
            elif passes[at][best] and could_hide[best] and bits[best] > 2 * alone[at[1]]:
                partners[i] = rest[best]
        for i, support in self._with_partners(claims, partners).items():
            supports[i] = support
        return supports

    def _with_partners(
        self, claims: Sequence[Claim], partners: dict[int, str]
    ) -> dict[int, Support]:
        triples = [
            (i, (claims[i][0], (partner, other)))
            for i, partner in partners.items()
            for other in claims[i][1]
            if other != partner
        ]
        owner, rise = np.array([i for i, _ in triples]), self.joint([claim for _, claim in triples])
        passes = self.significant(rise)
        return {
            i: Support(
                f"gain together with {partner} (joint groups too small to judge)",
                float(rise.adjusted[owner == i].min()),
                low_order=True,
            )
            for i, partner in partners.items()
            if passes[owner == i].all()
        }

    def strength(self, columns: Sequence[str], among: Sequence[str]) -> np.ndarray:
        """The most that each column tells alone or given one other."""
        given = self.given_each(among, columns).adjusted.max(axis=0)
        return np.maximum(self.scores.singles(columns, "adjusted_gain"), given)
