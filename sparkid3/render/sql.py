"""A tree as one SQL `CASE` expression that predicts as the tree does.

Parsers limit nesting (SQLite's to about 15 `CASE`s), so only `MAX_NESTING` levels are ever open.
In a subtree too tall for the levels left, the largest branch *continues* in its parent's `CASE`,
after a `WHEN` has taken away the rows that belong elsewhere. Every other branch is at most half
its parent's size, so few of them lie on one path; those that still do not fit are written flat,
with their conditions repeated as a guard.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from sparkid3.core.data.matching import ignores_padding
from sparkid3.core.data.schema import Feature
from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.paths import class_of_interest
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.dialects import Dialect, dialect_named
from sparkid3.render.outline import subtree_sizes

MAX_NESTING = 10
OUTPUTS = ("prediction", "probability", "leaf")


class _Subtree(NamedTuple):
    """A node whose `WHEN`s are yet to be written."""

    node: int
    nesting: int
    guard: tuple[str, ...]


def tree_sql(flat: FlatTree, dialect: str, output: str = "prediction", label: Any = None) -> str:
    spelling = dialect_named(dialect)
    writer = _CaseWriter(flat, spelling, _outcomes(flat, spelling, output, label))
    if flat.n_nodes == 1:
        return writer.outcomes[0]
    lines = []
    pending: list[str | _Subtree] = ["END", _Subtree(0, 1, ()), "CASE"]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            lines.append(part)
        else:
            pending.extend(reversed(writer.parts(part)))
    return "\n".join(lines)


def path_sql(path: Iterable[Condition], dialect: str) -> str:
    """A `WHERE` condition for the rows that meet every condition of `path`."""
    tests = [ColumnTests(each.feature, dialect_named(dialect)).sql(each) for each in path]
    return " AND ".join(tests) or "1 = 1"


def _outcomes(flat: FlatTree, dialect: Dialect, output: str, label: Any) -> list[str]:
    """The literal that each node gives."""
    require_choice("output", output, OUTPUTS)
    if label is not None and output != "probability":
        raise InputError("label names the class of a probability. Set output to probability too.")
    if output == "leaf":
        return list(map(str, range(flat.n_nodes)))
    if flat.numeric:
        if output == "probability":
            raise InputError(
                f"{flat.label.name!r} is a number and has no probability. Use the prediction."
            )
        return list(map(dialect.double, flat.numeric.means.tolist()))
    if output == "prediction":
        labels = [dialect.literal(flat.label.kind, label) for label in flat.classes]
        return [labels[k] for k in flat.prediction.tolist()]
    if (wanted := class_of_interest(flat, label)) is None:
        raise InputError(
            f"{flat.label.name!r} has no positive class, so name the class whose probability you "
            f"want with label (--positive-label), such as {flat.classes[0]!r}."
        )
    return list(map(dialect.double, flat.probabilities[:, wanted].tolist()))


class _CaseWriter:
    def __init__(self, flat: FlatTree, dialect: Dialect, outcomes: list[str]) -> None:
        self.flat, self.outcomes = flat, outcomes
        self.tests = {index: ColumnTests(flat.features[index], dialect) for index in flat.used}
        self.sizes = subtree_sizes(flat)
        self.heights = [0] * flat.n_nodes
        for node, parent in reversed(list(enumerate(flat.parent.tolist()))[1:]):
            self.heights[parent] = max(self.heights[parent], self.heights[node] + 1)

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
                parts.append(f"{when(test)} {self.outcomes[child]}")
            elif nesting < MAX_NESTING:
                parts += [f"{when(test)} CASE", _Subtree(child, nesting + 1, ()), f"{indent}END"]
            else:
                parts.append(_Subtree(child, nesting, (*guard, test)))
        if continued is None:
            return [*parts, f"{when() if guard else f'{indent}ELSE'} {self.outcomes[node]}"]
        no_branch = f"NOT COALESCE({tests[continued]}, FALSE)"
        parts.append(f"{when(no_branch)} {self.outcomes[node]}")
        return [*parts, _Subtree(continued, nesting, guard)]


class ColumnTests:
    """The branch conditions on one column. Each can stand beside `AND` as it is."""

    def __init__(self, feature: Feature, dialect: Dialect) -> None:
        self.feature, self.dialect = feature, dialect
        self.column = dialect.column(feature)
        self.trimmed = f"trim({self.column})" if ignores_padding(feature) else self.column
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
        # Most engines take NaN for a number above all others, so open-ended tests rule it out.
        not_nan = f" AND NOT {self.is_nan}" if self.is_nan else ""
        if condition.codes:
            exact = _is_in(self.trimmed, [self._literal(code) for code in condition.codes])
            listed = [exact, *self._in_any_case(condition.codes)]
            return [f"NOT ({' OR '.join(listed)}){not_nan}"] if condition.excluded else listed
        if condition.codes == () and not condition.excluded:
            return []
        bounds = [
            f"{self.column} {sign} {self._literal(code)}"
            for sign, code in ((">", condition.above), ("<=", condition.at_most))
            if code is not None
        ]
        test = " AND ".join(bounds) or f"{self.column} IS NOT NULL"
        return [test + (not_nan if condition.at_most is None else "")]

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
        test = _is_in(f"lower({self.trimmed})", lowered)
        suspects = [code for text in texts for code in self.lookalikes.get(text.lower(), [])]
        rivals = [self._literal(code) for code in suspects if code not in codes]
        return [f"{test} AND NOT {_is_in(self.trimmed, rivals)}" if rivals else test]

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
