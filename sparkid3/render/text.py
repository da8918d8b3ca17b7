"""A tree as indented text."""

from functools import cache

from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.outline import depth_first, hidden_below, hidden_note, nodes_in_preview
from sparkid3.render.wording import (
    brief_words,
    certainty_words,
    counted,
    prediction_words,
    quoted,
    size_words,
)


def preview_text(flat: FlatTree) -> str:
    shown = nodes_in_preview(flat)
    hint = " to_text() gives the whole tree." if shown < flat.n_nodes else ""
    return tree_text(flat, shown) + hint


def tree_text(flat: FlatTree, shown: int) -> str:
    predicted, hidden = prediction_words(flat), hidden_below(flat, shown)
    rows, certainty = flat.counts.sum(axis=1).tolist(), certainty_words(flat)
    words = cache(brief_words)

    lines = [f"Tree for {quoted(flat.label.name)}: {size_words(flat)}"]
    for node in depth_first(flat, shown):
        if node == 0 and shown > 1:
            continue
        line = "|   " * (flat.depths[node] - 1)
        line += words(flat.condition(node)) if node else "every row"
        if flat.feature[node] == LEAF or node in hidden:
            line += f" -> {predicted[node]}"
            line += f" ({counted(rows[node], 'row')}, {certainty[node]})"
        if node in hidden:
            line += f" ... {counted(hidden[node], 'more node')}"
        lines.append(line)
    if hidden:
        lines.append(hidden_note(flat, shown))
    return "\n".join(lines)
