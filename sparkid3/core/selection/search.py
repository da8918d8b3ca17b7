"""Searches: which moves to put to the evaluator, and when to stop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, islice
from math import comb

import numpy as np

from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.results import Step
from sparkid3.core.selection.evaluators import Move, SubsetEvaluator, Verdict
from sparkid3.core.selection.evidence import Evidence
from sparkid3.core.selection.subset_table import Names, SubsetScores
from sparkid3.core.stats.entropy import TOLERANCE

SEARCHES = ("rank", "forward", "backward", "bidirectional")
MAX_BACKWARD_COLUMNS = 500
INCUMBENT_MARGIN = 0.05  # how much better a rival must be to displace a preferred column
RUNNERS_UP = 3
FOR_THE_NUMBER = "needed for the number asked for"


@dataclass(frozen=True)
class SearchOptions:
    search: str = "forward"
    num_features: int | None = None
    threshold: float | None = None
    max_pairs: int | None = None  # None: the evaluator's own cap

    def __post_init__(self) -> None:
        require_choice("The search", self.search, SEARCHES)
        if self.num_features is not None and self.num_features < 1:
            raise InputError("The number of features must be 1 or more.")
        if self.max_pairs is not None and self.max_pairs < 0:
            raise InputError("The cap on pairs must be 0 or more.")
        if self.threshold is not None and (self.search != "rank" or self.num_features):
            raise InputError(
                "A threshold goes with the rank search, in place of a number of features."
            )

    def check_pairing(self, evaluator: SubsetEvaluator) -> None:
        if evaluator.forward_only and self.search != "forward":
            raise InputError(
                f"The {evaluator.name} evaluator scores the next column to add, not a subset, so "
                f"it cannot steer a {self.search} search. Use the forward search."
            )


class Search:
    """`forced` columns are in from the start. `preferred` ones win against near-equal rivals."""

    def __init__(
        self,
        table: SubsetScores,
        evaluator: SubsetEvaluator,
        options: SearchOptions,
        candidates: Names,
        forced: Names = (),
        preferred: Names = (),
    ) -> None:
        self.table, self.evaluator, self.options = table, evaluator, options
        self.candidates, self.forced, self.preferred = candidates, forced, set(preferred)
        self.current = candidates if options.search == "backward" else forced
        # Columns that were screened out had their chance too, so they share the level of a test.
        self.n_tried = len(candidates) + table.stats.screened_out
        self.steps: list[Step] = []
        self._visited = {frozenset(self.current)}
        self._pinned = set(forced)
        wanted = options.num_features
        if wanted is not None and not len(forced) <= wanted <= len(candidates):
            raise InputError(
                f"{wanted} features were asked for, but there are {len(candidates)} usable "
                f"candidates, of which {len(forced)} are forced in. Change the number."
            )
        if options.search == "backward" and len(candidates) > MAX_BACKWARD_COLUMNS:
            raise InputError(
                f"A backward search takes at most {MAX_BACKWARD_COLUMNS} columns, not "
                f"{len(candidates):,}. Search forward, or rank first and pass the best as features."
            )

    def run(self, report: Callable[[Sequence[Step]], None] = lambda steps: None) -> None:
        if self.current:
            why = "all candidates" if self.options.search == "backward" else "forced in"
            self.steps.append(Step("start", list(self.current), self._score(), why))
        reason = self._rank() if self.options.search == "rank" else None
        while reason is None:
            report(self.steps)
            reason = self._step()
        self.steps.append(Step("stop", [], self._score(), reason))

    def _score(self) -> float:
        return float(self.evaluator.scores(self.table, [self.current])[0])

    def _judge(self, moves: Sequence[Move], current: Names) -> list[Verdict]:
        if not moves:
            return []
        return self.evaluator.judge(self.table, current, moves, self.n_tried)

    def _rank(self) -> str:
        """Each column is scored alone."""
        wanted, threshold = self.options.num_features, self.options.threshold
        moves = [Move((name,), (name,)) for name in self.candidates if name not in self.forced]
        ranked = self._ordered(self._judge(moves, ()))
        if wanted is not None:
            kept, rule = ranked[: wanted - len(self.forced)], f"in the top {wanted}"
        elif threshold is not None:
            kept, rule = [v for v in ranked if v.score >= threshold], f"scores {threshold} or more"
        else:
            kept, rule = [v for v in ranked if v.rule], "informative on its own"
        self.current += tuple(verdict.move.added[0] for verdict in kept)
        self.steps += [Step("add", list(v.move.added), v.score, rule) for v in kept]
        return f"no other column {'is ' if threshold is None else ''}{rule}"

    def _step(self) -> str | None:
        """Make one move, or say why the search ends."""
        search, wanted, current = self.options.search, self.options.num_features, self.current
        if len(current) == wanted:
            return self._reached()
        outside = [] if search == "backward" else [n for n in self.candidates if n not in current]
        additions = [Move((*current, name), (name,)) for name in outside]
        removals = [
            Move(tuple(n for n in current if n != name), removed=(name,))
            for name in reversed(current)  # so that in a tie the earlier column stays
            if search != "forward" and name not in self._pinned
        ]
        verdicts = self._judge(additions + removals, current)
        if self._take_best(verdicts):
            return None
        room = wanted is None or wanted - len(current) > 1
        pairs = self._pairs([v for v in verdicts if v.move.added]) if room else []
        if self._take_best(self._judge(pairs, current)):
            return None
        if wanted is not None:
            toward = [v for v in verdicts if bool(v.move.added) == (wanted > len(current))]
            self._pinned.update(self._take(toward, FOR_THE_NUMBER).added)
            return None
        if search == "backward":
            return self._all_needed()
        return self._exhausted(len(pairs), comb(len(outside), 2))

    def _reached(self) -> str:
        return f"reached the {self.options.num_features} features asked for"

    def _all_needed(self) -> str:
        return "every remaining column is needed" if self.current else "no column is needed"

    def _exhausted(self, pairs_tried: int, pairs: int) -> str:
        if len(self.current) == len(self.candidates):
            return "no candidates are left"
        moves = "addition" if self.options.search == "forward" else "addition or removal"
        tried = f", nor any pair ({pairs_tried:,} of {pairs:,} tried)" if pairs_tried else ""
        return f"no single {moves} helps{tried}"

    @property
    def _pair_cap(self) -> int:
        if self.evaluator.forward_only:
            return 0
        cap = self.options.max_pairs
        return self.evaluator.max_pairs if cap is None else cap

    def _first_pairs(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """Pairs up to the cap: all those among the first few names, before any with the next."""
        pairs = ((a, b) for i, b in enumerate(names) for a in names[:i])
        return list(islice(pairs, self._pair_cap))

    def entry_gains(self) -> dict[str, float]:
        """What each chosen column gained when it came in. Only the default search records that."""
        return {}

    def gains_left(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """For those that tell something alone, the share of it left given each chosen column."""
        evidence = Evidence(self.table, self.n_tried)
        alone = evidence.joint([(name, ()) for name in names])
        useful = list(compress(names, evidence.significant(alone) | evidence.large(alone)))
        anchors = () if self.options.search == "rank" else self.current
        left = evidence.given_each(anchors, useful).raw / self.table.singles(useful, "gain")
        return dict(zip(useful, left.T, strict=True))

    def _pairs(self, additions: Sequence[Verdict]) -> list[Move]:
        """The additions of two columns at once, among those that were most promising alone."""
        names = [verdict.move.added[0] for verdict in self._ordered(additions)]
        tried = set(map(frozenset, self._first_pairs(names)))
        paired = {name for pair in tried for name in pair}
        involved = [name for name in self.candidates if name in paired]
        return [
            Move((*self.current, *pair), pair)
            for pair in combinations(involved, 2)
            if frozenset(pair) in tried
        ]

    def _take_best(self, verdicts: Sequence[Verdict]) -> bool:
        worthwhile = [
            v for v in verdicts if v.rule and frozenset(v.move.subset) not in self._visited
        ]
        # Of the columns that are not needed, preferred ones go last.
        gentle = [v for v in worthwhile if not self.preferred.intersection(v.move.removed)]
        if worthwhile:
            self._take(gentle or worthwhile, rivals=verdicts)
        return bool(worthwhile)

    def _take(
        self, verdicts: Sequence[Verdict], rule: str = "", rivals: Sequence[Verdict] = ()
    ) -> Move:
        best = self._ordered(verdicts)[0]
        tied = [v for v in verdicts if v.move.removed and abs(v.merit - best.merit) <= TOLERANCE]
        if best.move.removed and len(tied) > 1:
            columns = tuple(verdict.move.removed[0] for verdict in tied)
            weakness = self.evaluator.weakness(self.table, columns, self.current)
            best = tied[int(np.argmax(np.round(weakness, 10)))]
        others = [v for v in self._ordered(rivals or verdicts) if v is not best][:RUNNERS_UP]
        move = best.move
        self.steps.append(
            Step(
                "add" if move.added else "remove",
                list(move.added or move.removed),
                best.score,
                rule or str(best.rule),
                [(list(v.move.added or v.move.removed), v.score) for v in others],
            )
        )
        self.current = move.subset
        self._visited.add(frozenset(move.subset))
        return move

    def _ordered(self, verdicts: Sequence[Verdict]) -> list[Verdict]:
        """Best first. Equals keep their order."""

        def standing(verdict: Verdict) -> tuple[float, bool]:
            favoured = bool(verdict.move.added) and self.preferred.issuperset(verdict.move.added)
            merit = verdict.merit + favoured * INCUMBENT_MARGIN * abs(verdict.merit)
            return -round(merit, 10), not favoured

        return sorted(verdicts, key=standing)
