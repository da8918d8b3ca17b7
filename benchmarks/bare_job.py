"""The least that a job of our shape costs: a session, and one groupBy after one Python step."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()
rows = spark.range(0, 10, 1, 1).mapInArrow(lambda batches: batches, "id long")
rows.groupBy("id").count().collect()
spark.stop()
