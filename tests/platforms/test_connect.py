import json
import os
import subprocess

import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.platform


def test_every_command_runs_against_a_connect_server(
    cli, connect_url, customers, training, local_model, local_tree, local_predictions, tmp_path
):
    def remotely(*arguments):
        done = subprocess.run(
            ["sparkid3", *map(str, arguments)],
            env=os.environ | {"SPARK_REMOTE": connect_url},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    model = tmp_path / "model"
    remotely("train", customers, *training, "--model", model)
    assert remotely("show", model) == local_tree

    remotely("predict", customers, "--model", model, "--output", tmp_path / "scored")
    scored = pq.read_table(tmp_path / "scored", columns=["customer_id", "prediction"])
    assert sorted(zip(*scored.to_pydict().values(), strict=True)) == local_predictions

    for command, arguments, key in (
        ("evaluate", ["--model", local_model], "confusion"),
        ("rank", training, "features"),
        ("select", training, "features"),
    ):
        asked = [command, customers, *arguments, "--json"]
        assert json.loads(remotely(*asked))[key] == cli(*asked).json[key]
