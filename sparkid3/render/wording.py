"""The words that every readable export uses for names, values, branches and nodes."""

import math
from collections.abc import Iterable

import numpy as np

from sparkid3.core.data.schema import Feature
from sparkid3.core.display import printable
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.structure import LEAF, FlatTree

MOST_VALUES = 8  # a longer list is cut short where it is only read, and not copied
_KEYWORDS = {
    *("and", "or", "in", "is", "not", "then", "missing", "null"),
    *("=", "!=", "<", "<=", ">", "->", "..."),
}
_PUNCTUATION = frozenset('"\\,(){}|')


def quoted(text: str) -> str:
    """`text` as it is, or in double quotes if it could be mistaken for the words around it."""
    words = text.lower().split(" ")
    plain = all(words) and _KEYWORDS.isdisjoint(words) and _PUNCTUATION.isdisjoint(text)
    if plain and text.isprintable():
        return text
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def value_words(feature: Feature, code: int) -> str:
    return quoted(feature.text(code))


def class_names(flat: FlatTree) -> list[str]:
    return [value_words(flat.label, code) for code in range(1, flat.label.width)]


def probability_names(prefix: str, label: Feature) -> list[str]:
    """A column name for each class. Spark ignores case, so classes alike in it are numbered."""
    texts = [label.text(code) for code in range(1, label.width)]
    if len({text.lower() for text in texts}) < len(texts):
        texts = [f"{position}_{text}" for position, text in enumerate(texts)]
    return [f"{prefix}_{text}" for text in texts]


def condition_words(condition: Condition, named: bool = True, most: int | None = None) -> str:
    """Such as `age <= 30 or missing`, listing at `most` so many values.

    Unless it is `named`, the column's name is left out, as on an edge below that name.
    """
    feature, name = condition.feature, quoted(condition.feature.name)
    subject, verb = (f"{name} ", f"{name} is ") if named else ("", "")
    if condition.codes == () and not condition.excluded:
        return f"{verb}missing"
    if condition.codes:
        test = _list_words(condition, subject, most)
    elif condition.at_most is not None:
        lower = ""
        if condition.above is not None:
            bound = feature.text(condition.above)
            lower = f"{bound} < " if named else f"> {bound}, "
        test = f"{lower}{subject}<= {feature.text(condition.at_most)}"
    elif condition.above is not None:
        test = f"{subject}> {feature.text(condition.above)}"
    else:
        return f"{verb}anything" if condition.missing else f"{verb}not missing"
    return f"{test} or missing" if condition.missing else test


def brief_words(condition: Condition, named: bool = True) -> str:
    """`condition_words`, with a long list of values cut short."""
    return condition_words(condition, named, MOST_VALUES)


def _list_words(condition: Condition, subject: str, most: int | None) -> str:
    feature, codes, excluded = condition.feature, condition.codes or (), condition.excluded
    shown = codes if most is None or len(codes) <= most else codes[: most - 2]
    listed = ", ".join(value_words(feature, code) for code in shown)
    if excluded and feature.kind == "boolean" and len(codes) == 1:
        listed, excluded = str(not feature.value(codes[0])), False
    if len(shown) < len(codes):
        listed += f", ... {len(codes) - len(shown):,} more"
    if not subject and not excluded:
        return listed
    if len(codes) == 1:
        return f"{subject}{'!=' if excluded else '='} {listed}"
    return f"{subject}{'not in' if excluded else 'in'} {{{listed}}}"


def clause_words(condition: Condition, most: int | None = None) -> str:
    """A condition that can stand beside `and`: any `or` is in parentheses."""
    words = condition_words(condition, most=most)
    return f"({words})" if words.endswith(" or missing") else words


def rule_words(path: Iterable[Condition], most: int | None = None) -> str:
    """A path as one rule. A condition that every row meets is left out."""
    return " and ".join(clause_words(each, most) for each in path if each.narrows) or "every row"


def amount_words(amount: float, flat: FlatTree) -> str:
    """A value of a numeric label, to three digits of the label's standard deviation."""
    spread = float(flat.numeric.deviations[0]) if flat.numeric else 0.0
    if not 1e-9 < spread < 1e15:
        return f"{amount:.4g}"
    return f"{amount:z,.{max(0, 2 - math.floor(math.log10(spread)))}f}"


def count_words(count: float) -> str:
    return f"{count:,.2f}".removesuffix(".00") if count >= 1 or count == 0 else f"{count:.2g}"


def counted(count: float, one: str, many: str = "") -> str:
    return f"{count_words(count)} {one if count == 1 else many or one + 's'}"


def percent(share: float) -> str:
    """A share that is never rounded to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def rate_percent(rate: float) -> str:
    """A rate with one decimal, or with more where it would round to none or all."""
    decimals = 1
    if 0 < rate < 0.01:
        decimals = 1 - math.floor(math.log10(100 * rate))
    elif 0.999 < rate < 1 - 1e-12:
        decimals = -math.floor(math.log10(100 * (1 - rate)))
    return f"{rate:.{decimals}%}"


def confidences(flat: FlatTree) -> np.ndarray:
    """For each node, the share of its training rows that have the class it predicts."""
    return flat.counts[np.arange(flat.n_nodes), flat.prediction] / flat.counts.sum(axis=1)


def prediction_words(flat: FlatTree) -> list[str]:
    """What each node predicts."""
    if flat.numeric:
        return [amount_words(mean, flat) for mean in flat.numeric.means.tolist()]
    classes = class_names(flat)
    return [classes[k] for k in flat.prediction.tolist()]


def certainty_words(flat: FlatTree) -> list[str]:
    """How well each node's prediction fits its rows: a confidence, or a standard deviation."""
    if flat.numeric:
        return [f"sd {amount_words(sd, flat)}" for sd in flat.numeric.deviations.tolist()]
    return [percent(share) for share in confidences(flat).tolist()]


def size_words(flat: FlatTree) -> str:
    nodes, leaves = counted(flat.n_nodes, "node"), counted(flat.n_leaves, "leaf", "leaves")
    return f"{nodes}, {leaves}, depth {flat.depth:,}"


def node_captions(flat: FlatTree, shown: int, hidden: dict[int, int]) -> list[tuple[str, str]]:
    """The two lines in each node's box: its column or class, then its figures."""
    columns, predicted = [quoted(feature.name) for feature in flat.features], prediction_words(flat)
    rows, certainty = flat.counts.sum(axis=1).tolist(), certainty_words(flat)
    captions = []
    for node, feature in enumerate(flat.feature[:shown].tolist()):
        size = counted(rows[node], "row")
        if feature == LEAF:
            title, detail = predicted[node], certainty[node]
        elif node in hidden:
            title, detail = columns[feature], counted(hidden[node], "more node")
        else:
            title, detail = columns[feature], f"gain {flat.gain[node]:.3f}"
        captions.append((title, f"{size}, {detail}"))
    return captions
