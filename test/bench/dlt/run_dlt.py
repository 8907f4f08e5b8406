"""Loads a folder of CSV files into an Iceberg table under the working folder: run_dlt.py FOLDER TYPES_JSON"""

import json
import os
import re
import resource
import sys
from pathlib import Path

import dlt
from dlt.destinations.adapters import iceberg_adapter
from dlt.sources.filesystem import filesystem, read_csv_duckdb

# dlt's guide to performance advises larger chunks and buffers than its default of 5,000 rows.
CHUNK_ROWS = 100_000


def load(folder, types):
    dlt.config["data_writer.buffer_max_items"] = CHUNK_ROWS
    reader = read_csv_duckdb(
        chunk_size=CHUNK_ROWS, use_pyarrow=True,
        columns=types, auto_detect=False, header=True, quotechar='"', escapechar='"',
    )
    rows = (filesystem(bucket_url=folder, file_glob="*.csv") | reader).with_name("orders")
    # Lakegate's codec, in place of pyiceberg's zstd.
    iceberg_adapter(rows, table_properties={"write.parquet.compression-codec": "snappy"})
    destination = dlt.destinations.filesystem(os.path.abspath("lake"))
    pipeline = dlt.pipeline("bench", pipelines_dir="pipelines", destination=destination, dataset_name="bench")
    pipeline.run(rows, table_format="iceberg", write_disposition="append")


def usage():
    """As report-usage.cjs gives it. With one normalize worker, which is the default, dlt loads in one process."""
    own, status = resource.getrusage(resource.RUSAGE_SELF), Path("/proc/self/status")
    peak_kb = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) if status.exists() else own.ru_maxrss / 1024
    return {"cpu": sum(os.times()[:4]), "peakMb": peak_kb / 1024}


load(sys.argv[1], json.loads(sys.argv[2]))
os.write(3, json.dumps(usage()).encode())
