import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def spark_settings():
    return {}


@pytest.fixture(scope="session")
def spark(tmp_path_factory, spark_settings):
    """One session for all tests. SPARKID3_TEST_CONNECT=1 makes it a Spark Connect session."""
    from pyspark.sql import SparkSession

    builder = (
        SparkSession.builder.config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.connect.grpc.binding.address", "127.0.0.1")
        .config("spark.driver.memory", "2g")
        # The tests are short, so the optimising compiler would only take a core from them.
        .config(
            "spark.driver.extraJavaOptions",
            "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
        )
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config(map=spark_settings)
    )
    connect = os.environ.get("SPARKID3_TEST_CONNECT")
    session = (builder.remote("local[2]") if connect else builder.master("local[2]")).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data sets are not beside this checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def weather_csv():
    return str(ROOT / "examples" / "weather.csv")
