"""`mergeValues` for the textbook's rule: joining branches whose classes are spread alike."""

from __future__ import annotations

import numpy as np

from sparkid3.core.stats.entropy import TOLERANCE, first_best, impurity

_MAX_BRANCHES = 64  # merging takes time in the cube of the branches
_CELLS_AT_ONCE = 1 << 19


def merged_branches(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each branch, the branch that it joins. `rows` is (classes, branches), split by split.

    The cheapest pair is merged while it loses at most (classes - 1) ln(rows) / 2 nats, which is
    what BIC charges for a branch. Two branches always remain.
    """
    starts = np.cumsum(lengths) - lengths
    target = np.arange(rows.shape[1])
    for length in np.unique(lengths[lengths > 2]):
        firsts = starts[lengths == length]
        step = max(1, _CELLS_AT_ONCE // (len(rows) * int(length) ** 2))
        for part in np.split(firsts, range(step, len(firsts), step)):
            branches = part[:, None] + np.arange(length)
            merge = _merge_many if length > _MAX_BRANCHES else _merge
            target[branches] = part[:, None] + merge(rows[:, branches].astype(np.float64))
    return target


def _merge(rows: np.ndarray) -> np.ndarray:
    """`rows` is (classes, splits, branches)."""
    _, n_splits, n_branches = rows.shape
    totals = rows.sum(axis=2)
    size = totals.sum(axis=0)
    allowed = (np.count_nonzero(totals, axis=0) - 1) * np.log(size) / 2
    target = np.tile(np.arange(n_branches), (n_splits, 1))
    own = impurity(rows, 0)
    loss = impurity(rows[..., None] + rows[:, :, None], 0) - own[..., None] - own[:, None]
    loss[:, np.arange(n_branches), np.arange(n_branches)] = np.inf
    live = np.arange(n_splits)
    for _ in range(n_branches - 2):
        best = first_best(-loss[live].reshape(len(live), -1), TOLERANCE * size[live])
        kept, gone = np.divmod(best, n_branches)
        going = loss[live, kept, gone] <= allowed[live]
        live, kept, gone = live[going], kept[going], gone[going]
        if not len(live):
            break
        target[live] = np.where(target[live] == gone[:, None], kept[:, None], target[live])
        rows[:, live, kept] += rows[:, live, gone]
        own[live, kept] = impurity(rows[:, live, kept], 0)
        fresh = impurity(rows[:, live] + rows[:, live, kept, None], 0)
        fresh -= own[live] + own[live, kept, None]
        position = np.arange(n_branches)
        fresh[(target[live] != position) | (position == kept[:, None])] = np.inf
        loss[live, kept], loss[live, :, kept] = fresh, fresh
        loss[live, gone], loss[live, :, gone] = np.inf, np.inf
    return target


def _merge_many(rows: np.ndarray) -> np.ndarray:
    """With very many branches, first pool those whose largest class has a similar share."""
    targets = []
    for split in rows.transpose(1, 0, 2):
        levels = max(1, _MAX_BRANCHES // np.count_nonzero(split.sum(axis=1)))
        share = split.max(axis=0) / split.sum(axis=0)
        likeness = split.argmax(axis=0) * levels + np.ceil(share * levels) - 1
        _, first, pool = np.unique(likeness, return_index=True, return_inverse=True)
        if not 1 < len(first) <= _MAX_BRANCHES:
            order = np.lexsort((share, split.argmax(axis=0)))
            rank = np.argsort(order) * _MAX_BRANCHES // len(order)
            _, first, pool = np.unique(rank, return_index=True, return_inverse=True)
        pools = np.stack([np.bincount(pool, counts) for counts in split])
        targets.append(first[_merge(pools[:, None])[0]][pool])
    return np.array(targets)
