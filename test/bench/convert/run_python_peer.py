"""polars or pyarrow on one thread, with the schema given: run_python_peer.py LIBRARY CSV OUT COLUMNS_JSON"""

import importlib
import json
import os
import re
import resource
import sys
import time


def convert_with_pyarrow(source, target, columns):
    import pyarrow as pa
    from pyarrow import csv, parquet

    pa.set_cpu_count(1)
    types = {
        "string": pa.string(), "boolean": pa.bool_(), "int": pa.int32(), "long": pa.int64(), "float": pa.float32(),
        "double": pa.float64(), "date": pa.date32(), "timestamp": pa.timestamp("us"),
        "timestamptz": pa.timestamp("us", "UTC"),
    }
    table = csv.read_csv(
        source,
        csv.ReadOptions(use_threads=False),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(
            column_types=schema_of(columns, types, pa.decimal128), strings_can_be_null=True, null_values=[""]
        ),
    )
    parquet.write_table(table, target, compression="snappy")


def convert_with_polars(source, target, columns):
    import polars as pl

    types = {
        "string": pl.String, "boolean": pl.Boolean, "int": pl.Int32, "long": pl.Int64, "float": pl.Float32,
        "double": pl.Float64, "date": pl.Date, "timestamp": pl.Datetime("us"), "timestamptz": pl.Datetime("us", "UTC"),
    }
    pl.scan_csv(source, schema=schema_of(columns, types, pl.Decimal)).sink_parquet(target, compression="snappy")


def schema_of(columns, types, decimal):
    return {name: types.get(kind) or decimal(*map(int, re.findall(r"\d+", kind))) for name, kind in columns}


def peak_mb(usage):
    """On Linux ru_maxrss starts from the parent's size. Elsewhere it is in bytes."""
    if not os.path.exists("/proc/self/status"):
        return usage.ru_maxrss / 2**20
    with open("/proc/self/status") as status:
        return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024


library, source, out, columns = sys.argv[1:]
convert = {"pyarrow": convert_with_pyarrow, "polars": convert_with_polars}[library]
for module in {"pyarrow": ["pyarrow.csv", "pyarrow.parquet"], "polars": ["polars"]}[library]:
    importlib.import_module(module)
start_up = time.process_time()
convert(source, f"{out}/data.parquet", json.loads(columns))
usage = resource.getrusage(resource.RUSAGE_SELF)
report = {"cpu": usage.ru_utime + usage.ru_stime, "startUp": start_up, "peakMb": peak_mb(usage)}
os.write(3, json.dumps(report).encode())
