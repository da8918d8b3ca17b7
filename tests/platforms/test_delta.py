import pytest

from sparkid3 import read_table

pytestmark = pytest.mark.platform


@pytest.fixture(scope="module")
def table(spark, customers, tmp_path_factory):
    """The customers, beside overwritten and deleted rows that say the opposite."""
    path, rows = str(tmp_path_factory.mktemp("delta") / "customers"), read_table(spark, customers)
    wrong = rows.replace({"yes": "no", "no": "yes"}, subset="churned").replace("East", "Deleted")
    wrong.write.format("delta").save(path)
    mixed = rows.union(wrong.where("region = 'Deleted'")).coalesce(1)
    mixed.write.format("delta").mode("overwrite").save(path)
    spark.sql(f"DELETE FROM delta.`{path}` WHERE region = 'Deleted'")
    return path


def predictions_in(spark, name):
    return sorted(read_table(spark, name).select("customer_id", "prediction").collect())


def test_only_the_live_rows_are_learned(spark, cli, table, training, local_tree, tmp_path):
    spark.sql(f"CREATE TABLE customers USING delta LOCATION '{table}'")
    for data in [table], [table, "--format", "delta"], ["spark_catalog.default.customers"]:
        cli("train", *data, *training, "--model", tmp_path / "m", "--overwrite")
        assert cli("show", tmp_path / "m").out == local_tree
    assert "deleted rows" in cli("train", f"{table}/*.parquet", *training, code=2).err


def test_predictions_replace_only_a_table_of_ours(
    spark, cli, table, customers, local_model, local_predictions, tmp_path
):
    arguments = [customers, "--model", local_model, "--output-format", "delta", "--overwrite"]
    cli("predict", *arguments, "--output", tmp_path / "p", "--where", "support_calls > 3")
    cli("predict", *arguments, "--output", tmp_path / "p", "--leaf-col", "leaf id")
    assert predictions_in(spark, tmp_path / "p") == local_predictions
    assert "will not be replaced" in cli("predict", *arguments, "--output", table, code=2).err


def test_predictions_replace_a_table_with_a_three_part_name(
    spark, cli, table, local_model, local_predictions
):
    name = "spark_catalog.default.scores"
    arguments = [table, "--model", local_model, "--output", name, "--output-format", "table"]
    spark.conf.set("spark.sql.sources.default", "delta")
    try:
        cli("predict", *arguments, "--where", "support_calls > 3")
    finally:
        spark.conf.unset("spark.sql.sources.default")
    cli("predict", *arguments, "--overwrite")
    assert predictions_in(spark, name) == local_predictions
    assert spark.sql(f"DESCRIBE HISTORY {name}").count() == 2
