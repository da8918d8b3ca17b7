"""A tree as one SQL `CASE` expression that predicts as the tree does.

Parsers limit nesting (SQLite's to about 15 `CASE`s), so only `MAX_NESTING` levels are ever open.
In a subtree too tall for the levels left, the largest branch *continues* in its parent's `CASE`,
after a `WHEN` has taken away the rows that belong elsewhere. Every other branch is at most half
its parent's size, so few of them lie on one path; those that still do not fit are written flat,
with their conditions repeated as a guard.
"""

from functools import cache
from typing import NamedTuple

from sparkid3.core.data.schema import Feature
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.dialects import Dialect, dialect_named
from sparkid3.render.outline import subtree_sizes

MAX_NESTING = 10


class _Subtree(NamedTuple):
    """A node whose `WHEN`s are yet to be written."""

    node: int
    nesting: int
    guard: tuple[str, ...]


def tree_sql(flat: FlatTree, dialect: str) -> str:
    writer = _CaseWriter(flat, dialect_named(dialect))
    if flat.n_nodes == 1:
        return writer.outcome(0)
    lines = []
    pending: list[str | _Subtree] = ["END", _Subtree(0, 1, ()), "CASE"]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            lines.append(part)
        else:
            pending.extend(reversed(writer.parts(part)))
    return "\n".join(lines)


class _CaseWriter:
    def __init__(self, flat: FlatTree, dialect: Dialect) -> None:
        self.flat = flat
        self.labels = [dialect.literal(flat.label.kind, label) for label in flat.classes]
        self.tests = {index: _ColumnTests(flat.features[index], dialect) for index in flat.used}
        self.sizes = subtree_sizes(flat)
        self.heights = [0] * flat.n_nodes
        for node, parent in reversed(list(enumerate(flat.parent.tolist()))[1:]):
            self.heights[parent] = max(self.heights[parent], self.heights[node] + 1)

    def outcome(self, node: int) -> str:
        return self.labels[self.flat.prediction[node]]

    def parts(self, subtree: _Subtree) -> list[str | _Subtree]:
        """The lines for one split, with placeholders for the splits below it."""
        node, nesting, guard = subtree
        flat, indent = self.flat, "  " * nesting
        sql = self.tests[flat.feature[node]].sql
        tests = {child: sql(flat.condition(child)) for child in flat.children(node)}
        too_tall = self.heights[node] > MAX_NESTING - nesting + 1
        continued = max(tests, key=self.sizes.__getitem__) if too_tall else None

        def when(*conditions: str) -> str:
            return f"{indent}WHEN {' AND '.join((*guard, *conditions))} THEN"

        parts: list[str | _Subtree] = []
        for child, test in tests.items():
            if child == continued:
                continue
            if flat.feature[child] == LEAF:
                parts.append(f"{when(test)} {self.outcome(child)}")
            elif nesting < MAX_NESTING:
                parts += [f"{when(test)} CASE", _Subtree(child, nesting + 1, ()), f"{indent}END"]
            else:
                parts.append(_Subtree(child, nesting, (*guard, test)))
        if continued is None:
            return [*parts, f"{when() if guard else f'{indent}ELSE'} {self.outcome(node)}"]
        no_branch = f"({tests[continued]}) IS NOT TRUE"
        parts.append(f"{when(no_branch)} {self.outcome(node)}")
        return [*parts, _Subtree(continued, nesting, guard)]


class _ColumnTests:
    """The branch conditions on one column. Each can stand beside `AND` as it is."""

    def __init__(self, feature: Feature, dialect: Dialect) -> None:
        self.feature, self.dialect = feature, dialect
        self.column = dialect.name(feature.name)
        self.is_nan = dialect.is_nan(self.column) if feature.kind in ("double", "float") else None
        self.lookalikes = _lookalikes(feature)
        self.sql = cache(self._sql)

    def _sql(self, condition: Condition) -> str:
        options = self._present(condition)
        if condition.missing:
            options += [f"{self.column} IS NULL", *([self.is_nan] if self.is_nan else [])]
        return f"({' OR '.join(options)})" if len(options) > 1 else "".join(options) or "1 = 0"

    def _present(self, condition: Condition) -> list[str]:
        """The ways in which a value that is not missing can meet the condition."""
        if condition.codes == ():
            return []
        if condition.codes:
            exact = _is_in(self.column, [self._literal(code) for code in condition.codes])
            return [exact, *self._in_any_case(condition.codes)]
        if condition.at_most is not None:
            return [f"{self.column} <= {self._literal(condition.at_most)}"]
        test = "IS NOT NULL" if condition.above is None else f"> {self._literal(condition.above)}"
        # NaN is greater than every number.
        return [f"{self.column} {test}" + (f" AND NOT {self.is_nan}" if self.is_nan else "")]

    def _in_any_case(self, codes: tuple[int, ...]) -> list[str]:
        folded = self.feature.folded_codes
        texts = [self.feature.value(code) for code in codes] if folded else []
        lowered = [
            self.dialect.string(lower)
            for text in texts
            if text.lower() in folded and text.lower() != text.upper()
            for lower in self.dialect.lower_cases(text)
        ]
        if not lowered:
            return []
        test = _is_in(f"lower({self.column})", lowered)
        suspects = [code for text in texts for code in self.lookalikes.get(text.lower(), [])]
        rivals = [self._literal(code) for code in suspects if code not in codes]
        return [f"{test} AND NOT {_is_in(self.column, rivals)}" if rivals else test]

    def _literal(self, code: int) -> str:
        return self.dialect.literal(self.feature.kind, self.feature.value(code))


def _is_in(subject: str, literals: list[str]) -> str:
    if len(literals) == 1:
        return f"{subject} = {literals[0]}"
    return f"{subject} IN ({', '.join(literals)})"


def _lookalikes(feature: Feature) -> dict[str, list[int]]:
    """The values that some engines lower-case unlike Python, keyed by what those make of them.

    They map one letter at a time, which differs for dotted I and final sigma, and could send such
    a value down another value's branch.
    """
    found: dict[str, list[int]] = {}
    for code, text in enumerate(feature.values if feature.folded_codes else [], start=1):
        lowered = "".join(letter.lower()[0] for letter in text)
        if lowered != text.lower():
            found.setdefault(lowered, []).append(code)
    return found
