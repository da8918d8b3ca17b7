"""A growing tree, held as one set of arrays per depth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkid3.core.splitting import Splits
from sparkid3.core.tree import LEAF, WEIGHED, Ragged, Reason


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

    def record(self, tiles: Sequence[Splits]) -> Level:
        """Take the tiles' decisions, and return the level below."""

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tile, name) for tile in tiles])

        at = joined("nodes") - self.first
        for name in ("feature", "cut", "gain", "reason", "strong", "n_weighed"):
            getattr(self, name)[at] = joined(name)
        weighed = Ragged.join([tile.weighed for tile in tiles]).take(np.argsort(at))
        lengths = np.zeros(len(self.parent), np.int64)
        lengths[np.sort(at)] = weighed.lengths
        self.weighed = Ragged.of(lengths, weighed.data)
        order = np.argsort(joined("parents"), kind="stable")
        parent = joined("parents")[order]
        codes = Ragged.join([tile.child_codes for tile in tiles]).take(order)
        below = Level(self.first + len(self.parent), parent, joined("child_counts")[order], codes)
        below.partners = self.partners[parent - self.first]
        below.searched = self.searched[parent - self.first]
        return below
