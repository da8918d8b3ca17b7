"""Membership of pyspark.ml: pipelines, tuning, evaluators and streaming."""

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.tuning import (
    CrossValidator,
    CrossValidatorModel,
    ParamGridBuilder,
    TrainValidationSplit,
)
from sklearn import metrics
from support.frames import cached_count, frame_of, write_parts
from support.trees import random_categories, words

from sparkid3 import ID3Classifier, ID3Evaluator, InfoGainSelector, InputError
from sparkid3.spark.connect import is_connect


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b, noise = rng.integers(0, 4, (3, 1500))
    label = (a + b + rng.normal(0, 0.8, 1500) > 4).astype(int)
    return pa.table({"a": words(a), "b": b, "noise": words(noise), "label": label})


@pytest.fixture(scope="module")
def frame(spark, table, tmp_path_factory):
    return frame_of(spark, table, tmp_path_factory.mktemp("table"))


@pytest.fixture(scope="module")
def model(frame):
    return ID3Classifier().fit(frame)


@pytest.fixture
def classic_only(spark):
    if is_connect(spark):
        pytest.skip("Spark Connect saves pipelines of its built-in stages only")


def test_a_pipeline_and_its_model_survive_saving(frame, tmp_path, classic_only):
    Pipeline(stages=[InfoGainSelector(), ID3Classifier(maxDepth=2)]).save(str(tmp_path / "plan"))
    fitted = Pipeline.load(str(tmp_path / "plan")).fit(frame)
    fitted.save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))
    assert loaded.stages[1].tree.depth == 2 and "noise" not in loaded.transform(frame).columns
    assert_df_equality(loaded.transform(frame), fitted.transform(frame))


def test_cross_validation_in_parallel_tunes_the_depth(spark, frame, tmp_path, classic_only):
    before, classifier = cached_count(spark), ID3Classifier(driverBudgetMB=0)
    grid = ParamGridBuilder().addGrid(classifier.maxDepth, [0, 2]).build()
    tuning = CrossValidator(
        estimator=classifier,
        estimatorParamMaps=grid,
        evaluator=ID3Evaluator(),
        numFolds=2,
        parallelism=2,
    )
    tuned = tuning.fit(frame)
    assert tuned.avgMetrics[1] > tuned.avgMetrics[0] and cached_count(spark) == before
    tuned.save(str(tmp_path / "tuned"))
    assert CrossValidatorModel.load(str(tmp_path / "tuned")).bestModel.tree.depth == 2


def test_a_validation_split_tunes_the_threshold(frame):
    classifier = ID3Classifier()
    grid = ParamGridBuilder().addGrid(classifier.threshold, [0.0, 0.5]).build()
    tuning = TrainValidationSplit(
        estimator=classifier,
        estimatorParamMaps=grid,
        evaluator=MulticlassClassificationEvaluator(),
        seed=1,
    )
    assert tuning.fit(frame).bestModel.getThreshold() == 0.5


def test_our_figures_equal_scikit_learns_and_sparks(frame, model):
    scored = model.transform(frame)
    y, guess, p = map(
        np.array, zip(*scored.select("label", "prediction", "probability").collect(), strict=True)
    )
    report = ID3Evaluator().report(scored)
    assert (report.accuracy, report.precision, report.recall, report.f1) == pytest.approx(
        [
            f(y, guess)
            for f in (
                metrics.accuracy_score,
                metrics.precision_score,
                metrics.recall_score,
                metrics.f1_score,
            )
        ]
    )
    assert (report.log_loss, report.roc_auc, report.pr_auc) == pytest.approx(
        [
            f(y, p[:, 1])
            for f in (metrics.log_loss, metrics.roc_auc_score, metrics.average_precision_score)
        ]
    )
    assert report.confusion == metrics.confusion_matrix(y, guess).tolist()
    assert report.baseline_accuracy == pytest.approx(1 - y.mean())
    rates = np.array([y[p[:, 1] == score].mean() for score in np.sort(p[:, 1])[-150:]])
    assert report.lift == pytest.approx(rates.mean() / y.mean())
    assert BinaryClassificationEvaluator().evaluate(scored) == pytest.approx(report.roc_auc)
    loss = MulticlassClassificationEvaluator(metricName="logLoss").evaluate(scored)
    assert loss == pytest.approx(ID3Evaluator(metricName="logLoss").evaluate(scored))


def test_string_labels_and_classes_that_training_never_saw_are_evaluated(spark, tmp_path):
    frame = frame_of(spark, random_categories(0, 400), tmp_path)
    scored = ID3Classifier(labelCol="y").fit(frame.where("y != 'k0'")).transform(frame)
    y, guess = zip(*scored.select("y", "prediction").collect(), strict=True)
    report = ID3Evaluator(labelCol="y").report(scored)
    assert report.f1 == pytest.approx(metrics.f1_score(y, guess, average="macro"))
    assert [figures.label for figures in report.by_class] == ["k1", "k2", "k0"]
    with pytest.raises(InputError, match="set positiveLabel"):
        ID3Evaluator(labelCol="y", metricName="areaUnderROC").evaluate(scored)


def test_a_stream_is_transformed_like_a_batch(spark, table, frame, model, tmp_path):
    stream = spark.readStream.schema(frame.schema).parquet(write_parts(table, tmp_path / "in"))
    writer = model.transform(stream).writeStream.format("memory").queryName("scored")
    writer.trigger(availableNow=True).start().awaitTermination()
    streamed, batch = (
        f.select("a", "b", "prediction") for f in (spark.table("scored"), model.transform(frame))
    )
    assert_df_equality(streamed, batch, ignore_row_order=True, ignore_nullable=True)
    with pytest.raises(InputError, match="streaming"):
        ID3Classifier().fit(stream)
