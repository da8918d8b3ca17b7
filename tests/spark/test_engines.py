"""The result depends on the rows alone: not on engine, route, partitioning or budget."""

import datetime as dt
import decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F
from support.fitting import fit_arrays, read_reference
from support.frames import cached_count, frame_of, recorded_jobs, write_parts
from support.trees import (
    NOMINAL_SETS,
    as_nested,
    random_categories,
    random_mixed,
    whole_form,
    words,
)

from sparkid3 import ID3Classifier, InputError, rank_features, ranking, read_table, score_subset
from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.tree import histogram
from sparkid3.spark import tasks
from sparkid3.spark.arrow import block_counter
from sparkid3.spark.arrow import counter as arrow_counter
from sparkid3.spark.arrow import routes as reading
from sparkid3.spark.arrow.staging import block_of, staged
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.weights import Weighting


def fitted(frame, **params):
    return whole_form(ID3Classifier(labelCol="y", **params).fit(frame).tree)


@pytest.fixture
def general_route_forbidden(monkeypatch):
    monkeypatch.setattr(reading, "general_blocks", None)


@pytest.mark.parametrize("engine", ["arrow", "sql"])
@pytest.mark.parametrize("name", NOMINAL_SETS)
def test_both_engines_give_wekas_tree_and_gains(spark, shared_data, tmp_path, name, engine):
    table, expected = read_reference(shared_data, name)
    frame, label = frame_of(spark, table, tmp_path), expected["label"]
    model = ID3Classifier(labelCol=label, textbook=True, engine=engine).fit(frame)
    assert as_nested(model.tree.root) == expected["id3_tree"]
    rows = ranking(frame, label, textbook=True, engine=engine).features
    for figure in ("gain", "gain_ratio", "symmetric_uncertainty"):
        answers = expected["info_gain" if figure == "gain" else figure]
        assert {r.feature: getattr(r, figure) for r in rows} == pytest.approx(answers, abs=1e-9)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"engine": "sql"},
        {"driverBudgetMB": 0},
        {"driverBudgetMB": 0.004, "maxCellsPerPass": 9000},
    ],
    ids=str,
)
def test_a_mixed_table_gives_one_tree_everywhere(spark, tmp_path, monkeypatch, params):
    monkeypatch.setattr(histogram, "BATCH_CELLS", 4000)
    table = random_mixed(1, 1200)
    expected = whole_form(fit_arrays(table, "y", max_depth=5))
    direct = frame_of(spark, table, tmp_path, parts=3)
    assert fitted(direct, maxDepth=5, **params) == expected
    if "engine" not in params:
        assert fitted(direct.orderBy(F.rand(1)).repartition(5), maxDepth=5, **params) == expected


def test_moving_rows_by_node_and_adding_in_two_rounds_change_nothing(spark, tmp_path, monkeypatch):
    table, regrouped = random_categories(7, rows=700), []
    shrink = arrow_counter.ArrowCounter._shrink

    def watched(counter, node_batches):
        shrink(counter, node_batches)
        regrouped.append(counter.by_node)

    monkeypatch.setattr(arrow_counter.ArrowCounter, "_shrink", watched)
    monkeypatch.setattr(tasks, "_FAN_IN", 1)
    tree = fitted(frame_of(spark, table, tmp_path, parts=1), textbook=True, driverBudgetMB=0)
    assert tree == whole_form(fit_arrays(table, "y", textbook=True))
    assert not regrouped[0] and regrouped[-1]


def test_both_engines_round_a_column_with_very_many_values_alike(spark, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, 70_000) * 10.0 ** rng.integers(-3, 4, 70_000)
    x[:4] = np.inf, -np.inf, 5e-324, -0.0
    table = pa.table(
        {"x": x, "n": rng.integers(-(2**62), 2**62, 70_000), "y": x + rng.normal(0, 1, 70_000) > 1}
    )
    frame, expected = (
        frame_of(spark, table, tmp_path),
        whole_form(fit_arrays(table, "y", max_depth=2)),
    )
    assert fitted(frame, maxDepth=2) == expected
    assert fitted(frame, maxDepth=2, engine="sql") == expected


@pytest.mark.parametrize("params", [{"driverBudgetMB": 0}, {"engine": "sql"}], ids=str)
def test_an_integer_weight_equals_repeating_the_row(spark, tmp_path, params):
    table, weights = random_mixed(3, 300), np.random.default_rng(0).integers(0, 4, 300)
    repeated = fit_arrays(
        table.take(np.repeat(np.arange(300), weights)), "y", textbook=True, max_depth=3
    )
    frame = frame_of(spark, table.append_column("w", [weights]), tmp_path)
    model = ID3Classifier(labelCol="y", weightCol="w", textbook=True, maxDepth=3, **params).fit(
        frame
    )
    assert model.tree.to_text() == type(model.tree)(repeated).to_text()
    assert model.summary.rows_left_out == np.count_nonzero(weights == 0)


