import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from sparkid3.cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _run(*arguments, code=0):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        outcome = Outcome(main(list(map(str, arguments))), out.getvalue(), err.getvalue())
    assert outcome.code == code, outcome.err
    assert "Traceback" not in outcome.err
    return outcome


@pytest.fixture(scope="session")
def cli(spark):
    """Runs a command in this process, on the shared session, and checks its exit code."""
    return _run


@pytest.fixture
def cli_without_spark(monkeypatch):
    def refuse(*_):
        pytest.fail("the command asked for Spark")

    monkeypatch.setattr("sparkid3.cli.job.active_session", lambda: None)
    monkeypatch.setattr("sparkid3.cli.job.spark_session", refuse)
    return _run


@pytest.fixture(scope="session")
def weather_model(cli, weather_csv, tmp_path_factory):
    path = tmp_path_factory.mktemp("weather") / "model"
    cli("train", weather_csv, "--label", "play?", "--model", path)
    return path


@pytest.fixture
def table(tmp_path):
    """Writes a CSV file from its header and its rows."""

    def write(name, header, rows):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write
