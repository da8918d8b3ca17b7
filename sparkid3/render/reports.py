"""Rankings and selections as self-contained web pages."""

from sparkid3.core.results import Ranking, Redundancy, Selection
from sparkid3.render.templating import render

_BAR_FIGURES = ["gain", "adjusted_gain", "gain_ratio", "symmetric_uncertainty"]


def ranking_report(ranking: Ranking, redundancy: Redundancy | None) -> str:
    charted = ranking.by if ranking.by in _BAR_FIGURES else "gain"
    return render(
        "ranking.html",
        ranking=ranking,
        redundancy=redundancy,
        facts={
            **row_facts(ranking.rows_used, ranking.rows_left_out),
            "features": f"{len(ranking.features):,}",
            "bits of class entropy": f"{ranking.class_entropy:.3f}",
        },
        figures=[*_BAR_FIGURES, "p_value", "distinct", "missing"],
        charted=charted,
        largest=max((getattr(row, charted) or 0 for row in ranking.features), default=0),
    )


def selection_report(selection: Selection) -> str:
    moves = selection.steps[:-1]
    n_selected = len(selection.features)
    return render(
        "selection.html",
        selection=selection,
        facts={
            **row_facts(selection.rows_used, selection.rows_left_out),
            "features selected": f"{n_selected:,} of {n_selected + len(selection.left_out):,}",
            "score": f"{selection.score:.3f}",
            "search": selection.search,
            "evaluator": selection.evaluator,
        },
        moves=moves,
        largest=max((step.score for step in moves), default=0),
    )


def row_facts(used: int, left_out: int) -> dict[str, str]:
    return {"rows used": f"{used:,}", **({"rows left out": f"{left_out:,}"} if left_out else {})}
