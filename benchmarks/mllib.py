"""The same work in MLlib. As a script it is the whole job: mllib.py DATA.csv LABEL MODEL."""

import sys

from pyspark.ml import PipelineModel
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import StringIndexer, UnivariateFeatureSelector, VectorAssembler
from pyspark.sql import DataFrame, SparkSession

MISSING_NUMBER = -1e9  # MLlib's trees take no nulls


def _prepare(frame: DataFrame, label: str) -> tuple[PipelineModel, int]:
    """The fitted indexer and assembler, and the most values in a column."""
    strings = [name for name, kind in frame.dtypes if kind == "string" and name != label]
    numbers = [name for name in frame.columns if name not in (*strings, label)]
    indexed = [f"{name}_index" for name in strings]
    indexer = StringIndexer(
        inputCols=[*strings, label], outputCols=[*indexed, "target"], handleInvalid="keep"
    ).fit(frame)
    assembler = VectorAssembler(inputCols=[*indexed, *numbers], outputCol="features")
    return PipelineModel([indexer, assembler]), max(map(len, indexer.labelsArray)) + 1


def train(frame: DataFrame, label: str = "label", min_rows: int = 10) -> PipelineModel:
    frame = frame.fillna(MISSING_NUMBER)
    preparation, values = _prepare(frame, label)
    # "keep" adds a class for unseen labels, which would only slow the tree down.
    classes = {"type": "nominal", "num_vals": len(preparation.stages[0].labelsArray[-1])}
    rows = preparation.transform(frame).select("features", "target")
    rows = rows.withMetadata("target", {"ml_attr": classes}).cache()
    tree = DecisionTreeClassifier(
        labelCol="target",
        impurity="entropy",
        maxDepth=16,
        maxBins=max(32, values),
        minInstancesPerNode=min_rows,
        cacheNodeIds=True,
        maxMemoryInMB=1024,
    ).fit(rows)
    rows.unpersist()
    return PipelineModel([*preparation.stages, tree])


def accuracy(model: PipelineModel, frame: DataFrame) -> float:
    scored = model.transform(frame.fillna(MISSING_NUMBER))
    return scored.selectExpr("avg(int(prediction = target))").first()[0]


def rank(frame: DataFrame) -> list[int]:
    selector = UnivariateFeatureSelector(labelCol="target", outputCol="selected")
    selector.setFeatureType("categorical").setLabelType("categorical").setSelectionThreshold(10)
    return selector.fit(_prepare(frame, "label")[0].transform(frame)).selectedFeatures


if __name__ == "__main__":
    data, label, path = sys.argv[1:]
    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
    model = train(spark.read.csv(data, header=True, inferSchema=True), label)
    model.write().overwrite().save(path)
    print(model.stages[-1].toDebugString)
    spark.stop()
