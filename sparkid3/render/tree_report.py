"""A tree as one self-contained web page."""

from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from sparkid3.core.display import Displayed, cell_text
from sparkid3.core.errors import InputError
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.paths import all_paths
from sparkid3.core.tree.rates import Rates, node_rates
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.render.dialects import dialect_named
from sparkid3.render.explanation import SCORE_NOTE, verdict
from sparkid3.render.report_header import When, quality, source_facts
from sparkid3.render.segments import Segments, figure_words, headline, rate_words, subject_words
from sparkid3.render.sql import ColumnTests
from sparkid3.render.templating import render
from sparkid3.render.text import preview_text
from sparkid3.render.wording import (
    MOST_VALUES,
    brief_words,
    clause_words,
    condition_words,
    rule_words,
)

# To stay small, a large tree's page offers only the first two dialects, and lists fewer of the
# columns that a node weighed.
_DIALECTS = ("spark", "ansi", "duckdb", "postgresql", "sqlite", "snowflake", "bigquery")
_LARGE_TREE = 5_000  # nodes
_JOINED = "This segment joins several branches. Choose the step above it to see them."


def tree_report(
    flat: FlatTree,
    pruned: FlatTree,
    summary: TrainingSummary | None,
    label: Any,
    data: str | None,
    date: When,
    evaluation: Displayed | None,
) -> str:
    """The leaves of `pruned`, a subtree of `flat`, are the main segments."""
    page, rates = _PageData(flat, label), node_rates(flat, label)
    rows = (summary.rows_used, summary.rows_left_out) if summary else (rates.rows[0], 0)
    places, pruned_rates = page.add_subtree(pruned), node_rates(pruned, label)
    segments = [
        (
            places[each.leaf],
            rule_words(pruned.path(each.leaf), MOST_VALUES),
            figure_words(pruned, pruned_rates, each.leaf),
        )
        for each in Segments(pruned, label)
    ]
    return render(
        "tree.html",
        label=flat.label.name,
        facts=source_facts(data, date, *rows)
        | {"Leaves": f"{flat.n_leaves:,}", "Depth": f"{flat.depth:,}"},
        quality=quality(evaluation),
        summary=summary,
        headline=headline(flat, rates),
        subject=subject_words(flat, rates),
        measure="mean" if flat.numeric else "rate",
        segments=segments,
        score_note=SCORE_NOTE if flat.charge.any() else "",
        importances={name: share for name, share in flat.importances().items() if share},
        preview=preview_text(flat).split("\n"),
        tree=page.content(),
    )


class _PageData:
    """What tree.js draws from: a list for each field, with an item for each node.

    Texts repeat from node to node, so nodes hold indices to them. A segment that joins several of
    the tree's branches is one more node, after the tree's own, and is nobody's child.
    """

    def __init__(self, flat: FlatTree, label: Any) -> None:
        self.flat, self.label, self.is_large = flat, label, flat.n_nodes > _LARGE_TREE
        self.texts: dict[str, int] = {}
        self.clauses: dict[Condition, int] = {}
        self.fields: dict[str, list[Any]] = defaultdict(list)
        self.rates: list[float] = []
        self._add(flat, {node: int(parent) for node, parent in enumerate(flat.parent)})

    def add_subtree(self, subtree: FlatTree) -> list[int]:
        """Adds the nodes that join branches, and gives the page's id for each node."""
        flat, places = self.flat, [0]
        joined: dict[int, int] = {}
        for node in np.flatnonzero(subtree.feature != LEAF).tolist():
            own = flat.children(places[node])
            # Only neighbours join, so the running totals of rows tell where each group ends.
            totals = _running_rows(flat, places[node])
            ends = [
                1 + min(range(len(totals)), key=lambda i: abs(totals[i] - wanted))
                for wanted in _running_rows(subtree, node)
            ]
            for start, end in pairwise([0, *ends]):
                if end - start > 1:
                    joined[len(places)] = places[node]
                places.append(own[start] if end - start == 1 else flat.n_nodes + len(joined) - 1)
        self._add(subtree, joined)
        return places

    def _add(self, flat: FlatTree, parents: dict[int, int]) -> None:
        """Adds these nodes of `flat`, each below the page's node that `parents` gives."""
        rates, paths, index = node_rates(flat, self.label), all_paths(flat), self._index
        tested, own_parents = flat.feature.tolist(), flat.parent.tolist()
        for node, parent in parents.items():
            figures = figure_words(flat, rates, node)
            branch = flat.condition(node) if node else None
            # The clause is what the whole path asks of the column that was tested last.
            clause = paths[node][tested[own_parents[node]]] if node else None
            weighed = flat.weighed[node][: 2 if self.is_large else 5].tolist()
            values: dict[str, Any] = {
                "parent": parent,
                "feature": tested[node],
                "branch": index(condition_words(branch) if branch else "All rows"),
                "brief": index(brief_words(branch) if branch else "All rows"),
                "clause": self.clauses.setdefault(clause, len(self.clauses)) if clause else 0,
                "rows": index(figures[0]),
                "rate": index(figures[2]),
                "figures": index(_figures_line(flat, rates, node, figures)),
                "verdict": index(verdict(flat, node) if flat is self.flat else _JOINED),
                "weighed": [[i, *(index(cell_text(x)) for x in bits)] for i, *bits in weighed],
            }
            for name, value in values.items():
                self.fields[name].append(value)
            self.rates.append(float(rates.rate[node]))

    def _index(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def content(self) -> dict[str, Any]:
        sql, features = {}, {each.feature for each in self.clauses}
        for name in _DIALECTS[:2] if self.is_large else _DIALECTS:
            with suppress(InputError):  # the dialect cannot spell one of the names or values
                tests = {each: ColumnTests(each, dialect_named(name)) for each in features}
                sql[name] = [self._index(tests[each.feature].sql(each)) for each in self.clauses]
        words = [self._index(clause_words(each) if each.narrows else "") for each in self.clauses]
        floor = min(*self.rates, 0.0)
        span = (max(self.rates) - floor) or 1.0
        return {
            **self.fields,
            "childStarts": self.flat.child_starts.tolist(),
            "columns": [feature.name for feature in self.flat.features],
            "height": [round(100 * (rate - floor) / span, 1) for rate in self.rates],
            "clauseWords": words,
            "sql": sql,
            "texts": list(self.texts),
        }


def _running_rows(flat: FlatTree, node: int) -> list[float]:
    """The rows of each of a node's children, together with those of its elder siblings."""
    rows: np.ndarray = flat.counts[flat.children(node)].sum(axis=1)
    return rows.cumsum().tolist()


def _figures_line(flat: FlatTree, rates: Rates, node: int, figures: list[str]) -> str:
    rows, share, rate, interval, _ = figures
    line = f"{rows} rows ({share}); {'mean' if flat.numeric else 'rate'} {rate} (95%: {interval})."
    if rates.shown_class is None:
        return line
    probability = rate_words(flat, flat.probabilities[node, rates.shown_class])
    return line if probability == rate else f"{line} The model's probability is {probability}."
