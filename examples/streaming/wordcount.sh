#!/bin/sh
# Usage: wordcount.sh INPUT OUTPUT
# A script as it would be written for Hadoop. `runtime shims` provides its `hadoop`.
set -e
here=$(dirname "$0")

hadoop fs -rm -r -f "$2"
hadoop jar "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar \
  -files "$here/mapper.py,$here/reducer.py" \
  -input "$1" -output "$2" \
  -mapper mapper.py -combiner reducer.py -reducer reducer.py
hadoop fs -cat "$2/part-*"
