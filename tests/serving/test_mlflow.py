import json
import os
import subprocess
import venv

import pandas as pd
import pytest
from render import trees
from serving.third_parties import MLFLOW_WARNINGS

from sparkid3.core.errors import InputError

pytestmark = pytest.mark.filterwarnings(*MLFLOW_WARNINGS)
ROWS = [{"age": 20, "city": "Oslo"}, {"age": None, "city": "rome"}, {"age": 30, "city": None}]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    from sparkid3.mlflow import save_model

    path = tmp_path_factory.mktemp("mlflow") / "model"
    save_model(trees.banded_tree(), path)
    return path


def expected(rows):
    return [trees.banded_tree().predict_proba(row)["yes"] for row in rows]


def test_the_model_has_a_signature_no_pickle_and_no_need_of_spark(saved):
    from mlflow.models import Model

    signature = Model.load(saved).signature
    assert signature.inputs.input_names() == ["age", "city"]
    outputs = ["prediction", "probability_no", "probability_yes", "leaf"]
    assert signature.outputs.input_names() == outputs
    assert not [file for file in saved.rglob("*") if file.suffix in (".pkl", ".pyc")]
    needed = [line.partition("==")[0] for line in (saved / "requirements.txt").read_text().split()]
    assert sorted(needed) == ["mlflow-skinny", "numpy", "pandas"]


@pytest.mark.parametrize("rows", [ROWS, ROWS[1:2]])
def test_a_request_to_mlflows_server_may_hold_nulls(saved, rows):
    from mlflow.pyfunc import load_model, scoring_server

    model, request = load_model(saved), json.dumps({"dataframe_records": rows})
    answer = scoring_server.invocations(
        request, "application/json", model, model.metadata.get_input_schema()
    )
    found = json.loads(answer.response)["predictions"]
    assert [each["probability_yes"] for each in found] == expected(rows)


def test_an_absent_column_is_an_error(saved):
    from mlflow.pyfunc import load_model

    with pytest.raises(InputError, match="There is no column 'city'"):
        load_model(saved).predict(pd.DataFrame({"age": [30]}))


def test_a_logged_regression_tree_loads_by_its_address(tmp_path, monkeypatch):
    import mlflow

    from sparkid3.mlflow import log_model

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tmp_path.as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    tree = trees.as_regression(trees.banded_tree())
    with mlflow.start_run(experiment_id=mlflow.create_experiment("prices")):
        info = log_model(tree, name="prices")
    found = mlflow.pyfunc.load_model(info.model_uri).predict(pd.DataFrame(ROWS))
    assert list(found.columns) == ["prediction", "leaf"]
    assert found.prediction.tolist() == [tree.predict(row) for row in ROWS]


@pytest.mark.slow
def test_the_model_scores_in_a_new_environment_without_spark_or_java(saved, tmp_path):
    venv.create(tmp_path, with_pip=True)
    python = tmp_path / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-qr", saved / "requirements.txt"], check=True)
    program = (
        "import importlib.util, json, sys, mlflow.pyfunc, pandas;"
        "assert not any(map(importlib.util.find_spec, ['pyspark', 'sparkid3']));"
        "model = mlflow.pyfunc.load_model(sys.argv[1]);"
        "print(model.predict(pandas.DataFrame(json.loads(sys.argv[2]))).probability_yes.tolist())"
    )
    variables = {name: os.environ[name] for name in ("MLFLOW_DISABLE_TELEMETRY", "DO_NOT_TRACK")}
    printed = subprocess.check_output(
        [python, "-c", program, saved, json.dumps(ROWS)],
        cwd=tmp_path,
        env=variables | {"PATH": str(python.parent), "HOME": str(tmp_path)},
    )
    assert json.loads(printed) == expected(ROWS)
