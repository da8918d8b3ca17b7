"""A fitted tree as users meet it: nodes to walk, single predictions, and exports.

Spark and the template engine are imported only by the methods that need them, so that printing
a saved tree is quick.
"""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.core.display import Displayed, whole
from sparkid3.core.errors import InputError
from sparkid3.core.tree.leaf_values import with_threshold
from sparkid3.core.tree.paths import class_of_interest
from sparkid3.core.tree.predictor import node_of
from sparkid3.core.tree.pruning import best_subtree
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.formats.envelope import MODEL
from sparkid3.formats.tree import tree_from_json, tree_to_json
from sparkid3.render.dot import tree_dot
from sparkid3.render.explanation import (
    NodeExplanation,
    RowExplanation,
    explain_node,
    explain_row,
    predicted_words,
)
from sparkid3.render.outline import nodes_in_preview, nodes_to_depth
from sparkid3.render.rules import premises, rules_text
from sparkid3.render.segments import DEFAULT_SEGMENTS, Segments
from sparkid3.render.sql import path_sql, tree_sql
from sparkid3.render.text import preview_text, tree_text
from sparkid3.render.wording import (
    brief_words,
    condition_words,
    confidences,
    counted,
    quoted,
    rule_words,
)

if TYPE_CHECKING:
    import pandas as pd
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
        return next(iter(self.thresholds), None)

    @property
    def thresholds(self) -> list[Any]:
        """The highest value of each band but the last; empty unless this node splits into bands."""
        bands = map(self._flat.condition, self._flat.children(self.id))
        return [band.feature.value(band.at_most) for band in bands if band.at_most is not None]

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
    def takes_others(self) -> bool:
        """Whether every category that no sibling lists leads here too, seen in training or not."""
        return bool(self._flat.takes_others[self.id])

    @property
    def rule(self) -> str:
        """What a row must meet to reach this node, with one condition for each column."""
        return rule_words(self._flat.path(self.id))

    def to_sql(self, dialect: str = "spark") -> str:
        """The rule as a condition for `WHERE`."""
        return path_sql(self._flat.path(self.id), dialect)

    @property
    def counts(self) -> dict[Any, int | float]:
        """The training rows of each class, times their weights if any; empty for a number."""
        if self._flat.numeric:
            return {}
        return dict(zip(self._flat.classes, map(whole, self._flat.counts[self.id]), strict=True))

    @property
    def rows(self) -> int | float:
        """The training rows that reached this node, times their weights if any."""
        return whole(self._flat.counts[self.id].sum())

    @property
    def prediction(self) -> Any:
        """The class that this node predicts, or the number."""
        if self._flat.numeric:
            return float(self._flat.numeric.means[self.id])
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
        predicted = predicted_words(self._flat, self.id)
        branch = brief_words(self._flat.condition(self.id)) if self.id else "root"
        split = "a leaf" if self.feature is None else f"splits on {quoted(self.feature)}"
        return (
            f"<Node {self.id} ({branch}): "
            f"{counted(self.rows, 'row')}, predicts {predicted}, {split}>"
        )


