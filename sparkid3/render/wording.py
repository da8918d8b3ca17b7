"""The words that every readable export uses for names, values, branches and nodes."""

import numpy as np

from sparkid3.core.data.schema import Feature
from sparkid3.core.display import printable
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.structure import LEAF, FlatTree

_KEYWORDS = {"and", "or", "in", "is", "not", "then", "missing", "null", "=", "<", "<=", ">", "->"}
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


def condition_words(condition: Condition, named: bool = True) -> str:
    """Such as `age <= 30 or missing`. Not `named`, it suits an edge below the column's name."""
    feature, codes = condition.feature, condition.codes
    name = quoted(feature.name)
    subject = f"{name} " if named else ""
    verb = f"{name} is " if named else ""
    if codes == ():
        return f"{verb}missing"
    if codes:
        listed = ", ".join(value_words(feature, code) for code in codes)
        test = f"{name} = {listed}" if len(codes) == 1 else f"{name} in {{{listed}}}"
        test = test if named else listed
    elif condition.at_most is not None:
        lower = "" if condition.above is None else f"{feature.text(condition.above)} < "
        test = f"{lower}{subject}<= {feature.text(condition.at_most)}"
    elif condition.above is not None:
        test = f"{subject}> {feature.text(condition.above)}"
    else:
        return f"{verb}anything" if condition.missing else f"{verb}not missing"
    return f"{test} or missing" if condition.missing else test


def count_words(count: float) -> str:
    return f"{count:,.2f}".removesuffix(".00") if count >= 1 or count == 0 else f"{count:.2g}"


def counted(count: float, one: str, many: str = "") -> str:
    return f"{count_words(count)} {one if count == 1 else many or one + 's'}"


def percent(share: float) -> str:
    """A share that is never rounded to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def confidences(flat: FlatTree) -> np.ndarray:
    """For each node, the share of its training rows that have the class it predicts."""
    return flat.counts[np.arange(flat.n_nodes), flat.prediction] / flat.counts.sum(axis=1)


def size_words(flat: FlatTree) -> str:
    nodes, leaves = counted(flat.n_nodes, "node"), counted(flat.n_leaves, "leaf", "leaves")
    return f"{nodes}, {leaves}, depth {flat.depth:,}"


def node_captions(flat: FlatTree, shown: int, hidden: dict[int, int]) -> list[tuple[str, str]]:
    """The two lines in each node's box: its column or class, then its figures."""
    columns, classes = [quoted(feature.name) for feature in flat.features], class_names(flat)
    rows, confidence = flat.counts.sum(axis=1).tolist(), confidences(flat).tolist()
    captions = []
    for node, feature in enumerate(flat.feature[:shown].tolist()):
        size = counted(rows[node], "row")
        if feature == LEAF:
            title, detail = classes[flat.prediction[node]], percent(confidence[node])
        elif node in hidden:
            title, detail = columns[feature], counted(hidden[node], "more node")
        else:
            title, detail = columns[feature], f"gain {flat.gain[node]:.3f}"
        captions.append((title, f"{size}, {detail}"))
    return captions
