"""Groups of rows that the data can support: the leaves of a small tree on the chosen columns.

The tree is never shown and predicts nothing. It exists so that every candidate can be counted
within its leaves in one pass, so it is bounded by the size of those counts and can be extended
without being grown again.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.data.copies import RARE_ROWS
from sparkid3.core.data.schema import MISSING
from sparkid3.core.data.supervised_binning import optimal_ends
from sparkid3.core.errors import changed_input
from sparkid3.core.selection.bands import MANY_IDS
from sparkid3.core.selection.subset_table import SubsetScores
from sparkid3.core.stats.conditional_gain import Nesting, gain_by_leaf, gain_within
from sparkid3.core.stats.entropy import impurity
from sparkid3.core.tree.histogram import NodeBatches
from sparkid3.core.tree.structure import LEAF, Branches

# The counts of all candidates within all leaves must fit in this many cells.
_MAX_CELLS = 1 << 22
_MIN_LEAVES, _MAX_LEAVES = 8, 2048
# A category keeps at most this many values apart, and its rarer ones are pooled.
_MAX_VALUES = 1024
# To split a leaf quickly, a column's values are first joined into at most this many runs.
_MAX_RUNS = 64
# When values are put in order, this many rows of the leaf's class shares steady the rare ones.
_PRIOR_ROWS = 10
# Each further branch must add this share of the column's information in the leaf.
_BRANCH_SHARE = 0.1
_SPLIT_CHARGE = 1.0


class GroupCounter:
    """Counts columns within the leaves of a tree, with each category's rare values as one."""

    def __init__(self, table: SubsetScores) -> None:
        self.table, self.stats = table, table.stats
        self.unit = self.stats.unit / self.stats.evidence
        # For each column, the place of each of its codes in the tables that `count` gives.
        self.places = [self._places(i) for i in range(len(self.stats.features))]
        self.widths = np.array([places.max() + 1 for places in self.places], np.int64)
        cells = max(int(self.widths.sum()), 1) * len(self.stats.totals)
        self.max_leaves = min(max(_MAX_CELLS // cells, _MIN_LEAVES), _MAX_LEAVES)

    def _places(self, column: int) -> np.ndarray:
        feature = self.stats.features[column]
        if feature.ordered or len(feature.values) <= MANY_IDS:
            return np.arange(feature.width)
        sizes = self.stats.counts[column].weight_by_code() / self.unit
        own = sizes >= RARE_ROWS
        own[np.argsort(-sizes, kind="stable")[_MAX_VALUES:]] = False
        own[MISSING] = True
        return np.where(own, np.cumsum(own) - 1, own.sum())

    def is_ordered(self, column: int) -> bool:
        return self.stats.features[column].ordered

    def whole(self, column: int) -> np.ndarray:
        """A column's (classes, codes) weights over all rows. They are known without a pass."""
        counts = self.stats.counts[column]
        table = np.zeros((len(self.stats.totals), self.widths[column]))
        np.add.at(table, (counts.klass, self.places[column][counts.code]), counts.weight)
        return table

    def count(self, root: Node, columns: Sequence[int]) -> dict[int, np.ndarray]:
        """Each column's (classes, codes, leaves) weights, in one pass."""
        if not root.children or not columns:
            return {column: self.whole(column)[..., None] for column in columns}
        tree, number = self._branches(root)
        leaves, wanted = root.leaves(), np.array(sorted(columns))
        nodes = np.array([number[leaf] for leaf in leaves])
        totals = np.array([leaf.totals for leaf in leaves])
        sizes = np.ceil(totals / self.stats.unit)
        plan = NodeBatches.plan(nodes, sizes, wanted, self.stats.widths[wanted])
        ends = np.cumsum(self.widths[wanted])
        places = np.concatenate(
            [self.places[c] + end - self.widths[c] for c, end in zip(wanted, ends, strict=True)]
        )
        leaf_of = np.zeros(tree.n_nodes, np.int64)
        leaf_of[nodes] = np.arange(len(nodes))
        dense = np.zeros((totals.shape[1], ends[-1], len(leaves)))
        counter = self.table.counter.at(tree, nodes, int(self.stats.totals.sum()))
        for batch, histogram in enumerate(counter.count(plan)):
            span = plan.span(batch)
            class_slot, entry = np.nonzero(histogram.counts)
            node, slot = np.divmod(histogram.slots[entry].astype(np.int64), len(places))
            classes = np.argsort(~plan.present[span], axis=1, kind="stable")
            cell = classes[node, class_slot], places[slot], leaf_of[plan.nodes[span][node]]
            weights = histogram.counts[class_slot, entry].astype(float)
            np.add.at(dense.ravel(), np.ravel_multi_index(cell, dense.shape), weights)
        if not np.array_equal(dense[:, : ends[0]].sum(axis=1).T, totals):
            raise changed_input()
        return dict(zip(wanted.tolist(), np.split(dense, ends[:-1], axis=1), strict=True))

    def _branches(self, root: Node) -> tuple[Branches, dict[Node, int]]:
        nodes, parent = [root], [-1]
        for number, node in enumerate(nodes):
            nodes += node.children
            parent += [number] * len(node.children)
        codes = [node.codes for node in nodes]
        tree = Branches(
            self.stats.features,
            np.array(parent),
            np.array([node.column for node in nodes]),
            np.array([node.upper for node in nodes]),
            Ragged.of(np.array([len(each) for each in codes]), np.concatenate(codes)),
            np.array([node.takes_others for node in nodes]),
        )
        return tree, {node: number for number, node in enumerate(nodes)}

    def branches(self, column: int, table: np.ndarray, parts: list[np.ndarray]) -> tuple[Node, ...]:
        """A child for each part of the codes in `table`, which is (classes, codes).

        An ordered column's parts are ascending bands, and then perhaps the missing value alone.
        """
        feature, places = self.stats.features[column], self.places[column]
        children = [Node(table[:, part].sum(axis=1)) for part in parts]
        if feature.ordered:
            uppers = [int(part[-1]) for part in parts]
            uppers[int(np.argmax(uppers))] = len(feature.values)
            return tuple(
                replace(child, upper=upper) if upper else replace(child, codes=np.array([MISSING]))
                for child, upper in zip(children, uppers, strict=True)
            )
        # The pooled rare values may be very many, so their child lists none.
        others = self.widths[column] - 1 if self.widths[column] < feature.width else -1
        return tuple(
            replace(child, codes=part[part == MISSING], takes_others=True)
            if others in part
            else replace(child, codes=np.flatnonzero(np.isin(places, part)))
            for child, part in zip(children, parts, strict=True)
        )


@dataclass(frozen=True, eq=False)
class Node:
    """`upper`, `codes` and `takes_others` describe the branch to it, as in `Branches`."""

    totals: np.ndarray  # weight by class
    upper: int = 0
    codes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    takes_others: bool = False
    column: int = LEAF
    children: tuple[Node, ...] = ()
    information: float = 0.0  # what its split gains, net of chance

    def descendants(self) -> Iterator[Node]:
        """Itself and all below it, depth first."""
        yield self
        for child in self.children:
            yield from child.descendants()

    def leaves(self) -> list[Node]:
        return [node for node in self.descendants() if not node.children]

    def replacing(self, new: dict[Node, Node]) -> Node:
        if self in new or not self.children:
            return new.get(self, self)
        return replace(self, children=tuple(child.replacing(new) for child in self.children))


class Groups:
    """One tree, and what each column adds within its leaves."""

    def __init__(self, counter: GroupCounter, root: Node | None = None) -> None:
        self.counter, self.root = counter, root or Node(counter.stats.totals.astype(float))
        self._tables: dict[int, np.ndarray] = {}
        self._gains: dict[int, float] = {}

    @classmethod
    def by_values(cls, counter: GroupCounter, column: int) -> Groups:
        """A group for each value or bin of one column, as far as the bound on leaves allows."""
        table, root = counter.whole(column), cls(counter).root
        seen, most = np.flatnonzero(table.sum(axis=0)), counter.max_leaves
        if counter.is_ordered(column):
            parts = _runs(seen[seen > MISSING], most) + _runs(seen[seen == MISSING], 1)
        else:
            parts = _runs(seen[_by_class_share(table[:, seen] / counter.unit)], most)
        if len(parts) < 2:
            return cls(counter)
        children = counter.branches(column, table, parts)
        return cls(counter, replace(root, column=column, children=children))

    def information_by_column(self) -> np.ndarray:
        """The net information that the tree's splits on each column gain."""
        splits = [node for node in self.root.descendants() if node.children]
        columns = np.array([node.column for node in splits], np.int64)
        return np.bincount(columns, [n.information for n in splits], len(self.counter.widths))

    def gain(self, column: int) -> float:
        """The column's net information within the leaves. The first call counts every column."""
        if column not in self._gains:
            ordered = self.counter.is_ordered(column)
            self._gains[column] = gain_within(self._table(column), ordered, self._nesting)
        return self._gains[column]

    def association(self, column: int) -> float:
        """How far the column goes with the leaves: 0 if it is independent, and 1 for a copy.

        This is Pearson's mean square contingency less its expectation, cut off at 1.
        """
        table = self._table(column).sum(axis=0)
        table = table[table.any(axis=1)]
        contingency = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
        chance = (table.shape[0] - 1) * (table.shape[1] - 1) / table.sum()
        return float(np.clip(contingency - chance, 0, 1))

    def _table(self, column: int) -> np.ndarray:
        if not self._tables:
            self._tables = self.counter.count(self.root, range(len(self.counter.widths)))
        return self._tables[column] / self.counter.unit

    @cached_property
    def _nesting(self) -> Nesting:
        nodes: list[list[int]] = []

        def visit(node: Node, first: int, parent: int, depth: int) -> int:
            number, end = len(nodes), first + (not node.children)
            nodes.append([])
            for child in node.children:
                end = visit(child, end, number, depth + 1)
            nodes[number] = [first, end, parent, depth]
            return end

        visit(self.root, 0, -1, 0)
        return Nesting(*np.array(nodes).T)

    def without(self, column: int) -> Groups:
        """With every split on the column undone, and all below it."""
        cut = {
            node: replace(node, column=LEAF, children=(), information=0.0)
            for node in self.root.descendants()
            if node.column == column
        }
        return Groups(self.counter, self.root.replacing(cut)) if cut else self

    def extended(self, columns: Sequence[int], levels: int, share: float = 1) -> Groups:
        """With its leaves split on these columns while that pays, at one pass a level.

        The new leaves take at most `share` of the room that is left for leaves.
        """
        groups, n_leaves = self, len(self.root.leaves())
        most = n_leaves + math.ceil(share * (self.counter.max_leaves - n_leaves))
        for _ in range(levels if columns else 0):
            if not (splits := groups._splits(columns, most)):
                break
            groups = Groups(self.counter, groups.root.replacing(splits))
        return groups

    def _splits(self, columns: Sequence[int], most: int) -> dict[Node, Node]:
        """Each leaf that is worth splitting, with its split, as far as there is room."""
        counter, leaves = self.counter, self.root.leaves()
        room, splits = most - len(leaves), dict[Node, Node]()
        if room < 1:
            return splits
        tables = self._tables or counter.count(self.root, columns)
        gains = np.array(
            [gain_by_leaf(tables[c] / counter.unit, counter.is_ordered(c)) for c in columns]
        )
        best, charge = gains.max(axis=0), math.log(len(columns)) + _SPLIT_CHARGE
        for leaf in np.argsort(-best, kind="stable")[: np.count_nonzero(best > charge)]:
            column = columns[int(gains[:, leaf].argmax())]
            table = tables[column][..., leaf]
            parts = _divided(table / counter.unit, counter.is_ordered(column))
            if 1 < len(parts) <= room + 1:
                room -= len(parts) - 1
                node, children = leaves[leaf], counter.branches(column, table, parts)
                gained = impurity(node.totals) - sum(impurity(child.totals) for child in children)
                net = float(min(best[leaf], gained / counter.unit)) - charge
                splits[node] = replace(node, column=column, children=children, information=net)
            if not room:
                break
        return splits


def _divided(table: np.ndarray, ordered: bool) -> list[np.ndarray]:
    """The codes that occur in `table`, (classes, codes), in a few parts that behave alike."""
    seen = np.flatnonzero(table.sum(axis=0))
    apart = _runs(seen[seen == MISSING], 1) if ordered else []
    order = seen[seen > MISSING] if ordered else seen[_by_class_share(table[:, seen])]
    runs = _runs(order, _MAX_RUNS)
    if not runs:
        return apart
    starts = np.cumsum([0, *map(len, runs)])
    ends = optimal_ends(np.add.reduceat(table[:, order], starts[:-1], axis=1).T, _BRANCH_SHARE)
    return np.split(order, starts[ends[:-1] + 1]) + apart


def _runs(codes: np.ndarray, most: int) -> list[np.ndarray]:
    return np.array_split(codes, min(len(codes), most)) if len(codes) else []


def _by_class_share(table: np.ndarray) -> np.ndarray:
    """The columns of `table` in order along the direction in which their class shares vary most."""
    sizes = table.sum(axis=0)
    offsets = (table - np.outer(table.sum(axis=1) / sizes.sum(), sizes)) / (sizes + _PRIOR_ROWS)
    direction = np.linalg.svd(offsets * np.sqrt(sizes), full_matrices=False)[0][:, 0]
    return np.argsort(direction @ offsets, kind="stable")
