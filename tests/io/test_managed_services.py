import pytest
from pyspark.errors import AnalysisException

from sparkid3 import ID3Classifier, read_table
from sparkid3.core.errors import InputError
from sparkid3.spark import executor_versions
from sparkid3.spark.connect import is_connect
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.tasks import collect, emit


def test_a_service_without_a_cache_or_settings_trains_the_same_tree(
    spark, weather_csv, monkeypatch
):
    if not is_connect(spark):
        pytest.skip("managed services speak Spark Connect")

    def fitted(engine):
        classifier = ID3Classifier(labelCol="Play?", driverBudgetMB=0, engine=engine)
        return classifier.fit(read_table(spark, weather_csv)).tree.to_text()

    def refuse(*_):
        raise AnalysisException("NOT_SUPPORTED_WITH_SERVERLESS")

    def guarded(conf, key, *default):
        """PySpark itself asks for some settings, which such a service allows."""
        is_allowed = key.startswith(("spark.sql.execution.", "spark.sql.session."))
        return get(conf, key, *default) if is_allowed else refuse()

    get = type(spark.conf).get
    expected, frames = fitted("arrow"), type(spark.range(0))
    monkeypatch.setattr(frames, "persist", refuse)
    monkeypatch.setattr(frames, "unpersist", refuse)
    monkeypatch.setattr(frames, "storageLevel", property(refuse))
    monkeypatch.setattr(type(spark.conf), "get", guarded)
    assert fitted("arrow") == fitted("sql") == expected


def test_a_failure_on_executors_with_an_older_library_names_both_versions(spark, monkeypatch):
    def fail():
        with JobContext(spark, "test"):
            collect(emit(spark.range(0, 1, 1, 1), lambda batches: [(0, 1 / 0)]))

    with pytest.raises(Exception, match="ZeroDivisionError"):
        fail()
    monkeypatch.setattr(executor_versions, "_driver_versions", lambda: ["99.0", "0.1", "0.1"])
    with pytest.raises(InputError, match=r"have numpy [\d.]+ where the driver has 99\.0\. Install"):
        fail()
