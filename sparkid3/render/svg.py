"""A tree as an SVG picture.

It grows left to right with one leaf to a line, so text stays level and at full size however many
leaves there are, and the layout takes one pass and no Graphviz.
"""

from functools import cache
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.outline import depth_first, hidden_below, hidden_note
from sparkid3.render.palette import Palette
from sparkid3.render.templating import render
from sparkid3.render.wording import brief_words, node_captions, quoted

MARGIN, PADDING, ELBOW = 16, 10, 18
LINE_HEIGHT, BOX_HEIGHT, LEGEND_HEIGHT = 58, 48, 36
FONT_SIZE, SMALL_FONT_SIZE = 13, 11
MAX_LETTERS = 40
# A parent is centred on its children, but never so far below the first that it is off the screen.
MAX_DROP = 2


class _Box(NamedTuple):
    x: int
    y: int
    width: int
    title: str
    detail: str
    tint: str | None  # leaves only
    bar: list[tuple[float, float, str]]  # start, width, colour
    edge: str  # path data; empty at the root
    branch: str
    tooltip: str  # the text that was cut short, if any


def tree_svg(flat: FlatTree, shown: int) -> str:
    palette = Palette.of(flat)
    boxes = _boxes(flat, shown, palette)
    heading, note = _clipped(quoted(flat.label.name)), hidden_note(flat, shown)
    legend, right = [], MARGIN + _width(heading, FONT_SIZE) + PADDING
    for name, colour in zip(map(_clipped, palette.names), palette.colours, strict=True):
        legend.append((right, name, colour))
        right += _width(name, FONT_SIZE) + 3 * PADDING
    bottom = max(box.y for box in boxes) + BOX_HEIGHT + (LEGEND_HEIGHT if note else 0)
    right = max(right, _width(note, FONT_SIZE), *(box.x + box.width for box in boxes))
    return render(
        "tree.svg",
        boxes=boxes,
        heading=heading,
        legend=legend,
        note=note,
        width=right + MARGIN,
        height=bottom + MARGIN,
        box_height=BOX_HEIGHT,
        margin=MARGIN,
        padding=PADDING,
        font_size=FONT_SIZE,
        small_font_size=SMALL_FONT_SIZE,
    )


def _boxes(flat: FlatTree, shown: int, palette: Palette) -> list[_Box]:
    words = cache(brief_words)
    captions = node_captions(flat, shown, hidden_below(flat, shown))
    branches = ["", *(words(flat.condition(node), named=False) for node in range(1, shown))]
    lefts, widths = _columns(flat, captions, branches)
    tops = [MARGIN + LEGEND_HEIGHT + round(LINE_HEIGHT * line) for line in _lines(flat, shown)]
    counts = palette.counts[:shown]
    shares = (counts / counts.sum(axis=1, keepdims=True)).tolist()

    boxes = []
    for node, depth in enumerate(flat.depths[:shown].tolist()):
        (title, detail), branch, edge = captions[node], branches[node], ""
        if node:
            start, middle = lefts[depth - 1] + widths[depth - 1], BOX_HEIGHT // 2
            edge = f"M{start} {tops[flat.parent[node]] + middle}h{ELBOW}"
            edge += f"V{tops[node] + middle}H{lefts[depth]}"
        is_leaf = flat.feature[node] == LEAF
        boxes.append(
            _Box(
                x=lefts[depth],
                y=tops[node],
                width=widths[depth],
                title=_clipped(title),
                detail=detail,
                tint=palette.node_colours[node] if is_leaf else None,
                bar=_bar(shares[node], palette.colours, widths[depth] - 2 * PADDING),
                edge=edge,
                branch=_clipped(branch),
                tooltip=": ".join(text for text in (branch, title) if _clipped(text) != text),
            )
        )
    return boxes


def _columns(
    flat: FlatTree, captions: list[tuple[str, str]], branches: list[str]
) -> tuple[list[int], list[int]]:
    """The left edge and the width of the boxes at each depth."""
    levels = [start for start in flat.level_starts if start < len(captions)]
    texts = [
        max(_width(_clipped(title), FONT_SIZE), _width(detail, SMALL_FONT_SIZE))
        for title, detail in captions
    ]
    widths = np.maximum.reduceat(texts, levels) + 2 * PADDING
    labels = np.maximum.reduceat([_width(_clipped(text), FONT_SIZE) for text in branches], levels)
    steps = widths[:-1] + ELBOW + labels[1:] + 2 * PADDING
    return np.cumsum([MARGIN, *steps]).tolist(), widths.tolist()


def _lines(flat: FlatTree, shown: int) -> list[float]:
    """The line on which each node sits."""
    starts = flat.child_starts.clip(max=shown).tolist()
    lines, first_lines, next_line = [0.0] * shown, [0] * shown, 0
    for node in depth_first(flat, shown):
        lines[node] = first_lines[node] = next_line
        next_line += starts[node] == starts[node + 1]
    for node in reversed(range(shown)):
        if starts[node] < starts[node + 1]:
            centre = (lines[starts[node]] + lines[starts[node + 1] - 1]) / 2
            lines[node] = min(centre, first_lines[node] + MAX_DROP)
    return lines


def _bar(shares: list[float], colours: list[str], width: int) -> list[tuple[float, float, str]]:
    segments, start = [], float(PADDING)
    for share, colour in zip(shares, colours, strict=True):
        if share:
            segments.append((round(start, 1), round(share * width, 1), colour))
            start += share * width
    return segments


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_LETTERS else text[: MAX_LETTERS - 1] + "\u2026"


def _width(text: str, font_size: int) -> int:
    """A generous guess in pixels, since the viewer chooses the font."""
    wide = 0 if text.isascii() else sum(east_asian_width(letter) in "WF" for letter in text)
    capitals = 0 if text.islower() else sum(map(str.isupper, text))
    return round(font_size * (0.62 * len(text) + 0.4 * wide + 0.16 * capitals))
