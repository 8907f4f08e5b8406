"""Runs SQL in stock ClickHouse, embedded as chdb."""

import pyarrow as pa
from chdb.session import Session
from protocol import printed_rows, serve

session = Session()


def execute(sql):
    session.query(sql)


def rows(sql):
    answer = session.query(sql, "ArrowStream").bytes()
    return printed_rows(pa.ipc.open_stream(answer).read_all()) if answer else []


serve(execute, rows)
