"""Runs queries on Spark SQL or DuckDB: sql_peer.py spark|duckdb REQUEST.json ANSWERS.json

The request has `schema`, `queries`, `runs` and `scratch`. Each query's `text` runs once to warm up
and then `runs` times. Its answer has the quickest of those, and its rows or those of its `check`.
"""

import json
import os
import sys
import time
from decimal import Decimal


def spark(scratch):
    from pyspark.sql import SparkSession

    cores = len(os.sched_getaffinity(0))
    session = (
        SparkSession.builder.master(f"local[{cores}]")
        .config("spark.driver.memory", "6g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.local.dir", scratch)
        .config("spark.sql.warehouse.dir", scratch)
        .config("spark.sql.ansi.enabled", "false")
        .config("spark.sql.session.timeZone", "UTC")
        # The default of 200 is for a large cluster, and would only slow Spark down here.
        .config("spark.sql.shuffle.partitions", str(cores * 2))
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("ERROR")
    return lambda statement: session.sql(statement).collect()


def duckdb(scratch):
    import duckdb

    config = {"temp_directory": scratch, "autoinstall_known_extensions": False}
    connection = duckdb.connect(config=config)
    connection.execute("SET enable_progress_bar = false")
    return lambda statement: connection.execute(statement).fetchall()


def text_of(value):
    if value is None:
        return None
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def measure(run, query, runs):
    rows = run(query["text"])
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run(query["text"])
        times.append(time.perf_counter() - start)
    if "check" in query:
        rows = run(query["check"])
    return {"seconds": min(times), "rows": [[text_of(value) for value in row] for row in rows]}


def main(peer, request_path, answers_path):
    with open(request_path) as file:
        request = json.load(file)
    run = {"spark": spark, "duckdb": duckdb}[peer](request["scratch"])
    for statement in request["schema"]:
        run(statement)
    answers = [measure(run, query, request["runs"]) for query in request["queries"]]
    with open(answers_path, "w") as file:
        json.dump(answers, file)


main(*sys.argv[1:])
