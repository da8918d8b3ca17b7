import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Environment:
    """A Python that has our dependencies but not sparkid3."""

    directory: Path

    @property
    def python(self):
        return str(self.directory / "bin" / "python")

    @property
    def variables(self):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return inherited | {"PYSPARK_PYTHON": self.python, "SPARK_HOME": pyspark.__path__[0]}

    @property
    def options(self):
        return {"cwd": self.directory, "env": self.variables}

    def run(self, *command, check=True, **variables):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.directory,
            env=self.variables | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done


def _environment(directory, without=()):
    venv.create(directory, symlinks=True)
    packages = next(directory.glob("lib/python*/site-packages"))
    # Links to everything installed here except the package itself, however that was installed.
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(name in entry.name for name in ("sparkid3", *without)):
            (packages / entry.name).symlink_to(entry)
    environment = Environment(directory)
    attempt = environment.run(environment.python, "-c", "import sparkid3", check=False)
    assert "No module named 'sparkid3'" in attempt.stderr
    return environment


@pytest.fixture
def bare(tmp_path):
    return _environment(tmp_path / "bare")


@pytest.fixture
def minimal(tmp_path):
    """Without the dependencies that only the driver needs."""
    return _environment(tmp_path / "minimal", ("scipy", "jinja2", "chardet", "clevercsv"))


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """What a build needs, as a git repository of its own."""
    copy = tmp_path_factory.mktemp("checkout")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "sparkid3", copy / "sparkid3", ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", "Makefile", ".python-version"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *arguments], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="session")
def dist(checkout):
    """The output of `make dist`, run with this environment in place of a new one."""
    use_ours = ["--assume-old=.venv/.has-dev", f"BIN={Path(sys.executable).parent}"]
    subprocess.run(["make", "dist", *use_ours], cwd=checkout, check=True)
    return checkout / "dist"


@pytest.fixture(scope="session")
def noisy_table(tmp_path_factory):
    """Parquet files whose tree has several levels."""
    directory, draw = tmp_path_factory.mktemp("noisy"), np.random.default_rng(0)
    for part in range(4):
        codes = draw.integers(0, 3, (6, 10_000))
        label = (codes[:5].sum(axis=0) > 5) ^ (draw.random(10_000) < 0.05)
        columns = {f"x{i}": np.array(list("abc"))[column] for i, column in enumerate(codes)}
        pq.write_table(pa.table({**columns, "y": label}), directory / f"part-{part}.parquet")
    return directory
