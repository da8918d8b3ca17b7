"""Evaluators: what a subset is worth, and whether a move is worth making."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sparkid3.core.options import GrowOptions
from sparkid3.core.selection.evidence import Evidence
from sparkid3.core.selection.subset_table import Names, SubsetScores
from sparkid3.core.stats.entropy import TOLERANCE
from sparkid3.core.tree.holdout import accuracy_of, holdout_tally
from sparkid3.core.tree.trainer import Trainer

ADDS_NOTHING = "adds nothing significant to the rest"


@dataclass(frozen=True)
class Move:
    subset: Names  # after the move, in order of addition
    added: Names = ()
    removed: Names = ()


@dataclass(frozen=True)
class Verdict:
    move: Move
    score: float
    merit: float  # the search makes the worthwhile move that has the most
    rule: str | None  # what makes it worthwhile; None if it is not


class SubsetEvaluator:
    """Subclass this and write `scores`. Higher is better."""

    name = "custom"
    max_pairs = 2_000  # tried when no single addition helps
    forward_only = False

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        """A score for each subset of column names. `table.of(subsets)` counts them in one pass."""
        raise NotImplementedError

    def margin(self, table: SubsetScores, score: float) -> float:
        """Scores that differ by no more than this count as equal."""
        return TOLERANCE

    def judge(
        self, table: SubsetScores, current: Names, moves: Sequence[Move], n_candidates: int
    ) -> list[Verdict]:
        """An addition must raise the score, and a removal must not lower it."""
        *scores, base = map(float, self.scores(table, [*(m.subset for m in moves), current]))
        margin, verdicts = self.margin(table, base), []
        for move, score in zip(moves, scores, strict=True):
            if move.added:
                rule = "the score rises" if score > base + margin else None
            else:
                rule = "the score does not fall" if score >= base - margin else None
            verdicts.append(Verdict(move, score, score - base, rule))
        return verdicts

    def weakness(self, table: SubsetScores, columns: Names, current: Names) -> np.ndarray:
        """Of columns whose removals tie, the weakest goes first."""
        return -Evidence(table, 1).strength(columns, current)


class FunctionEvaluator(SubsetEvaluator):
    """Calls `function(features, table)` for each subset."""

    def __init__(self, function: Callable[[Names, SubsetScores], float]) -> None:
        self.function, self.name = function, getattr(function, "__name__", "custom")

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        table.of(subsets)  # one pass for all, ahead of the function asking one by one
        return [self.function(subset, table) for subset in subsets]


class RawGain(SubsetEvaluator):
    name = "gain"

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        return [score.gain for score in table.of(subsets)]


class AdjustedGain(SubsetEvaluator):
    """Joint gain less its expectation under shuffled labels. A rise must be significant or large.

    It scores single columns and tiny tables. `StepwiseSearch` takes over from it otherwise.
    """

    name = "gain"

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        return [score.adjusted_gain for score in table.of(subsets)]

    def judge(
        self, table: SubsetScores, current: Names, moves: Sequence[Move], n_candidates: int
    ) -> list[Verdict]:
        *scores, base = self.scores(table, [*(move.subset for move in moves), current])
        in_pairs = any(len(move.added) > 1 for move in moves)
        evidence, verdicts = Evidence(table, len(moves) if in_pairs else n_candidates), []
        claims = [
            [(c, tuple(n for n in move.subset if n != c)) for c in move.added or move.removed]
            for move in moves
        ]
        rise = evidence.joint([claim for each in claims for claim in each])
        significant, large = evidence.significant(rise), evidence.large(rise) & (not in_pairs)
        ends = np.cumsum([len(each) for each in claims])
        for move, score, own in zip(
            moves, scores, np.split(np.arange(ends[-1]), ends[:-1]), strict=True
        ):
            rule: str | None = None
            if move.removed and not (significant | large)[own].any():
                rule = ADDS_NOTHING
            elif move.added and (significant | large)[own].all():
                rule = f"{'significant' if significant[own].all() else 'large'} joint gain"
            verdicts.append(Verdict(move, score, score - base, rule))
        return verdicts


class Consistency(SubsetEvaluator):
    name = "consistency"

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        return [score.consistency for score in table.of(subsets)]


class Cfs(SubsetEvaluator):
    """Hall's merit: correlation with the label, over correlation among the features."""

    name = "cfs"
    max_pairs = 0  # it looks at one feature at a time, so it cannot see an interaction

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        anchors = list(dict.fromkeys(name for subset in subsets for name in subset[:-1]))
        names = list(dict.fromkeys([*anchors, *(name for subset in subsets for name in subset)]))
        place = {name: i for i, name in enumerate(names)}
        between = table.symmetric_uncertainty(anchors, names)
        relevance = table.singles(names, "symmetric_uncertainty")
        merits = []
        for subset in subsets:
            at = [place[name] for name in subset]
            redundancy = np.triu(between[np.ix_(at[:-1], at)], 1).sum()
            merits.append(relevance[at].sum() / np.sqrt(max(len(at), 1) + 2 * redundancy))
        return merits

    def weakness(self, table: SubsetScores, columns: Names, current: Names) -> np.ndarray:
        return np.zeros(len(columns))


