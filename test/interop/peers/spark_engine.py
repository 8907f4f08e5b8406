"""Runs SQL in stock Spark."""

from pathlib import Path

from protocol import printed_rows, serve
from pyspark.sql import SparkSession


def start(config):
    global spark
    spark = SparkSession.builder.config(map=config).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")


def execute(sql):
    spark.sql(sql)


def rows(sql):
    return printed_rows(spark.sql(sql).toArrow())


def load(source, format, options):
    """What SQL cannot ask for, such as an incremental read."""
    return printed_rows(spark.read.format(format).options(**options).load(source).toArrow())


def stream(source, format, options, checkpoint):
    """The rows that a streaming query finds, from where its checkpoint left off."""
    found = []
    reader = spark.readStream.format(format).options(**options).load(source)
    writer = reader.writeStream.foreachBatch(lambda batch, _: found.extend(printed_rows(batch.toArrow())))
    writer.option("checkpointLocation", checkpoint).trigger(availableNow=True).start().awaitTermination()
    return found


def scanned(sql):
    """How many rows the query's scan had to read."""
    frame = spark.sql(sql)
    frame.collect()
    return frame._jdf.queryExecution().executedPlan().collectLeaves().head().metrics().apply("numOutputRows").value()


def written(sql, folder):
    """The query's rows as one Parquet file, in hexadecimal."""
    spark.sql(sql).coalesce(1).write.mode("overwrite").parquet(folder)
    (path,) = Path(folder).glob("*.parquet")
    return path.read_bytes().hex()


serve(start, execute, rows, load, stream, scanned, written)
