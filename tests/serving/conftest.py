import os
import sys
from datetime import date

import pytest

from sparkid3.core.data.schema import stored_value
from sparkid3.core.data.time_zones import kind_of_time

os.environ["MLFLOW_DISABLE_TELEMETRY"] = os.environ["DO_NOT_TRACK"] = "true"


@pytest.fixture(autouse=True)
def same_import_path(monkeypatch):
    """Loading an MLflow model puts its copy of the package first on the path."""
    monkeypatch.setattr(sys, "path", list(sys.path))


def _for_pmml(value):
    if not isinstance(value, date):
        return value
    stored = stored_value(kind_of_time(value), value)
    return stored if type(value) is date else stored / 10**6


@pytest.fixture(scope="session")
def pmml_scores():
    """Scores rows with a tree's PMML in pypmml, which runs in a JVM of its own."""
    from pypmml import Model

    def scores(tree, rows):
        model = Model.fromString(tree.to_pmml())
        return [dict(model.predict({k: _for_pmml(v) for k, v in row.items()})) for row in rows]

    yield scores
    Model.close()
