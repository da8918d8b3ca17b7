import pytest

from sparkid3 import read_table
from sparkid3.io import documents

pytestmark = pytest.mark.platform


@pytest.fixture(scope="module", params=["s3a", "hdfs"])
def root(request, spark, customers):
    """A folder that holds the customers table as CSV and as Parquet."""
    root = f"{request.getfixturevalue(request.param)}/storage"
    documents.write_bytes(spark, f"{root}/customers.csv", customers.read_bytes())
    read_table(spark, customers).repartition(2).write.parquet(f"{root}/customers")
    return root


def test_csv_and_parquet_give_the_local_tree(cli, root, training, local_tree):
    for name in ("customers.csv", "customers"):
        cli("train", f"{root}/{name}", *training, "--model", f"{root}/model", "--overwrite")
        assert cli("show", f"{root}/model").out == local_tree


@pytest.mark.parametrize("name", ["scored", "scored.csv"])
def test_predictions_are_written_and_replaced(
    spark, cli, root, local_model, local_predictions, name
):
    arguments = [f"{root}/customers", "--model", local_model, "--output", f"{root}/{name}"]
    cli("predict", *arguments, "--where", "support_calls > 3")
    cli("predict", *arguments, "--overwrite")
    written = read_table(spark, f"{root}/{name}").select("customer_id", "prediction")
    assert sorted(written.collect()) == local_predictions


def test_counts_and_a_selection_history_are_kept(cli, root, customers, training):
    data, day = f"{root}/customers", ["--date", "2026-03-01"]
    ranked = cli("rank", data, *training, "--counts", f"{root}/counts", *day, "--json").json
    stored = cli("rank", "--counts", f"{root}/counts", "--json").json
    assert stored["features"] == ranked["features"] and stored["rows_used"] == 2000

    expected = cli("select", customers, *training, "--json").json["features"]
    for _ in range(2):  # a rerun replaces its own date's entry
        cli("select", data, *training, "--history", f"{root}/history", *day)
    assert cli("show", f"{root}/history/2026-03-01.json", "--json").json["features"] == expected
