"""Finding two columns that matter only together, at a large node where none matters alone."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.stats.entropy import LN2
from sparkid3.core.stats.significance import p_value, z_score
from sparkid3.core.stats.subset_score import score_summaries
from sparkid3.core.tree.split_rule import STRONG_LEVEL

MAX_COLUMNS = 40
_ROWS_PER_GROUP = 5


def candidate_pairs(n_values: np.ndarray, rows: float) -> list[tuple[int, int]]:
    """Pairs, among the columns with fewest values, whose groups would be large enough to judge."""
    varying = np.flatnonzero(n_values > 1)
    columns = np.sort(varying[np.argsort(n_values[varying], kind="stable")[:MAX_COLUMNS]])
    return [
        (a, b)
        for a, b in combinations(columns.tolist(), 2)
        if n_values[a] * n_values[b] * _ROWS_PER_GROUP <= rows
    ]


def interacting_pair(
    counter: Counter, pairs: list[tuple[int, int]], totals: np.ndarray, unit: int
) -> int | None:
    """The position of the pair of features that is highly significant, if any is."""
    scores = score_summaries([()] * len(pairs), counter.summarise(pairs), totals, unit)
    nats = scores[0].rows * LN2
    information = np.array([score.gain for score in scores]) * nats
    expected = np.array([score.expected_gain for score in scores]) * nats
    best = int(np.argmax(np.round(z_score(information, expected), 6)))
    return best if p_value(information[best], expected[best]) * len(pairs) < STRONG_LEVEL else None
