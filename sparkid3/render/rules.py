"""A tree as if-then rules."""

from collections.abc import Iterator
from functools import cache

from sparkid3.core.data.schema import MISSING
from sparkid3.core.tree.paths import all_paths
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.outline import depth_first
from sparkid3.render.wording import (
    certainty_words,
    clause_words,
    counted,
    percent,
    prediction_words,
    quoted,
)


def premises(flat: FlatTree) -> Iterator[tuple[int, str]]:
    """Each node at which a row can stop, in reading order, and what holds for such a row."""
    words, paths = cache(clause_words), all_paths(flat)
    for node in depth_first(flat, flat.n_nodes):
        tests = [words(condition) for condition in paths[node].values() if condition.narrows]
        if flat.feature[node] == LEAF:
            yield node, " AND ".join(tests) or "TRUE"
        elif not _has_a_branch_for_every_value(flat, node):
            name = quoted(flat.features[flat.feature[node]].name)
            yield node, " AND ".join([*tests, f"{name} has a value with no branch"])


def _has_a_branch_for_every_value(flat: FlatTree, node: int) -> bool:
    children = flat.children(node)
    takes_rest = flat.upper[children].any() or flat.takes_others[children].any()
    return bool(takes_rest) and any(MISSING in flat.codes[child] for child in children)


def rules_text(flat: FlatTree) -> str:
    """One line for each leaf."""
    label, predicted = quoted(flat.label.name), prediction_words(flat)
    rows, certainty = flat.counts.sum(axis=1).tolist(), certainty_words(flat)
    measure = "" if flat.numeric else "confidence "
    return "\n".join(
        f"IF {premise} THEN {label} = {predicted[node]}"
        f" (support {counted(rows[node], 'row')}, {percent(rows[node] / rows[0])};"
        f" {measure}{certainty[node]})"
        for node, premise in premises(flat)
        if flat.feature[node] == LEAF
    )
