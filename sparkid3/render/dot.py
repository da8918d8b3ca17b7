"""A tree in Graphviz's DOT language."""

from functools import cache

from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.outline import hidden_below, hidden_note
from sparkid3.render.palette import Palette
from sparkid3.render.wording import brief_words, node_captions

_TINT = "33"  # an alpha channel that keeps black text readable


def tree_dot(flat: FlatTree, shown: int) -> str:
    colours, hidden = Palette.of(flat).node_colours, hidden_below(flat, shown)
    words = cache(brief_words)
    lines = [
        "digraph tree {",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        "  edge [fontname=Helvetica];",
        *([f"  label={_label(hidden_note(flat, shown))};"] if hidden else []),
    ]
    for node, caption in enumerate(node_captions(flat, shown, hidden)):
        is_leaf = flat.feature[node] == LEAF
        fill = f', fillcolor="{colours[node]}{_TINT}"' if is_leaf else ""
        lines.append(f"  {node} [label={_label(*caption)}{fill}];")
        if node:
            branch = _label(words(flat.condition(node), named=False))
            lines.append(f"  {flat.parent[node]} -> {node} [label={branch}];")
    return "\n".join([*lines, "}"])


def _label(*lines: str) -> str:
    # Graphviz expands entities such as &lt; even in plain labels.
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
