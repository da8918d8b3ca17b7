"""A tree as one self-contained web page."""

from functools import cache
from typing import Any

import numpy as np

from sparkid3.core.tree.structure import FlatTree
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.render.explanation import verdict
from sparkid3.render.outline import subtree_sizes
from sparkid3.render.palette import Palette
from sparkid3.render.reports import row_facts
from sparkid3.render.templating import render
from sparkid3.render.text import preview_text
from sparkid3.render.wording import certainty_words, condition_words, prediction_words


def tree_report(flat: FlatTree, summary: TrainingSummary | None) -> str:
    facts = row_facts(summary.rows_used, summary.rows_left_out) if summary else {}
    facts |= {"nodes": f"{flat.n_nodes:,}", "leaves": f"{flat.n_leaves:,}"}
    facts["depth"] = f"{flat.depth:,}"
    if summary:
        facts["leaves before pruning"] = f"{summary.leaves_grown:,}"
    return render(
        "tree.html",
        label=flat.label.name,
        facts=facts,
        summary=summary,
        importances={name: share for name, share in flat.importances().items() if share},
        preview=preview_text(flat).split("\n"),
        tree=_script_data(flat),
    )


def _script_data(flat: FlatTree) -> dict[str, Any]:
    """What tree.js draws from. Texts repeat from node to node, so nodes hold indices to them."""
    palette, words, nodes = Palette.of(flat), cache(condition_words), range(flat.n_nodes)
    texts: dict[str, int] = {}

    def indices(items: list[str]) -> list[int]:
        return [texts.setdefault(text, len(texts)) for text in items]

    are_whole = not np.any(palette.counts % 1)
    return {
        "branch": indices(["All rows", *(words(flat.condition(node)) for node in nodes[1:])]),
        "confidence": indices(certainty_words(flat)),
        "predicted": indices(prediction_words(flat)),
        "verdict": indices([verdict(flat, node) for node in nodes]),
        "texts": list(texts),
        "childStarts": flat.child_starts.tolist(),
        "sizes": subtree_sizes(flat),
        "rows": flat.counts.sum(axis=1).tolist(),
        "counts": (palette.counts.astype(np.int64) if are_whole else palette.counts).tolist(),
        "nodeColours": indices(palette.node_colours),
        "legend": palette.names,
        "colours": palette.colours,
    }
