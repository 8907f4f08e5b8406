"""Runs SQL in stock DuckDB, with extensions from their packages and none from the network."""

from importlib.resources import files
from pathlib import Path

import duckdb
from protocol import printed_rows, serve

connection = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


def start(extensions):
    for name in extensions:
        (path,) = Path(files(f"duckdb_extension_{name}")).rglob(f"{name}.duckdb_extension")
        connection.execute(f"INSTALL '{path}'; LOAD {name}")


def execute(sql):
    connection.execute(sql)


def rows(sql):
    return printed_rows(connection.execute(sql).to_arrow_table())


serve(start, execute, rows)
