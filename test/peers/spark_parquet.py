"""Writes partitioned Parquet with Spark and reads it back. Argument: URL."""

import sys

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .getOrCreate()
)
spark.range(100_000).selectExpr("id", "id % 3 AS day").write.partitionBy("day").parquet(sys.argv[1])
print(*spark.read.parquet(sys.argv[1]).selectExpr("count(*)", "sum(id)", "max(day)").first())
