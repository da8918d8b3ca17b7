"""Keeping the codes of several narrow columns in one byte.

Bundled rows take less room, and one count of a bundle's byte counts all of its columns.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

BUNDLE_CODES = 256
WORD = 8  # rows are padded to a multiple of this, since numpy moves whole words much faster
_WIDEST_SHARED = 32  # a column with more codes has a bundle to itself


class Bundles:
    """Which columns share a bundle, given each column's number of codes.

    A bundle's code is the sum of its columns' codes, each times that column's `step`.
    """

    def __init__(self, widths: np.ndarray, most_codes: int = BUNDLE_CODES) -> None:
        self.widths = widths
        self.of_column, self.step = np.zeros((2, len(widths)), np.int64)
        # The widest columns are placed first, each in the first bundle that has room for it.
        room, n_bundles = np.full(len(widths), most_codes), 0
        used = np.ones(len(widths), np.int64)
        for column in np.argsort(-widths, kind="stable").tolist():
            width = max(int(widths[column]), 2)  # so that every step fits a byte
            is_alone = width > min(_WIDEST_SHARED, most_codes)
            bundle = n_bundles if is_alone else int(np.argmax(room >= width))
            self.of_column[column], self.step[column] = bundle, used[bundle]
            used[bundle] *= width
            room[bundle] = 0 if is_alone else most_codes // used[bundle]
            n_bundles = max(n_bundles, bundle + 1)
        self.n_bundles, self.n_codes = n_bundles, used[:n_bundles]
        self.row_length = max(1, -(-n_bundles // WORD)) * WORD
        self.is_shared = np.bincount(self.of_column)[self.of_column] > 1  # by column

    @cached_property
    def look_up(self) -> tuple[np.ndarray, np.ndarray]:
        """A table and each column's start in it: `table[start + bundle's code]` is its own code.

        The last start is an extra one, from which every code leads to 0.
        """
        longest = max(BUNDLE_CODES, int(self.widths.max(initial=0)))
        shared = np.flatnonzero(self.is_shared)
        own = np.arange(BUNDLE_CODES) // self.step[shared, None] % self.widths[shared, None]
        table = np.concatenate([np.arange(longest), np.zeros(longest, np.int64), own.ravel()])
        starts = np.append(np.zeros(len(self.widths), np.int64), longest)
        starts[shared] = 2 * longest + BUNDLE_CODES * np.arange(len(shared))
        return table.astype(np.min_scalar_type(longest - 1)), starts

    def codes(self, bundled: np.ndarray, column: int) -> np.ndarray:
        """One column of the (rows, bundles) array."""
        table, starts = self.look_up
        codes = bundled[:, self.of_column[column]]
        return table[starts[column] :].take(codes) if self.is_shared[column] else codes
