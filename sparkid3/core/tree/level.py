"""A growing tree, held as one set of arrays for each depth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.tree.structure import LEAF, WEIGHED, Reason


@dataclass(frozen=True, eq=False)
class Children:
    """New nodes, with siblings adjacent. The fields are those of `Branches`, and the counts."""

    parent: np.ndarray
    counts: np.ndarray  # (children, classes)
    upper: np.ndarray
    codes: Ragged
    takes_others: np.ndarray


@dataclass(frozen=True, eq=False)
class Splits:
    """What a batch of nodes decided. The fields are those of `FlatTree`."""

    nodes: np.ndarray
    feature: np.ndarray
    gain: np.ndarray
    charge: np.ndarray
    reason: np.ndarray
    n_weighed: np.ndarray
    weighed: Ragged
    children: Children | None


def joined(parts: Sequence[object], name: str) -> Any:
    """One field of several parts, end to end."""
    fields = [getattr(part, name) for part in parts]
    return Ragged.join(fields) if isinstance(fields[0], Ragged) else np.concatenate(fields)


class Level:
    """The nodes at one depth, filled in as they are decided. Their ids begin at `first`."""

    def __init__(self, first: int, nodes: Children) -> None:
        self.first, self.size = first, len(nodes.parent)
        self.parent, self.counts, self.codes = nodes.parent, nodes.counts, nodes.codes
        self.upper, self.takes_others = nodes.upper, nodes.takes_others
        self.feature = np.full(self.size, LEAF, np.int32)
        self.gain, self.charge = np.zeros(self.size), np.zeros(self.size)
        self.reason = np.full(self.size, Reason.NO_CANDIDATE, np.uint8)
        self.n_weighed = np.zeros(self.size, np.int32)
        self.weighed = Ragged.of(np.zeros(self.size, np.int64), np.empty(0, WEIGHED))
        self.searched = np.zeros(self.size, bool)  # the lookahead found nothing here or above

    @classmethod
    def root(cls, totals: np.ndarray) -> Level:
        zero = np.zeros(1, np.int32)
        return cls(
            0, Children(np.array([-1]), totals[None], zero, Ragged.of(zero, zero[:0]), zero > 0)
        )

    def record(self, batches: Sequence[Splits]) -> Level | None:
        """Take each batch's splits, and return the level below if there is one."""
        at = joined(batches, "nodes") - self.first
        for name in ("feature", "gain", "charge", "reason", "n_weighed"):
            getattr(self, name)[at] = joined(batches, name)
        weighed, lengths = joined(batches, "weighed").take(np.argsort(at)), self.weighed.lengths
        lengths[np.sort(at)] = weighed.lengths
        self.weighed = Ragged.of(lengths, weighed.data)
        parts = [batch.children for batch in batches if batch.children]
        if not parts:
            return None
        fields = [joined(parts, name) for name in vars(parts[0])]
        order = np.argsort(fields[0], kind="stable")
        nodes = Children(*(f.take(order) if isinstance(f, Ragged) else f[order] for f in fields))  # type: ignore[arg-type]
        below = Level(self.first + self.size, nodes)
        below.searched = self.searched[nodes.parent - self.first]
        return below
