"""Scoring splits for a numeric label, whose bins were counted as classes.

Each bin is counted as part high and part low, in proportion to its mean. For these two classes the
information of a split, divided by the node's dispersion, is the fall in squared error over twice
the variance: the log likelihood ratio of a normal label. So one split finder serves both tasks.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sparkid3.core.tree.segments import Segments

_STEPS = 1 << 12  # whole numbers keep the sums exact, in whatever order they are added


def as_two_classes(
    segments: Segments, totals: np.ndarray, means: np.ndarray, unit: int
) -> tuple[Segments, np.ndarray, np.ndarray, np.ndarray]:
    """New segments, their totals and scale as `Criterion` takes them, and each node's dispersion.

    `totals` and `means` are (bins, nodes).
    """
    rows = totals.sum(axis=0)
    offsets = np.where(totals > 0, means - (totals * means).sum(axis=0) / rows, 0)
    # Shares stay near a half, where information is closest to squared error.
    share = 0.5 + offsets / np.maximum(np.abs(offsets).max(axis=0), 1e-300) / 4
    steps = np.rint(share * _STEPS).astype(np.int64)
    dispersion = 4 * (totals * (share - 0.5) ** 2).sum(axis=0) / rows

    def two_classes(counts: np.ndarray, high_steps: np.ndarray) -> np.ndarray:
        high = np.einsum("be,be->e", counts, high_steps, dtype=np.int64, casting="unsafe")
        return np.stack([counts.sum(axis=0, dtype=np.int64) * _STEPS - high, high])

    entries_by_node = np.bincount(segments.nodes, segments.lengths).astype(np.int64)
    by_entry = np.repeat(steps.astype(np.int16), entries_by_node, axis=1)
    return (
        replace(segments, counts=two_classes(segments.counts, by_entry)),
        two_classes(totals, steps),
        np.full((2, len(rows)), 1 / (_STEPS * unit)),
        np.maximum(dispersion, 1e-300),
    )
