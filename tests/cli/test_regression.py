import json

import numpy as np
import pandas as pd
import pytest

from sparkid3 import Tree
from sparkid3.cli.main import main


def test_a_numeric_label_is_trained_predicted_and_evaluated(spark, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"area": rng.integers(30, 200, 900), "zone": rng.choice(list("abc"), 900)})
    table["price"] = 2 * table.area + 90 * (table.zone == "a") + rng.normal(0, 20, 900)
    table.to_csv(data := str(tmp_path / "homes.csv"), index=False)
    model = ["--model", str(tmp_path / "model")]
    assert main(["train", data, "--label", "price", *model]) == 2
    assert "--task regression" in capsys.readouterr().err
    assert main(["train", data, "--label", "price", "--task", "regression", *model]) == 0
    expected = Tree.load(tmp_path / "model").predict(table)

    predict = ["predict", data, *model, "--output"]
    assert main([*predict, str(tmp_path / "parts"), "--quantile-cols", "low=0.1,high=0.9"]) == 0
    scored = pd.read_parquet(tmp_path / "parts")
    assert sorted(scored.prediction) == sorted(expected) and (scored.low < scored.high).all()
    assert main([*predict, str(tmp_path / "why.csv"), "--reasons-col", "why"]) == 0
    scored = pd.read_csv(tmp_path / "why.csv")
    totals = scored.why.map(lambda text: sum(reason["amount"] for reason in json.loads(text)))
    assert list(scored.prediction - totals) == pytest.approx([table.price.mean()] * 900)
    assert main([*predict, str(tmp_path / "other"), "--threshold", "0.5"]) == 2

    capsys.readouterr()
    assert main(["evaluate", data, *model, "--json"]) == 0
    rmse = np.sqrt(np.mean((expected - table.price) ** 2))
    assert json.loads(capsys.readouterr().out)["rmse"] == pytest.approx(rmse)
