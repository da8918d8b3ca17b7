"""Choosing an evaluator by name, and accounting for every column once a search has ended."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.results import Selection
from sparkid3.core.selection import evaluators
from sparkid3.core.selection.evaluators import SubsetEvaluator
from sparkid3.core.selection.evidence import Evidence
from sparkid3.core.selection.search import Search, SearchOptions

EVALUATORS = ("gain", "cfs", "consistency", "mrmr", "jmi", "cmim", "tree")
_IN_REDUNDANCY_TABLE = 12


def make_evaluator(
    choice: str | SubsetEvaluator | Callable, options: SearchOptions, textbook: bool, fold: str
) -> SubsetEvaluator:
    """`fold` names the column of folds that the tree evaluator needs."""
    evaluator: SubsetEvaluator
    if isinstance(choice, SubsetEvaluator):
        evaluator = choice
    elif isinstance(choice, type):
        raise InputError(f"Pass an instance of the evaluator, {choice.__name__}(), not its class.")
    elif callable(choice):
        evaluator = evaluators.FunctionEvaluator(choice)
    elif choice == "gain":
        evaluator = evaluators.RawGain() if textbook else evaluators.AdjustedGain()
    elif choice == "cfs":
        evaluator = evaluators.Cfs()
    elif choice == "consistency":
        evaluator = evaluators.Consistency()
        evaluator.max_pairs *= not textbook
    elif choice == "tree":
        evaluator = evaluators.TreeAccuracy(fold, textbook)
    else:
        require_choice("The evaluator", choice, EVALUATORS)
        evaluator = evaluators.GreedyCriterion(choice, textbook, options.num_features is not None)
    options.check_pairing(evaluator)
    return evaluator


def selection_of(search: Search, categorical: list[str]) -> Selection:
    table, stats, chosen = search.table, search.table.stats, search.current
    gains = dict(
        zip(search.candidates, table.singles(search.candidates, "gain").tolist(), strict=True)
    )
    by_gain = sorted(gains, key=lambda name: -round(gains[name], 10))
    leading = list(dict.fromkeys([*chosen[: _IN_REDUNDANCY_TABLE - 2], *by_gain]))
    columns = [table.index[name] for name in search.candidates]
    return Selection(
        label=stats.label.name,
        search=search.options.search,
        evaluator=search.evaluator.name,
        rows_used=stats.rows_used,
        rows_left_out=stats.rows_left_out,
        features=list(chosen),
        score=search.steps[-1].score,
        steps=search.steps,
        left_out={
            **_why_left_out(search, [n for n in by_gain if n not in chosen]),
            **stats.set_aside,
        },
        gains={name: gains[name] for name in by_gain},
        cuts={
            stats.features[i].name: cuts
            for i in columns
            if (cuts := stats.counts[i].cuts) is not None
        },
        categorical=categorical,
        leaks=stats.leaks(columns),
        redundancy=table.redundancy(leading[:_IN_REDUNDANCY_TABLE]),
        notes=list(stats.notes),
    )


def _why_left_out(search: Search, names: list[str]) -> dict[str, str]:
    table, chosen = search.table, search.current
    evidence = Evidence(table, len(search.candidates))
    alone = evidence.joint([(name, ()) for name in names])
    real = evidence.significant(alone) | evidence.large(alone)
    reasons = dict.fromkeys(names, "no gain beyond chance")
    useful = [name for name, is_real in zip(names, real, strict=True) if is_real]
    if search.options.search == "rank" or not chosen:
        return reasons | dict.fromkeys(useful, "scores below the columns kept")
    wanted = search.options.num_features
    otherwise = (
        f"not among the best {wanted}" if wanted else "adds too little to the chosen columns"
    )
    # A column whose values are nearly fixed by one chosen column loses its gain given that one.
    left = evidence.given_each(chosen, useful).raw
    for name, given in zip(useful, left.T, strict=True):
        rival = int(np.argmin(np.round(given, 10)))
        redundant = given[rival] < table.one(name).gain / 2
        reasons[name] = f"redundant with {chosen[rival]}" if redundant else otherwise
    return reasons
