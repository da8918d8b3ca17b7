import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pyarrow.parquet as pq
import pytest
from support.processes import LOOPBACK, free_port, running

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
JOBS = ROOT / "jobs"
SUBMIT = ["spark-submit", "--conf", f"spark.driver.host={LOOPBACK}"]
SUBMIT += ["--conf", "spark.ui.enabled=false", "--executor-memory", "1g"]


def alive_workers(ui_port):
    with suppress(OSError, ValueError):
        page = build_opener(ProxyHandler({})).open(f"http://{LOOPBACK}:{ui_port}/json/", timeout=5)
        return json.load(page)["aliveworkers"]
    return 0


@pytest.fixture
def standalone(bare):
    """The master's URL, and the processes of its two workers."""
    port, ui_port = free_port(), free_port()
    url, deploy = f"spark://{LOOPBACK}:{port}", "org.apache.spark.deploy"
    settings = bare.directory / "cluster.conf"
    settings.write_text("spark.master.rest.enabled false\n")
    common = ["--host", LOOPBACK, "--properties-file", settings]
    with ExitStack() as stack:

        def start(role, *arguments):
            command = ["spark-class", f"{deploy}.{role}", *common, *arguments]
            return stack.enter_context(running(command, **bare.options))

        start("master.Master", "--port", port, "--webui-port", ui_port)
        size = ["--cores", 1, "--memory", "1g", "--webui-port", 0]
        workers = [start("worker.Worker", *size, "--work-dir", f"w{i}", url) for i in (1, 2)]
        deadline = time.monotonic() + 120
        while alive_workers(ui_port) < 2:
            assert time.monotonic() < deadline, "the workers did not register"
            time.sleep(0.5)
        yield url, workers


def executors_of(worker):
    listed = subprocess.run(["pgrep", "-P", str(worker.pid), "java"], capture_output=True)
    return list(map(int, listed.stdout.split()))


def test_each_job_runs_on_a_standalone_cluster_and_a_lost_executor_changes_nothing(
    standalone, bare, dist, noisy_table
):
    url, workers = standalone
    submit = [*SUBMIT, "--master", url, "--py-files", dist / "sparkid3.zip"]
    submit += ["--properties-file", ROOT / "conf" / "spark-defaults.conf"]
    logging = f"-Dlog4j2.configurationFile={ROOT / 'conf' / 'log4j2.properties'}"
    submit += ["--driver-java-options", logging]

    def job(name, *arguments):
        return json.loads(bare.run(*submit, JOBS / name, noisy_table, *arguments, "--json").stdout)

    training = ["--label", "y", "--driver-budget-mb", 0]
    calm = job("train.py", *training, "--model", "m", "--report", "tree.html")
    assert calm["summary"]["depth"] >= 4 and "x0" in (bare.directory / "tree.html").read_text()

    command = [*submit, JOBS / "train.py", noisy_table, *training, "--json"]
    with open(bare.directory / "out.json", "w+") as out:
        with running(command, **bare.options, stdout=out, stderr=subprocess.PIPE) as driver:
            assert any("level 2" in line for line in driver.stderr)
            (executor,) = executors_of(workers[0])
            os.kill(executor, signal.SIGKILL)
            later = driver.stderr.read()
            assert driver.wait() == 0, later
        out.seek(0)
        assert "Lost executor" in later and json.load(out)["tree"] == calm["tree"]

    assert job("predict.py", "--model", "m", "--output", "scored")["rows"] == 40_000
    scored = pq.read_table(bare.directory / "scored")
    right = (scored["y"].to_numpy() == scored["prediction"].to_numpy()).mean()
    assert job("evaluate.py", "--model", "m")["accuracy"] == pytest.approx(right) and right > 0.9
    assert job("rank_features.py", "--label", "y")["features"][-1]["feature"] == "x5"
    assert set(job("select_features.py", "--label", "y")["features"]) == {f"x{i}" for i in range(5)}


def test_executors_need_not_have_the_package(minimal, weather_csv):
    (minimal.directory / "job.py").write_text(
        """
import sys
from importlib.util import find_spec
from pyspark.sql import SparkSession
from sparkid3.cli.main import main

context = SparkSession.builder.getOrCreate().sparkContext
assert not any(context.range(2, numSlices=2).map(lambda _: bool(find_spec("sparkid3"))).collect())
data = sys.argv[1]
assert main(["train", data, "--label", "Play?", "--model", "m", "--driver-budget-mb", "0"]) == 0
assert main(["predict", data, "--model", "m", "--output", "scored"]) == 0
assert main(["select", data, "--label", "Play?", "--driver-budget-mb", "0"]) == 0
"""
    )
    command = [*SUBMIT, "--master", "local-cluster[2,1,1024]", "job.py", weather_csv]
    assert "5 leaves" in minimal.run(*command, PYSPARK_DRIVER_PYTHON=sys.executable).stdout
    scored = pq.read_table(minimal.directory / "scored")
    assert len(scored) == 14 and scored["prediction"].equals(scored["Play?"])
