"""A tree as an MLflow model that needs neither Spark nor Java. Install the `mlflow` extra.

The model holds the tree as JSON and a copy of this package's source, and no pickle.
"""

import json
import os
import sys
from datetime import date
from importlib import metadata, resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from sparkid3.core.data.time_zones import session_zone_name
from sparkid3.core.errors import InputError
from sparkid3.pandas_frames import nodes_of, predictions_at
from sparkid3.render.wording import probability_names
from sparkid3.tree import Tree

try:
    import mlflow.pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType
except ModuleNotFoundError as error:
    error.add_note("sparkid3.mlflow needs MLflow. Install it with: pip install mlflow-skinny")
    raise

_PREDICTION_TYPES = {"boolean": "boolean", "integer": "long", "double": "double", "float": "double"}


def save_model(model: Any, path: str | os.PathLike[str], **options: Any) -> None:
    """Write a fitted model, or its `Tree`, to a new folder as an MLflow pyfunc.

    Its `predict` takes a pandas frame and returns `prediction`, a column `probability_<class>` for
    each class, and `leaf`. `options` go to `mlflow.pyfunc.save_model`.
    """
    tree = model if isinstance(model, Tree) else getattr(model, "tree", None)
    if not isinstance(tree, Tree):
        raise InputError(f"Pass a fitted model or its tree, not a {type(model).__name__}.")
    packages = ("mlflow-skinny", "numpy", "pandas")
    defaults: dict[str, Any] = {"signature": _signature(tree), "input_example": _example(tree)}
    if not options.keys() & {"conda_env", "pip_requirements"}:
        # Left to itself, MLflow would list PySpark, and this package under a name on PyPI.
        requirements = [f"{name}=={metadata.version(name)}" for name in packages]
        defaults["pip_requirements"] = requirements + options.pop("extra_pip_requirements", [])
    content = {"time_zone": tree.time_zone or session_zone_name(), "tree": tree.to_json()}
    with TemporaryDirectory() as folder, resources.as_file(resources.files("sparkid3")) as source:
        data = Path(folder, "tree.json")
        data.write_text(json.dumps(content), encoding="utf-8")
        mlflow.pyfunc.save_model(
            os.fspath(path),
            loader_module=__name__,
            data_path=str(data),
            code_paths=[str(source), *options.pop("code_paths", [])],
            **defaults | options,
        )


def log_model(model: Any, name: str = "model", **options: Any) -> Any:
    """Log what `save_model` writes to MLflow's tracking store, and return its `ModelInfo`.

    `options` are those of MLflow's own `log_model`s, such as `registered_model_name`.
    """
    return Model.log(None, sys.modules[__name__], name=name, model=model, **options)


def _signature(tree: Tree) -> ModelSignature:
    flat = tree.flat
    # MLflow's own types would refuse a whole number for a double, a null for an integer, and a
    # time with a zone. So inputs are named but of any type, and the tree checks them itself.
    features = [flat.features[index] for index in flat.used]
    names = [name for each in features for name in (each.name, *map(str, each.path[:1]))]
    inputs = [ColSpec(AnyType(), name, required=False) for name in dict.fromkeys(names)]
    kind = "double" if flat.numeric else flat.label.kind
    predicted = _PREDICTION_TYPES.get(kind, "string" if kind == "string" else "datetime")
    outputs = [
        ColSpec(predicted, "prediction"),
        *(ColSpec("double", name) for name in _probability_columns(tree)),
        ColSpec("long", "leaf"),
    ]
    return ModelSignature(Schema([*inputs]) if inputs else None, Schema([*outputs]))


def _example(tree: Tree) -> pd.DataFrame | None:
    """A row of values that the tree's branches name, as JSON can hold them."""
    row = {}
    for feature in (tree.flat.features[index] for index in tree.flat.used):
        # The last value of an ordered column only closes its last band, and may be infinite.
        value = feature.value(1) if len(feature.values) > feature.ordered else None
        row[feature.name] = value.isoformat() if isinstance(value, date) else value
    return pd.DataFrame([row]) if row else None


def _probability_columns(tree: Tree) -> list[str]:
    return [] if tree.flat.numeric else probability_names("probability", tree.flat.label)


class _ServedTree:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def get_raw_model(self) -> Tree:
        return self.tree

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        frame, flat = pd.DataFrame(data), self.tree.flat
        nodes = nodes_of(flat, frame, self.tree.time_zone)
        shares = zip(_probability_columns(self.tree), flat.probabilities[nodes].T, strict=False)
        columns = {"prediction": predictions_at(flat, nodes), **dict(shares), "leaf": nodes}
        return pd.DataFrame(columns, frame.index)


def _load_pyfunc(path: str) -> _ServedTree:
    """MLflow calls this by name."""
    content = json.loads(Path(path).read_text(encoding="utf-8"))
    return _ServedTree(Tree.from_json(content["tree"], content["time_zone"]))
