"""A growing tree, held as one set of arrays per depth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.tree.split_finder import Splits
from sparkid3.core.tree.structure import LEAF, WEIGHED, Reason


class Level:
    """The nodes at one depth, filled in as they are decided."""

    def __init__(self, first: int, parent: np.ndarray, counts: np.ndarray, codes: Ragged) -> None:
        size = len(parent)
        self.first, self.parent, self.counts, self.codes = first, parent, counts, codes
        self.feature, self.cut = np.full(size, LEAF, np.int32), np.zeros(size, np.int32)
        self.gain, self.strong = np.zeros(size), np.zeros(size, bool)
        self.reason = np.full(size, Reason.NO_CANDIDATE, np.uint8)
        self.n_weighed = np.zeros(size, np.int32)
        self.weighed = Ragged.of(np.zeros(size, np.int64), np.empty(0, WEIGHED))
        self.partners = np.full((size, 2), -1)
        self.searched = np.zeros(size, bool)  # for an interaction, here or above, in vain

    def record(self, batch_range: Sequence[Splits]) -> Level:
        """Take each batch's splits, and return the level below."""

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(batch, name) for batch in batch_range])

        at = joined("nodes") - self.first
        for name in ("feature", "cut", "gain", "reason", "strong", "n_weighed"):
            getattr(self, name)[at] = joined(name)
        weighed = Ragged.join([batch.weighed for batch in batch_range]).take(np.argsort(at))
        lengths = np.zeros(len(self.parent), np.int64)
        lengths[np.sort(at)] = weighed.lengths
        self.weighed = Ragged.of(lengths, weighed.data)
        order = np.argsort(joined("parents"), kind="stable")
        parent = joined("parents")[order]
        codes = Ragged.join([batch.child_codes for batch in batch_range]).take(order)
        below = Level(self.first + len(self.parent), parent, joined("child_counts")[order], codes)
        below.partners = self.partners[parent - self.first]
        below.searched = self.searched[parent - self.first]
        return below