def test_fractional_weights_ignore_scale_order_and_engine(spark, tmp_path):
    weights = np.random.default_rng(0).random(400)
    frame = frame_of(spark, random_categories(2, 400).append_column("w", [weights]), tmp_path)
    model = ID3Classifier(labelCol="y", weightCol="w", maxDepth=3).fit(frame)
    assert model.tree.root.rows == pytest.approx(400, rel=1e-5)
    scaled = frame.repartition(3).withColumn("w", F.col("w") / 1024)
    assert fitted(scaled, weightCol="w", maxDepth=3, engine="sql") == whole_form(model.tree)
    with pytest.raises(InputError, match="null, negative or not finite"):
        fitted(frame.withColumn("w", F.col("w") - 0.5), weightCol="w")


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_no_value_is_taken_for_another(spark, engine):
    values = [None, "null", "", "a", "A", "a ", "\x00", "\x1f", "\xff", "\xfe", "a\nb", "'", "語"]
    frame = spark.createDataFrame(
        [(v, v, i) for i, v in enumerate(values)] * 2, "p string, q string, y int"
    )
    tree = ID3Classifier(labelCol="y", textbook=True, engine=engine).fit(frame).tree
    assert [tree.predict({"p": value}) for value in values] == list(range(len(values)))
    joint = spark.createDataFrame(
        [("a,b", "c", 0), ("a", "b,c", 1), (None, "a", 2), ("a", None, 3)], ["p", "q", "y"]
    )
    assert score_subset(joint, ["p", "q"], "y", engine=engine).groups == 4


def test_plain_parquet_never_passes_through_the_jvm(spark, tmp_path, general_route_forbidden):
    table = random_mixed(4, 300)
    money = pa.array([decimal.Decimal(n) / 100 for n in range(300)], pa.decimal128(9, 2))
    path = write_parts(table.append_column("money", money), tmp_path, parts=1, row_group_size=70)
    assert ranking(read_table(spark, path), "y").rows_used == 300


def test_files_that_spark_reads_its_own_way_give_sparks_rows(spark, tmp_path):
    def both_routes_agree(path):
        frame = read_table(spark, path)
        assert ranking(frame, "y", textbook=True) == ranking(
            frame.where("true"), "y", textbook=True
        )

    base = spark.range(60).selectExpr(
        "id % 3 as part", "string(id % 5) as x", "string(id % 6) as y"
    )
    base.write.partitionBy("part").parquet(str(tmp_path / "partitioned"))
    both_routes_agree(str(tmp_path / "partitioned"))

    folder = tmp_path / "uneven"
    write_parts(pa.table({"x": list("abab"), "z": list("ccdd"), "y": list("0101")}), folder, 1)
    pq.write_table(pa.table({"x": list("ab"), "y": list("11")}), folder / "1.parquet")
    both_routes_agree(str(folder))

    old = [(dt.date(1500 + i % 2, 1, 1), str(i % 2)) for i in range(20)]
    writer = spark.createDataFrame(old, "day date, y string").write
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
    try:
        writer.parquet(str(tmp_path / "julian"))
    finally:
        spark.conf.unset("spark.sql.parquet.datetimeRebaseModeInWrite")
    both_routes_agree(str(tmp_path / "julian"))


@pytest.mark.parametrize(("budget", "jobs"), [(128, 1), (0.025, 2)])
def test_a_small_table_comes_with_its_statistics_only_within_the_budget(
    spark, monkeypatch, budget, jobs
):
    table, fetched = random_categories(0, 2000), recorded_jobs(spark, monkeypatch)
    tree = fitted(spark.createDataFrame(table.to_pandas()), driverBudgetMB=budget)
    assert (tree, len(fetched)) == (whole_form(fit_arrays(table, "y")), jobs)


def test_statistics_too_large_for_one_pass_give_the_same_results(spark, tmp_path, monkeypatch):
    table = random_mixed(5, 900)
    direct = frame_of(spark, table, tmp_path, parts=3)
    expected, tree = ranking(direct, "y"), whole_form(fit_arrays(table, "y", max_depth=3))
    monkeypatch.setattr(block_counter, "STATS_BYTES", 4000)
    passes = recorded_jobs(spark, monkeypatch)
    assert ranking(direct.where("true"), "y") == expected
    assert len(passes) > 2
    assert fitted(direct, maxDepth=3) == tree


