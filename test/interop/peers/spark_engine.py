"""Runs SQL in stock Spark."""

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


serve(start, execute, rows, load, stream)
