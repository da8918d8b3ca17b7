"""Whether a column really raises the joint gain of others, or only seems to by luck."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparkid3.core.selection.subset_table import Names, SubsetScores
from sparkid3.core.stats.entropy import LN2
from sparkid3.core.stats.significance import p_value

LEVEL = 0.001  # the chance, per step, of admitting a column that is pure noise
LARGE_SHARE, LARGE_LEVEL, TINY_ROWS = 0.05, 0.05, 50
# Shuffling all the labels is not quite shuffling them within groups. In groups with a rare class
# a noise column can gain up to a fifth more than the former suggests.
_NULL_ALLOWANCE = 1.2

type Claim = tuple[str, Names]  # a column, and the others to which it should add something


@dataclass(frozen=True)
class Rise:
    """What adding a column does, in bits. The fields are arrays of one shape."""

    raw: np.ndarray
    adjusted: np.ndarray
    p: np.ndarray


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
        """What each column adds to each anchor, in arrays of the shape (anchors, columns)."""
        pairs = self.scores.pairs(anchors, columns)
        alone = (self.scores.singles(anchors, f)[:, None] for f in ("gain", "expected_gain"))
        return self._rise(pairs.gain, pairs.expected_gain, *alone)

    def significant(self, rise: Rise) -> np.ndarray:
        return (rise.adjusted > 0) & (rise.p * self.tests < LEVEL)

    def large(self, rise: Rise) -> np.ndarray:
        """Small tables cannot reach the strict level, so a large rise may pass a lax one."""
        plausible = (rise.p * self.tests < LARGE_LEVEL) | (self.whole.rows < TINY_ROWS)
        return plausible & (rise.adjusted > LARGE_SHARE * self.whole.class_entropy)

    def strength(self, columns: Sequence[str], among: Sequence[str]) -> np.ndarray:
        """The most that each column tells alone or given one other."""
        given = self.given_each(among, columns).adjusted.max(axis=0)
        return np.maximum(self.scores.singles(columns, "adjusted_gain"), given)
