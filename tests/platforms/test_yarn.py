import os
import re
import shutil
import subprocess
from pathlib import Path

import pyspark
import pytest

from sparkid3 import read_table
from sparkid3.io import documents

pytestmark = pytest.mark.platform

ROOT = Path(__file__).parents[2]
ONE_MACHINE = {
    "yarn.jars": f"local:{pyspark.__path__[0]}/jars/*",  # the node has them already
    "yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",  # the driver hands this on to executors
    "ui.enabled": "false",
    "executor.instances": "1",
    "sql.shuffle.partitions": "2",
    "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # short jobs start sooner with this
    "executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}


def test_the_deployment_pages_commands_train_and_predict(
    spark, cli, hadoop_conf, hdfs, customers, local_tree, local_predictions, tmp_path
):
    page = (ROOT / "docs" / "deployment.md").read_text()
    script = re.search(r"## YARN\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    for name in ("sparkid3", "jobs", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    documents.write_bytes(spark, f"{hdfs}/data/customers.csv", customers.read_bytes())

    settings = " ".join(f"-Dspark.{key}={value}" for key, value in ONE_MACHINE.items())
    variables = {name: value for name, value in os.environ.items() if name != "PYSPARK_PYTHON"}
    variables |= {"HADOOP_CONF_DIR": str(hadoop_conf), "SPARK_SUBMIT_OPTS": settings}
    variables["SPARK_HOME"] = pyspark.__path__[0]
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    logs = [file.read_text()[-2000:] for file in hadoop_conf.parent.glob("**/*logDir*/*/*/std*")]
    assert done.returncode == 0, "\n".join([done.stderr[-3000:], *logs])

    assert cli("show", f"{hdfs}/models/churn").out == local_tree
    assert '"master": "yarn"' in documents.read_text(spark, f"{hdfs}/models/churn/run.json")
    scored = read_table(spark, f"{hdfs}/data/scored").select("customer_id", "prediction")
    assert sorted(scored.collect()) == local_predictions
