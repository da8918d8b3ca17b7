"""A tree as if-then rules."""

from collections.abc import Iterator
from functools import cache

from sparkid3.core.data.schema import MISSING
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.outline import depth_first
from sparkid3.render.wording import (
    class_names,
    condition_words,
    confidences,
    counted,
    percent,
    quoted,
)


def premises(flat: FlatTree) -> Iterator[tuple[int, str]]:
    """Each node at which a row can stop, in reading order, and what holds for such a row."""
    words = cache(condition_words)
    # One entry per depth, each built from the one above, so that no path is walked twice.
    paths: list[dict[str, tuple[Condition, str]]] = [{}]
    for node in depth_first(flat, flat.n_nodes):
        if node:
            del paths[flat.depths[node] :]
            condition = flat.condition(node)
            name = condition.feature.name
            if name in paths[-1]:
                condition = paths[-1][name][0].narrowed(condition)
            paths.append({**paths[-1], name: (condition, words(condition))})
        tests = [text for _, text in paths[-1].values()]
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
    label, classes = quoted(flat.label.name), class_names(flat)
    rows, confidence = flat.counts.sum(axis=1).tolist(), confidences(flat).tolist()
    return "\n".join(
        f"IF {premise} THEN {label} = {classes[flat.prediction[node]]}"
        f" (support {counted(rows[node], 'row')}, {percent(rows[node] / rows[0])};"
        f" confidence {percent(confidence[node])})"
        for node, premise in premises(flat)
        if flat.feature[node] == LEAF
    )
