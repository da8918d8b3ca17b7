"""Saving and loading as JSON, in a layout that Spark's pipelines can hold."""

import json
import os
import time
from collections.abc import Mapping
from typing import Any, Self

import pyspark
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import SparkSession

from sparkid3.core.errors import InputError
from sparkid3.formats.envelope import MODEL
from sparkid3.io.store import load_model, save_model
from sparkid3.ml.params import Configurable


class Persistent(Configurable, MLWritable, MLReadable):
    """Saved pipelines record each subclass's module path, so those paths are permanent."""

    def _content(self) -> dict[str, Any]:
        return {}

    def _restore(self, content: dict[str, Any]) -> None:
        pass

    def write(self) -> MLWriter:
        """Spark's writer, as in `write().overwrite().save(path)`. `save(path)` also works."""
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        """Spark's reader. `load(path)` is the short form. Loading runs no code."""
        return _Reader(cls)


def _session(given: SparkSession | None) -> SparkSession | None:
    """Spark's own `sparkSession` property would create one. Local paths need none."""
    try:
        return given or SparkSession.active()
    except pyspark.errors.PySparkRuntimeError:
        return None


def _storable(name: str, value: Any) -> Any:
    """Labels that JSON cannot hold are stored as text, which finds the same class."""
    if callable(value) or (name == "evaluator" and not isinstance(value, str)):
        raise InputError("A custom evaluator is code, and cannot be saved. Save the fitted model.")
    if isinstance(value, Mapping):
        return {str(label): weight for label, weight in value.items()}
    return json.loads(json.dumps(value, default=str))


class _Writer(MLWriter):
    def __init__(self, instance: Persistent) -> None:
        super().__init__()
        self.instance = instance

    def save(self, path: str | os.PathLike) -> None:
        instance, kind = self.instance, type(self.instance)
        metadata = {
            "class": f"{kind.__module__}.{kind.__name__}",
            "timestamp": int(time.time() * 1000),
            "sparkVersion": pyspark.__version__,
            "uid": instance.uid,
            "paramMap": {p.name: _storable(p.name, v) for p, v in instance._paramMap.items()},
            "defaultParamMap": {p.name: v for p, v in instance._defaultParamMap.items()},
        }
        body = MODEL.dumps(instance._content())
        save_model(_session(self._sparkSession), path, metadata, body, self.shouldOverwrite)


class _Reader(MLReader):
    def __init__(self, kind: type[Persistent]) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str | os.PathLike) -> Any:
        metadata, body = load_model(_session(self._sparkSession), path)
        if (saved := metadata["class"].rpartition(".")[2]) != self.kind.__name__:
            raise InputError(
                f"{path} holds an {saved}, not an {self.kind.__name__}. "
                "Load it with that class, or check the path."
            )
        instance = self.kind()
        with MODEL.reading(body, str(path)) as (content, _):
            instance._restore(content)
        instance._resetUid(metadata["uid"])
        instance._setDefault(**metadata["defaultParamMap"])
        return instance._set(**metadata["paramMap"])
