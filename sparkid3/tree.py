"""A fitted tree as users meet it: nodes to walk, single predictions, and exports.

Spark and the template engine are imported only by the methods that need them, so that printing
a saved tree is quick.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.core.display import whole
from sparkid3.core.errors import InputError
from sparkid3.core.tree.predictor import node_of
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.formats.tree import tree_from_json, tree_to_json
from sparkid3.render.dot import tree_dot
from sparkid3.render.explanation import NodeExplanation, explain_node
from sparkid3.render.outline import nodes_in_preview, nodes_to_depth
from sparkid3.render.rules import premises, rules_text
from sparkid3.render.sql import tree_sql
from sparkid3.render.text import preview_text, tree_text
from sparkid3.render.wording import class_names, condition_words, confidences, counted, quoted

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession


@dataclass(frozen=True, repr=False)
class Node:
    """A view of one node. `branch` and `values` describe the way in; `feature`, the way on."""

    _flat: FlatTree
    id: int

    @property
    def feature(self) -> str | None:
        """The column that this node splits on; None at a leaf."""
        index = self._flat.feature[self.id]
        return None if index == LEAF else self._flat.features[index].name

    @property
    def threshold(self) -> Any:
        """The highest value that goes to the first child; None unless this node splits at one."""
        if self.feature is None:
            return None
        first = self._flat.condition(self.children[0].id)
        return None if first.at_most is None else first.feature.value(first.at_most)

    @property
    def children(self) -> list[Node]:
        """The nodes below this one; none at a leaf."""
        return [Node(self._flat, child) for child in self._flat.children(self.id)]

    @property
    def parent(self) -> Node | None:
        """The node above this one; None at the root."""
        return Node(self._flat, int(self._flat.parent[self.id])) if self.id else None

    @property
    def branch(self) -> str | None:
        """The test that leads here from the parent, such as `Outlook = Sunny`."""
        return condition_words(self._flat.condition(self.id)) if self.id else None

    @property
    def values(self) -> list[Any]:
        """The categories that lead here from the parent, with None for a missing value."""
        if not self.id:
            return []
        feature = self._flat.condition(self.id).feature
        return [feature.value(code) for code in self._flat.codes[self.id]]

    @property
    def counts(self) -> dict[Any, int | float]:
        """The training rows of each class, times their weights if any."""
        return dict(zip(self._flat.classes, map(whole, self._flat.counts[self.id]), strict=True))

    @property
    def rows(self) -> int | float:
        """The training rows that reached this node, times their weights if any."""
        return whole(self._flat.counts[self.id].sum())

    @property
    def prediction(self) -> Any:
        """The class that this node predicts."""
        return self._flat.label.value(int(self._flat.prediction[self.id]) + 1)

    @property
    def gain(self) -> float:
        """The information that this node's split gains, in bits; 0 at a leaf."""
        return float(self._flat.gain[self.id])

    @property
    def condition(self) -> Column:
        """True for the rows that reach this node, for use in `df.filter`."""
        from sparkid3.spark.conditions import conditions_column

        return conditions_column(self._flat.path(self.id))

    def explain(self) -> NodeExplanation:
        """The columns that this node weighed, and why it split or stopped."""
        return explain_node(self._flat, self.id)

    def __repr__(self) -> str:
        predicted = class_names(self._flat)[self._flat.prediction[self.id]]
        split = "a leaf" if self.feature is None else f"splits on {quoted(self.feature)}"
        return (
            f"<Node {self.id} ({self.branch or 'root'}): "
            f"{counted(self.rows, 'row')}, predicts {predicted}, {split}>"
        )


