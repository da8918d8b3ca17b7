"""The same work in MLlib and xgboost.spark. As a script: mllib.py DATA.csv LABEL MODEL."""

import sys

from pyspark.ml import PipelineModel
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.regression import DecisionTreeRegressor
from pyspark.sql import DataFrame, SparkSession

MISSING_NUMBER = -1e9  # MLlib's trees take no nulls
_TREE = {"maxDepth": 16, "minInstancesPerNode": 10, "cacheNodeIds": True, "maxMemoryInMB": 1024}


def _prepare(frame: DataFrame, label: str) -> tuple[PipelineModel, int]:
    """The fitted indexer and assembler, and the most values in a column."""
    strings = [name for name, kind in frame.dtypes if kind == "string" and name != label]
    numbers = [name for name in frame.columns if name not in (*strings, label)]
    indexed = [f"{name}_index" for name in strings]
    inputs, outputs = [*strings, label], [*indexed, "target"]
    if dict(frame.dtypes)[label] == "double":
        inputs, outputs = strings, indexed
    indexer = StringIndexer(inputCols=inputs, outputCols=outputs, handleInvalid="keep").fit(frame)
    assembler = VectorAssembler(inputCols=[*indexed, *numbers], outputCol="features")
    return PipelineModel([indexer, assembler]), max(map(len, indexer.labelsArray)) + 1


def train(frame: DataFrame, label: str = "label", min_rows: int = 10) -> PipelineModel:
    frame = frame.fillna(MISSING_NUMBER)
    preparation, values = _prepare(frame, label)
    # "keep" adds a class for unseen labels, which would only slow the tree down.
    classes = {"type": "nominal", "num_vals": len(preparation.stages[0].labelsArray[-1])}
    rows = preparation.transform(frame).select("features", "target")
    rows = rows.withMetadata("target", {"ml_attr": classes}).cache()
    settings = {**_TREE, "minInstancesPerNode": min_rows, "maxBins": max(32, values)}
    tree = DecisionTreeClassifier(labelCol="target", impurity="entropy", **settings).fit(rows)
    rows.unpersist()
    return PipelineModel([*preparation.stages, tree])


def train_regressor(frame: DataFrame) -> PipelineModel:
    preparation, values = _prepare(frame, "label")
    rows = preparation.transform(frame).select("features", "label").cache()
    tree = DecisionTreeRegressor(maxBins=max(32, values), **_TREE).fit(rows)
    rows.unpersist()
    return PipelineModel([*preparation.stages, tree])


def train_xgboost(frame: DataFrame) -> PipelineModel:
    """One two-class tree of the same depth, with categories taken as categories."""
    from xgboost.collective import Config
    from xgboost.spark import SparkXGBClassifier

    preparation, _ = _prepare(frame, "label")
    names = preparation.stages[1].getInputCols()
    tree = SparkXGBClassifier(
        label_col="target",
        n_estimators=1,
        learning_rate=1,
        max_depth=_TREE["maxDepth"],
        feature_types=["c" if name.endswith("_index") else "q" for name in names],
        num_workers=frame.sparkSession.sparkContext.defaultParallelism,
        coll_cfg=Config(tracker_host_ip="127.0.0.1"),
    ).fit(preparation.transform(frame).select("features", "target"))
    return PipelineModel([*preparation.stages, tree])


def accuracy(model: PipelineModel, frame: DataFrame) -> float:
    scored = model.transform(frame.fillna(MISSING_NUMBER))
    return scored.selectExpr("avg(int(prediction = target))").first()[0]


if __name__ == "__main__":
    data, label, path = sys.argv[1:]
    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
    model = train(spark.read.csv(data, header=True, inferSchema=True), label)
    model.write().overwrite().save(path)
    print(model.stages[-1].toDebugString)
    spark.stop()