class GreedyCriterion(SubsetEvaluator):
    """mRMR, JMI or CMIM, which score the next column from pairwise figures alone.

    They have no stopping rule of their own. A column is worthwhile while it adds something given
    each chosen column: significantly, or in textbook mode at all.
    """

    max_pairs, forward_only = 0, True

    def __init__(self, name: str, textbook: bool, unconditional: bool) -> None:
        self.name, self.textbook, self.unconditional = name, textbook, unconditional

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        return [self._criterion(table, s[:-1], s[-1:])[0] if s else 0.0 for s in subsets]

    def _criterion(self, table: SubsetScores, chosen: Names, columns: Names) -> np.ndarray:
        relevance = table.singles(columns, "gain")
        if not chosen:
            return relevance
        if self.name == "mrmr":
            return relevance - table.shared_information(chosen, columns).mean(axis=0)
        together = table.pairs(chosen, columns).gain
        if self.name == "jmi":
            return together.sum(axis=0)
        return (together - table.singles(chosen, "gain")[:, None]).min(axis=0)

    def judge(
        self, table: SubsetScores, current: Names, moves: Sequence[Move], n_candidates: int
    ) -> list[Verdict]:
        columns, evidence = tuple(move.added[0] for move in moves), Evidence(table, n_candidates)
        scores = self._criterion(table, current, columns)
        if current:
            rise = evidence.given_each(current, columns)
        else:
            rise = evidence.joint([(column, ()) for column in columns])
        adds = evidence.significant(rise) | evidence.large(rise)
        adds = np.asarray(
            np.atleast_2d(rise.raw > TOLERANCE if self.textbook else adds).all(axis=0)
        )
        return [
            Verdict(move, score, score, f"the highest {self.name}" if worthwhile else None)
            for move, score, worthwhile in zip(
                moves, scores.tolist(), adds | self.unconditional, strict=True
            )
        ]


class TreeAccuracy(SubsetEvaluator):
    """The accuracy, on the first fold, of a tree grown on the other folds."""

    name, max_pairs = "tree", 200

    def __init__(self, fold_column: str, textbook: bool) -> None:
        self.fold_column, self.options = fold_column, GrowOptions(textbook=textbook)
        self._known: dict[frozenset[str], float] = {}

    def scores(self, table: SubsetScores, subsets: Sequence[Names]) -> Sequence[float]:
        fold, trainer = table.index[self.fold_column], Trainer(table.stats, self.options)
        others = range(2, table.stats.features[fold].width)
        for key in {frozenset(subset) for subset in subsets} - self._known.keys():
            columns = sorted(table.index[name] for name in key)
            tested = holdout_tally(trainer, table.counter, columns, fold, others, 1)
            self._known[key] = accuracy_of(*tested)
        return [self._known[frozenset(subset)] for subset in subsets]

    def margin(self, table: SubsetScores, score: float) -> float:
        """A rise must exceed about one standard error, or luck would keep adding columns."""
        held_out = table.stats.counts[table.index[self.fold_column]].rows[1]
        error = min(0.02, float(np.sqrt(score * (1 - score) / held_out)))
        return TOLERANCE + (0 if self.options.textbook else error)
