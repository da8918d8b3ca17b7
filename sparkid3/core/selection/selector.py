"""One selection, from column statistics to a result that accounts for every column."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.results import Selection, Step
from sparkid3.core.selection import evaluators
from sparkid3.core.selection.bands import banded, with_finer_bands, without, without_repeated_ids
from sparkid3.core.selection.evaluators import SubsetEvaluator
from sparkid3.core.selection.evidence import TINY_ROWS
from sparkid3.core.selection.search import MAX_BACKWARD_COLUMNS, Search, SearchOptions
from sparkid3.core.selection.stepwise import StepwiseSearch
from sparkid3.core.selection.subset_table import Names, SubsetScores

EVALUATORS = ("gain", "cfs", "consistency", "mrmr", "jmi", "cmim", "tree")
MAX_SEARCHED = MAX_BACKWARD_COLUMNS  # of more candidates, only the best on their own are searched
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
        if textbook:
            evaluator.max_pairs = 0
    elif choice == "tree":
        evaluator = evaluators.TreeAccuracy(fold, textbook)
    else:
        require_choice("The evaluator", choice, EVALUATORS)
        evaluator = evaluators.GreedyCriterion(choice, textbook, options.num_features is not None)
    options.check_pairing(evaluator)
    return evaluator


def select_columns(
    stats: TableStats,
    make_counter: Callable[[bool, TableStats], Counter],
    evaluator: SubsetEvaluator,
    options: SearchOptions,
    candidates: Names,
    forced: Names = (),
    preferred: Names = (),
    textbook: bool = False,
    previous: Selection | None = None,
    report: Callable[[Sequence[Step]], None] = lambda steps: None,
) -> Selection:
    """Search among `candidates`. `make_counter` takes the arguments of `Dataset.counter`.

    The columns of a `previous` selection are preferred too.
    """
    preferred += tuple(previous.features if previous else ())
    encode = partial(make_counter, isinstance(evaluator, evaluators.TreeAccuracy))
    stats = without_repeated_ids(stats)
    candidates = tuple(name for name in candidates if name not in stats.set_aside)
    forced = tuple(name for name in forced if name not in stats.set_aside)
    bands, trials = banded(stats)
    singles = SubsetScores(bands, encode, trials)
    dropped = set[str]()
    if options.search != "rank" and not textbook:
        dropped = _screened_out(singles, candidates, {*forced, *preferred}, options.num_features)
    searched = tuple(name for name in candidates if name not in dropped)
    screened_out = stats.screened_out + len(dropped)
    stats, kept_bands = (
        replace(without(each, dropped), screened_out=screened_out) for each in (stats, bands)
    )
    is_default = isinstance(evaluator, evaluators.AdjustedGain) and options.search != "rank"
    if is_default and singles.one().rows >= TINY_ROWS:
        table = SubsetScores(with_finer_bands(stats, kept_bands), partial(make_counter, True))
        earlier = previous.entry_gains if previous else None
        search: Search = StepwiseSearch(
            table, evaluator, options, searched, forced, preferred, earlier
        )
    else:
        table = SubsetScores(kept_bands, encode, trials) if dropped else singles
        search = Search(table, evaluator, options, searched, forced, preferred)
    search.run(report)

    chosen = search.current
    gains = dict(zip(candidates, singles.singles(candidates, "gain").tolist(), strict=True))
    by_gain = sorted(gains, key=lambda name: -round(gains[name], 10))
    rest = [name for name in by_gain if name not in chosen and name not in dropped]
    reasons = _why_left_out(search, rest)
    weak = f"not among the {len(searched):,} columns that gain most on their own"
    leading = [*chosen[: _IN_REDUNDANCY_TABLE - 2], *(n for n in by_gain if n not in dropped)]
    leading = list(dict.fromkeys(leading))[:_IN_REDUNDANCY_TABLE]
    if options.search == "rank":  # no rows are encoded yet, and only these columns are needed
        others = set(candidates).difference(leading)
        table = SubsetScores(without(bands, others), encode)
    columns = [singles.index[name] for name in candidates]
    return Selection(
        label=stats.label.name,
        search=options.search,
        evaluator=evaluator.name,
        rows_used=stats.rows_used,
        rows_left_out=stats.rows_left_out,
        features=list(chosen),
        score=search.steps[-1].score,
        steps=search.steps,
        left_out={**reasons, **{n: weak for n in by_gain if n in dropped}, **stats.set_aside},
        gains={name: gains[name] for name in by_gain},
        cuts={
            bands.features[i].name: cuts
            for i in columns
            if (cuts := bands.counts[i].cuts) is not None
        },
        categorical=[],
        leaks=bands.leaks(columns),
        redundancy=table.redundancy(leading),
        notes=list(stats.notes),
        entry_gains=search.entry_gains(),
    )


def _screened_out(
    table: SubsetScores, candidates: Names, exempt: Collection[str], wanted: int | None
) -> set[str]:
    """The candidates that gain too little on their own to be searched, if there are many."""
    room = max(MAX_SEARCHED, 2 * (wanted or 0))
    order = sorted(candidates, key=lambda n: (n not in exempt, -table.one(n).adjusted_gain))
    return set(order[room:]).difference(exempt)


def _why_left_out(search: Search, names: list[str]) -> dict[str, str]:
    chosen, wanted = search.current, search.options.num_features
    reasons = dict.fromkeys(names, "no gain beyond chance")
    for name, left in search.gains_left(names).items():
        if not len(left):
            reasons[name] = "scores below the columns kept"
            continue
        rival = chosen[int(np.argmin(np.round(left, 10)))]
        if left.min() < 0.5:
            reasons[name] = f"redundant with {rival}"
        elif wanted:
            reasons[name] = f"not among the best {wanted}"
        else:
            reasons[name] = f"adds too little to the chosen columns, of which {rival} covers most"
    return reasons