class Tree:
    """A fitted decision tree, to print, walk, predict with or export. `model.tree` is one."""

    def __init__(self, flat: FlatTree) -> None:
        self.flat = flat

    @classmethod
    def from_json(cls, text: str | bytes) -> Tree:
        """Read what `to_json` wrote. That runs no code."""
        return cls(tree_from_json(text))

    @property
    def root(self) -> Node:
        """The node at the top, whose id is 0."""
        return Node(self.flat, 0)

    def node(self, id: int) -> Node:
        """The node with this id, which is what `leafCol` holds."""
        if id not in range(self.n_nodes):
            raise InputError(f"There is no node {id!r}; the ids are 0 to {self.n_nodes - 1}.")
        return Node(self.flat, int(id))

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves included."""
        return self.flat.n_nodes

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return self.flat.n_leaves

    @property
    def depth(self) -> int:
        """The number of edges on the longest path."""
        return self.flat.depth

    @cached_property
    def classes(self) -> list[Any]:
        """The label's values, in the order of the probabilities."""
        return self.flat.classes

    def predict(self, row: Mapping[str, Any]) -> Any:
        """The label for one row, given as column name -> value."""
        return Node(self.flat, node_of(self.flat, row)).prediction

    def predict_proba(self, row: Mapping[str, Any]) -> dict[Any, float]:
        """The probability of each class for one row, in the order of `classes`."""
        probabilities = self.flat.probabilities[node_of(self.flat, row)]
        return dict(zip(self.classes, probabilities.tolist(), strict=True))

    def leaves(self, spark: SparkSession) -> DataFrame:
        """The reason for each prediction, to join to `leafCol`.

        Besides the leaves, it holds each inner node at which a value can find no branch.
        """
        kind = self.flat.label.kind
        labels = [float(label) if kind in NUMBER_KINDS else label for label in self.classes]
        rows, confidence = self.flat.counts.sum(axis=1), confidences(self.flat).tolist()
        weighted = bool((rows % 1).any())
        rows = (rows if weighted else rows.astype(int)).tolist()
        table = [
            (node, rule, rows[node], labels[self.flat.prediction[node]], confidence[node])
            for node, rule in premises(self.flat)
        ]
        return spark.createDataFrame(
            table,
            f"leaf int, rule string, rows {'double' if weighted else 'long'}, "
            f"prediction {'double' if kind in NUMBER_KINDS else kind}, confidence double",
        )

    def to_text(self, max_depth: int | None = None) -> str:
        """An indented outline, down to `max_depth` if that is given."""
        return tree_text(self.flat, nodes_to_depth(self.flat, max_depth))

    def to_rules(self) -> str:
        """One if-then rule per leaf, with its support and confidence."""
        return rules_text(self.flat)

    def to_sql(self, dialect: str = "spark") -> str:
        """An expression for the prediction, in spark, duckdb, postgresql or sqlite."""
        return tree_sql(self.flat, dialect)

    def to_json(self) -> str:
        """The stored form, which `from_json` reads."""
        return tree_to_json(self.flat)

    def to_dot(self, max_depth: int | None = None) -> str:
        """Input for Graphviz."""
        return tree_dot(self.flat, nodes_to_depth(self.flat, max_depth))

    def to_svg(self, max_depth: int | None = None) -> str:
        """A picture, drawn without Graphviz."""
        from sparkid3.render.svg import tree_svg

        return tree_svg(self.flat, nodes_to_depth(self.flat, max_depth))

    def to_html(self, summary: TrainingSummary | None = None) -> str:
        """A report that needs no network: the collapsible tree, importances and `summary`."""
        from sparkid3.render.tree_report import tree_report

        return tree_report(self.flat, summary)

    def __repr__(self) -> str:
        return preview_text(self.flat)

    def _repr_html_(self) -> str:
        from sparkid3.render.svg import tree_svg

        picture = tree_svg(self.flat, nodes_in_preview(self.flat))
        # The two classes stop Jupyter from typesetting text between dollar signs.
        frame = 'class="tex2jax_ignore mathjax_ignore" style="max-height:640px;overflow:auto"'
        return f"<div {frame}>{picture}</div>"
