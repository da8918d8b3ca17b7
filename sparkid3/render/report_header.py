"""What every report says first: which data, which date, and how well the model did."""

import datetime
from typing import Any, NamedTuple

from sparkid3.core.display import Displayed, Section, cell_text
from sparkid3.render.wording import count_words, percent

type When = datetime.date | str | None

# The leading figures of an evaluation, each with the figure of a model that has learnt nothing.
_FIGURES = {
    "Accuracy": ("accuracy", "baseline_accuracy"),
    "ROC AUC": ("roc_auc", ""),
    "Log loss": ("log_loss", "base_log_loss"),
    "Brier score": ("brier", ""),
    "Lift in the top tenth": ("lift", ""),
    "R²": ("r2", ""),
    "RMSE": ("rmse", "baseline_rmse"),
    "MAE": ("mae", ""),
}


class Quality(NamedTuple):
    facts: dict[str, str]
    sections: list[Section]


def source_facts(data: str | None, date: When, used: float, left_out: int = 0) -> dict[str, str]:
    return {
        **({"Data": str(data)} if data else {}),
        "Date" if date else "Report written": str(date or datetime.date.today()),
        "Rows used": count_words(used),
        **({"Rows left out": count_words(left_out)} if left_out else {}),
    }


def quality(evaluation: Displayed | None) -> Quality | None:
    """From a classifier's or a regressor's evaluation."""
    if evaluation is None:
        return None
    figures: dict[str, Any] = vars(evaluation)
    facts = {"Rows": count_words(figures["rows"])}
    for title, (name, baseline) in _FIGURES.items():
        words = percent if name == "accuracy" else cell_text
        if figures.get(name) is not None:
            facts[title] = words(figures[name])
            if figures.get(baseline) is not None:
                facts[title] += f" ({words(figures[baseline])} without a model)"
    return Quality(facts, evaluation.sections())
