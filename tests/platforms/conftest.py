"""Real storage and cluster managers, each started here and reachable only from this machine."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import pyspark
import pytest
from cli import conftest as command_fixtures
from support.processes import LOOPBACK, free_port, running

HERE = Path(__file__).parent
SPARK_JARS = Path(pyspark.__path__[0]) / "jars"
DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
}

cli = command_fixtures.cli

# Nothing may look for credentials anywhere but in the settings below.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def jars(profile):
    """The jars of a profile of pom.xml that Spark does not have. Maven keeps them for next time."""
    listing = HERE.parents[1] / "build" / f"{profile}.classpath"
    goal = ["dependency:build-classpath", "-DincludeScope=runtime", f"-Dmdep.outputFile={listing}"]
    subprocess.run(["mvn", "-q", "-B", "-f", HERE / "pom.xml", "-P", profile, *goal], check=True)
    present = {jar.name.rpartition("-")[0] for jar in SPARK_JARS.iterdir()}
    found = map(Path, listing.read_text().split(os.pathsep))
    return [str(jar) for jar in found if jar.name.rpartition("-")[0] not in present]


@contextmanager
def server(command, directory, is_up, **options):
    log = directory / "server.log"
    with (
        log.open("w") as out,
        running(command, cwd=directory, stdout=out, stderr=out, **options) as process,
    ):
        deadline = time.monotonic() + 300
        while not is_up():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-5000:]
            time.sleep(0.2)
        yield process


def listens(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", LOOPBACK, "--port", port]
    with server(command, tmp_path_factory.mktemp("s3"), lambda: listens(port)):
        yield f"http://{LOOPBACK}:{port}"


@pytest.fixture(scope="session")
def s3a(s3_endpoint):
    """The URI of an empty bucket."""
    import boto3
    from botocore.config import Config

    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=s3_endpoint, config=Config(proxies={}), **keys
    )
    client.create_bucket(Bucket="tables")
    client.close()
    return "s3a://tables"


@pytest.fixture(scope="session")
def hadoop_conf(tmp_path_factory):
    """The HADOOP_CONF_DIR of a running HDFS and YARN."""
    directory = tmp_path_factory.mktemp("hadoop")
    classes = os.pathsep.join([*jars("minicluster"), f"{SPARK_JARS}/*"])
    hosts = directory / "hosts"  # Hadoop's services find each other by this machine's name
    hosts.write_text(f"{LOOPBACK} localhost {socket.gethostname()}\n")
    options = ["-Xmx1g", "-XX:TieredStopAtLevel=1", f"-Djdk.net.hosts.file={hosts}"]
    options += ["-Djava.net.preferIPv4Stack=true", "--add-opens=java.base/java.lang=ALL-UNNAMED"]
    command = ["java", *options, "-cp", classes, HERE / "MiniCluster.java"]
    settings = directory / "site.xml"
    with server(command, directory, settings.exists, stdin=subprocess.PIPE) as cluster:
        (directory / "conf").mkdir()
        for name in ("core-site.xml", "hdfs-site.xml", "yarn-site.xml"):
            shutil.copy(settings, directory / "conf" / name)
        yield directory / "conf"
        cluster.stdin.close()  # YARN then ends its containers, which have left our process group
        with suppress(subprocess.TimeoutExpired):
            cluster.wait(60)


@pytest.fixture(scope="session")
def hdfs(hadoop_conf):
    settings = ElementTree.parse(hadoop_conf / "core-site.xml")
    return settings.findtext("property[name='fs.defaultFS']/value")


@pytest.fixture(scope="session")
def connect_url(tmp_path_factory):
    port = free_port()
    command = [
        "spark-submit",
        "--master",
        "local[2]",
        "--driver-java-options=-XX:TieredStopAtLevel=1",
    ]
    for setting in (
        f"spark.connect.grpc.binding.address={LOOPBACK}",
        f"spark.connect.grpc.binding.port={port}",
        "spark.ui.enabled=false",
        "spark.sql.shuffle.partitions=2",
    ):
        command += ["--conf", setting]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    with server(command, tmp_path_factory.mktemp("connect"), lambda: listens(port)):
        yield f"sc://{LOOPBACK}:{port}"


@pytest.fixture(scope="session")
def spark_settings(s3_endpoint):
    """Gives the `spark` fixture its connectors."""
    s3a = {
        "endpoint": s3_endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "access.key": "test",
        "secret.key": "test",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    return {
        "spark.driver.extraClassPath": os.pathsep.join([*jars("delta"), *jars("s3a")]),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # it starts sooner with this
        "spark.hadoop.dfs.replication": "1",
        **{f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()},
        **DELTA,
    }


@pytest.fixture(scope="session")
def customers():
    return HERE.parents[1] / "examples" / "customers.csv"


@pytest.fixture(scope="session")
def training():
    return ["--label", "churned", "--exclude-cols", "exit_survey"]


@pytest.fixture(scope="session")
def local_model(cli, customers, training, tmp_path_factory):
    path = tmp_path_factory.mktemp("local") / "model"
    cli("train", customers, *training, "--model", path)
    return path


@pytest.fixture(scope="session")
def local_tree(cli, local_model):
    """What every platform must learn too."""
    tree = cli("show", local_model).out
    assert tree.count("->") > 2
    return tree


@pytest.fixture(scope="session")
def local_predictions(spark, cli, customers, local_model):
    path = local_model.with_name("scored")
    cli("predict", customers, "--model", local_model, "--output", path)
    return sorted(spark.read.parquet(str(path)).select("customer_id", "prediction").collect())