class Tree:
    """A fitted decision tree, to print, walk, predict with or export. `model.tree` is one.

    `time_zone` is the zone in which `predict` reads a time that has none. By default that is the
    zone of the running Spark session, as in `transform`, and without a session the machine's.
    """

    def __init__(self, flat: FlatTree, time_zone: str | None = None) -> None:
        self.flat, self.time_zone = flat, time_zone

    @classmethod
    def from_json(cls, text: str | bytes, time_zone: str | None = None) -> Tree:
        """Read what `to_json` wrote. That runs no code."""
        return cls(tree_from_json(text), time_zone)

    @classmethod
    def load(cls, path: str | os.PathLike[str], time_zone: str | None = None) -> Tree:
        """The tree of a model saved on this machine, or of a file of its JSON. Needs no Spark."""
        from sparkid3.io.store import load_model

        if os.path.isfile(path):
            return cls.from_json(Path(path).read_bytes(), time_zone)
        metadata, text = load_model(None, path)
        with MODEL.reading(text, os.fspath(path)) as (body, _):
            if "tree" not in body:
                raise InputError(f"{path} holds no tree. Name the folder of a fitted tree model.")
            return cls(saved_tree(body, metadata), time_zone)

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
        """The label's values, in the order of the probabilities; none for a numeric label."""
        return [] if self.flat.numeric else self.flat.classes

    def pruned(self, n: int) -> Tree:
        """The best subtree of at most `n` leaves. Branches may join, and nodes get new ids."""
        return Tree(best_subtree(self.flat, n), self.time_zone)

    def segments(self, n: int = DEFAULT_SEGMENTS, label: Any = None) -> Segments:
        """The leaves of `pruned(n)`, highest rate first, with size, rate, interval and lift.

        The rate is a numeric label's mean, or the share of the class `label`. That defaults to the
        positive class, or without one to the rarest.
        """
        return Segments(self.pruned(n).flat, label)

    def predict(self, row: Mapping[str, Any] | pd.DataFrame) -> Any:
        """The prediction for one row, given as a dict; or a Series of them for a pandas frame."""
        if not _is_frame(row):
            return Node(self.flat, self._node_of(row)).prediction
        from sparkid3.pandas_frames import predictions

        return predictions(self.flat, row, self.time_zone)

    def predict_proba(self, row: Mapping[str, Any] | pd.DataFrame) -> Any:
        """Each class's probability: a dict for one row, and a column each for a pandas frame."""
        if self.flat.numeric:
            raise InputError(f"{self.flat.label.name!r} is a number, so use predict.")
        if not _is_frame(row):
            shares = self.flat.probabilities[self._node_of(row)]
            return dict(zip(self.classes, shares.tolist(), strict=True))
        from sparkid3.pandas_frames import probabilities

        return probabilities(self.flat, row, self.time_zone)

    def explain(self, row: Mapping[str, Any], label: Any = None) -> RowExplanation:
        """Why one row got its score: its `leaf`, `rule`, `base` and `contributions` by column.

        The contributions add up to the predicted number, or to the probability of `label`, less
        `base`. `label` defaults to the positive class, or without one to the predicted class.
        """
        return explain_row(self.flat, self._node_of(row), class_of_interest(self.flat, label))

    def _node_of(self, row: Any) -> int:
        if hasattr(row, "asDict"):
            # PySpark gives a collected instant in the machine's zone, and leaves the zone off.
            instants = {each.name for each in self.flat.features if each.kind == "timestamp"}
            row = {
                key: value.astimezone() if key in instants and type(value) is datetime else value
                for key, value in row.asDict().items()
            }
        if not hasattr(row, "keys") or _is_frame(row):
            raise InputError(
                f"A row is a dict from column name to value, not a {type(row).__name__}. For a "
                "Spark DataFrame, use the model's transform."
            )
        return node_of(self.flat, row if isinstance(row, Mapping) else dict(row), self.time_zone)

    def leaves(self, spark: SparkSession) -> DataFrame:
        """The reason for each prediction, to join to `leafCol`.

        Besides the leaves, it holds each inner node at which a value can find no branch.
        """
        flat, counts = self.flat, self.flat.counts.sum(axis=1)
        weighted, kind = bool((counts % 1).any()), flat.label.kind
        rows = (counts if weighted else counts.astype(int)).tolist()
        # As in `transform`, numbers become doubles unless those cannot hold them.
        as_doubles = kind in NUMBER_KINDS and all(float(label) == label for label in self.classes)
        label_type = "double" if as_doubles else "long" if kind == "integer" else kind
        if flat.numeric:
            predicted, fit = flat.numeric.means.tolist(), flat.numeric.deviations.tolist()
        else:
            labels = [float(label) if as_doubles else label for label in self.classes]
            predicted, fit = [labels[k] for k in flat.prediction], confidences(flat).tolist()
        return spark.createDataFrame(
            [(node, rule, rows[node], predicted[node], fit[node]) for node, rule in premises(flat)],
            f"leaf int, rule string, rows {'double' if weighted else 'long'}, "
            f"prediction {'double' if flat.numeric else label_type}, "
            f"{'deviation' if flat.numeric else 'confidence'} double",
        )

    def to_text(self, max_depth: int | None = None) -> str:
        """An indented outline, down to `max_depth` if that is given."""
        return tree_text(self.flat, nodes_to_depth(self.flat, max_depth))

    def to_rules(self) -> str:
        """One if-then rule per leaf, with its support and confidence."""
        return rules_text(self.flat)

    def to_sql(self, dialect: str = "spark", output: str = "prediction", label: Any = None) -> str:
        """An expression for the `prediction`, the `leaf`, or the `probability` of `label`.

        `label` defaults to the positive class. The dialects are spark, duckdb, postgresql, sqlite,
        ansi, snowflake and bigquery.
        """
        return tree_sql(self.flat, dialect, output, label)

    def to_pmml(self) -> str:
        """A PMML 4.4 `TreeModel`, which gives the prediction, the probabilities and the leaf."""
        from sparkid3.render.pmml import tree_pmml

        return tree_pmml(self.flat)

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

    def to_html(
        self,
        summary: TrainingSummary | None = None,
        *,
        label: Any = None,
        data: str | None = None,
        date: date | str | None = None,
        evaluation: Displayed | None = None,
    ) -> str:
        """A report that needs no network: the main segments, the whole tree, and why it splits.

        `summary` is the model's, and `label` is as in `segments`. `data` names the training table,
        `date` says when it was trained, and `evaluation` is that of held-out rows.
        """
        from sparkid3.render.tree_report import tree_report

        pruned = self.pruned(DEFAULT_SEGMENTS).flat
        return tree_report(self.flat, pruned, summary, label, data, date, evaluation)

    def __repr__(self) -> str:
        return preview_text(self.flat)

    def _repr_html_(self) -> str:
        from sparkid3.render.svg import tree_svg

        picture = tree_svg(self.flat, nodes_in_preview(self.flat))
        # The two classes stop Jupyter from typesetting text between dollar signs.
        frame = 'class="tex2jax_ignore mathjax_ignore" style="max-height:640px;overflow:auto"'
        return f"<div {frame}>{picture}</div>"


def saved_tree(body: dict[str, Any], metadata: dict[str, Any]) -> FlatTree:
    """A saved model's tree, with the threshold that its parameters set."""
    flat, params = tree_from_json(body["tree"]), metadata["paramMap"]
    return with_threshold(flat, params.get("positiveLabel"), params.get("threshold"))


def _is_frame(value: Any) -> bool:
    # Only a program that has imported pandas can hold one of its frames.
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)
