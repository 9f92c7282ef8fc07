"""DuckDB on two threads; runs after the first are warm. Arguments: JOB INPUT OUTPUT RUNS."""

import os
import sys
import time

import duckdb

LINES = (
    "read_csv($input, columns={'line': 'VARCHAR'}, delim='\x01', quote='', escape='',"
    " header=false, auto_detect=false)"
)
QUERIES = {
    "wordcount": f"SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word"
    f" FROM {LINES}) WHERE word <> '' GROUP BY word ORDER BY word",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
}

job, source, output, runs = sys.argv[1:]
database = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})
for run in range(int(runs)):
    os.makedirs(f"{output}/{run}")
    start = time.perf_counter()
    database.execute(
        f"COPY ({QUERIES[job]}) TO '{output}/{run}/part-0' (HEADER false, DELIMITER '\t', QUOTE '')",
        {"input": source},
    )
    print(f"duckdb {job} run {run}: {time.perf_counter() - start:.2f} s")