def test_numbers_that_were_cached_rounded_count_the_same_again():
    x = np.random.default_rng(0).normal(0, 1, 100_000)
    block = pa.table({"x": pa.array(x, mask=x > 2), "y": (x > 1).astype(np.int64)})
    specs = [ColumnSpec("x", "double", ordered=True), ColumnSpec("y", "integer")]
    first, second = (block_counter.BlockCounter(specs, Weighting()) for _ in range(2))
    second.add(block_of(staged(block, first.add(block)), [0, 1]))
    (counts,), (again,) = first.parts[0], second.parts[0]
    assert again.shift == counts.shift > 0
    assert np.array_equal(again.values, counts.values)
    assert np.array_equal(again.dense(2), counts.dense(2))


def test_renamed_columns_do_not_take_the_direct_route(spark, tmp_path):
    frame = frame_of(
        spark, pa.table({"a": list("xxyy"), "b": list("xyxy"), "y": list("0011")}), tmp_path
    )
    assert rank_features(frame.toDF("b", "a", "y"), "y").first().feature == "b"


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_nothing_stays_cached_and_the_callers_cache_is_untouched(spark, engine):
    frame = spark.createDataFrame(random_categories(0, 60).to_pylist()).cache()
    frame.count()
    before = cached_count(spark)
    classifier = ID3Classifier(labelCol="y", engine=engine, driverBudgetMB=0, maxDepth=2)
    classifier.fit(frame)
    with pytest.raises(InputError, match="class weight names 'nope'"):
        classifier.fit(frame, {classifier.classWeight: {"nope": 2}})
    assert cached_count(spark) == before and frame.storageLevel.useMemory
    assert spark.sparkContext.getLocalProperty("spark.job.description") is None
    frame.unpersist()


def test_an_interrupt_frees_the_cache(spark, monkeypatch):
    count, before = arrow_counter.ArrowCounter.count, cached_count(spark)

    def interrupted(counter, node_batches):
        list(count(counter, node_batches))
        assert cached_count(spark) > before
        raise KeyboardInterrupt

    monkeypatch.setattr(arrow_counter.ArrowCounter, "count", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fitted(
            spark.createDataFrame(random_categories(0, 200).to_pylist()),
            driverBudgetMB=0,
            textbook=True,
        )
    assert cached_count(spark) == before


def test_failing_to_tidy_up_does_not_hide_the_first_error(spark, monkeypatch):
    tidy_up = JobContext._tidy_up

    def on_a_dead_session(work, cancel):
        tidy_up(work, cancel)
        raise RuntimeError("stopped")

    monkeypatch.setattr(JobContext, "_tidy_up", on_a_dead_session)
    with pytest.raises(MemoryError), JobContext(spark, "train"):
        raise MemoryError
    with pytest.raises(RuntimeError, match="stopped"), JobContext(spark, "train"):
        pass


@pytest.mark.parametrize("budget", [0, 0.01])
def test_input_that_changes_between_passes_is_refused(spark, tmp_path, monkeypatch, budget):
    frame = frame_of(spark, random_categories(0, 400), tmp_path)
    make_counter = arrow_counter.ArrowCounter.fetched_if_small

    def after_a_rewrite(counter):
        table = random_categories(0, 400)
        write_parts(table.set_column(6, "y", table["y"].take(np.arange(400)[::-1])), tmp_path)
        monkeypatch.setattr(arrow_counter.ArrowCounter, "fetched_if_small", make_counter)
        return make_counter(counter)

    monkeypatch.setattr(arrow_counter.ArrowCounter, "fetched_if_small", after_a_rewrite)
    with pytest.raises(InputError, match="changed between two passes"):
        fitted(frame, driverBudgetMB=budget, textbook=True)


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_a_column_past_the_limit_is_set_aside_or_if_named_refused(spark, tmp_path, engine):
    number = np.arange(260_000)
    frame = frame_of(
        spark, pa.table({"id": words(number), "x": number % 2, "y": number % 2}), tmp_path
    )
    assert "more than 250,000" in ranking(frame, "y", engine=engine).set_aside["id"]
    if engine == "arrow":
        with pytest.raises(InputError, match=r"'id' has more than 250,000 distinct values"):
            fitted(frame, featureCols=["id"])
        with pytest.raises(InputError, match="looks continuous"):
            ID3Classifier(labelCol="n").fit(frame.withColumn("n", F.rand(1)))
