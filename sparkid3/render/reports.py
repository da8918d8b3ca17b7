"""Rankings and selections as self-contained web pages."""

from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import NamedTuple

from sparkid3.core.display import Displayed
from sparkid3.core.results import Ranking, Redundancy, Selection, Step, ValueRow
from sparkid3.render.report_header import When, quality, source_facts
from sparkid3.render.templating import render
from sparkid3.render.wording import counted, rate_percent

# The figures that a bar can show, with names that fit above it.
_CHARTED = {
    "gain": "gain",
    "adjusted_gain": "adj. gain",
    "gain_ratio": "gain ratio",
    "symmetric_uncertainty": "sym. unc.",
    "information_value": "inf. value",
}
_MOST_VALUE_TABLES = 200
_MOST_PAIRS, _MOST_NAMES = 15, 30
_ALIKE = 0.2  # the least symmetric uncertainty of a pair that is listed
_ENOUGH = 0.95  # columns are enough if they reach this share of the best score
_SIGNIFICANT = 0.05
_SCORES_ONE_COLUMN = ("mrmr", "jmi", "cmim")  # other evaluators score the whole subset


def ranking_report(
    ranking: Ranking,
    redundancy: Redundancy | None,
    *,
    data: str | None = None,
    date: When = None,
    evaluation: Displayed | None = None,
) -> str:
    """The columns in order, each one's rate by value, and the pairs that repeat each other.

    `data` names the table, and `evaluation` is that of a model on held-out rows.
    """
    charted = ranking.by if ranking.by in _CHARTED else "gain"
    by_value = ranking.values.by_feature() if ranking.values else {}
    notes = list(ranking.notes)
    if len(by_value) > _MOST_VALUE_TABLES:
        notes.append(f"Rates by value are shown for the first {_MOST_VALUE_TABLES} columns.")
    directions = {
        row.feature: _direction(by_value[row.feature], row.p_value)
        for row in ranking.features
        if row.feature in by_value
    }
    return render(
        "ranking.html",
        ranking=ranking,
        facts=source_facts(data, date, ranking.rows_used, ranking.rows_left_out)
        | {"Columns": f"{len(ranking.features):,}"},
        quality=quality(evaluation),
        values=ranking.values,
        by_value=dict(list(by_value.items())[:_MOST_VALUE_TABLES]),
        directions=directions,
        notes=notes,
        overlap=_overlap(redundancy, (row.feature for row in ranking.features)),
        figures=[*_CHARTED, "distinct", "missing"],
        charted=charted,
        short_name=_CHARTED[charted],
        largest=max((getattr(row, charted) or 0 for row in ranking.features), default=0),
    )


def _direction(bins: list[ValueRow], p_value: float | None) -> str:
    """Which way a column acts, in one line."""
    if (p_value or 0) > _SIGNIFICANT:
        return "no clear effect"
    # The most telling value on each side, since a rare one's extreme rate may be chance.
    high = max(bins, key=lambda each: (each.lift > 1, each.iv))
    low = max(bins, key=lambda each: (each.lift <= 1, each.iv))
    return f"{rate_percent(high.rate)} for {high.bin}; {rate_percent(low.rate)} for {low.bin}"


class _Overlap(NamedTuple):
    redundancy: Redundancy
    pairs: list[tuple[str, str, float]]  # the most alike
    summary: str  # what was compared, and what was not


def _overlap(redundancy: Redundancy | None, columns: Iterable[str]) -> _Overlap | None:
    if redundancy is None or len(names := redundancy.features) < 2:
        return None
    pairs = [
        (names[i], names[j], redundancy.matrix[i][j])
        for i, j in combinations(range(len(names)), 2)
        if redundancy.matrix[i][j] >= _ALIKE
    ]
    pairs.sort(key=lambda pair: -pair[2])
    summary = (
        f"{counted(len(names), 'column')} were compared, and "
        f"{counted(len(pairs), 'pair scores', 'pairs score')} {_ALIKE} or more."
    )
    if len(pairs) > _MOST_PAIRS:
        summary += f" The {_MOST_PAIRS} most alike are listed."
    if others := [name for name in columns if name not in names]:
        more = f" and {len(others) - _MOST_NAMES:,} more" if len(others) > _MOST_NAMES else ""
        summary += f" Not compared: {', '.join(others[:_MOST_NAMES])}{more}."
    return _Overlap(redundancy, pairs[:_MOST_PAIRS], summary)


class _Move(NamedTuple):
    step: Step
    held: int  # how many columns are in after it
    change: float  # of the score


def selection_report(
    selection: Selection,
    *,
    data: str | None = None,
    date: When = None,
    evaluation: Displayed | None = None,
) -> str:
    """The chosen columns, the score at each step, and why each other column was left out.

    `data` names the table, and `evaluation` is that of a model on held-out rows.
    """
    moves, gains, chosen = _moves(selection), selection.gains, selection.features
    left_out = sorted(selection.left_out.items(), key=lambda item: -gains.get(item[0], -1))
    cumulative = selection.search != "rank" and selection.evaluator not in _SCORES_ONE_COLUMN
    return render(
        "selection.html",
        selection=selection,
        facts=source_facts(data, date, selection.rows_used, selection.rows_left_out)
        | {
            "Columns selected": f"{len(chosen):,} of {len(chosen) + len(left_out):,}",
            "Search": selection.search,
            "Evaluator": selection.evaluator,
        },
        quality=quality(evaluation),
        moves=moves,
        cumulative=cumulative,
        enough=_enough(moves) if cumulative else "",
        largest=max((move.step.score for move in moves), default=0),
        verdicts=[(name, gains.get(name), "") for name in chosen]
        + [(name, gains.get(name), why) for name, why in left_out],
        largest_gain=max(gains.values(), default=0),
        overlap=_overlap(selection.redundancy, [*chosen, *dict(left_out)]),
    )


def _moves(selection: Selection) -> list[_Move]:
    moves, held, steps = [], 0, selection.steps[:-1]
    for step, (before, after) in zip(steps, pairwise([0, *(s.score for s in steps)]), strict=True):
        held += -len(step.features) if step.action == "remove" else len(step.features)
        moves.append(_Move(step, held, after - before))
    return moves


def _enough(moves: list[_Move]) -> str:
    """The fewest columns with which the search came near its best score."""
    best = max((move.step.score for move in moves), default=0)
    if best <= 0:
        return ""
    fewest = min(move.held for move in moves if move.step.score >= _ENOUGH * best)
    verb = "column reaches" if fewest == 1 else "columns reach"
    return f"{fewest:,} {verb} {_ENOUGH:.0%} of the best score, and no step with fewer did."
