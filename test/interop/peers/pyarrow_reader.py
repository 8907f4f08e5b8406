"""Reads Parquet files with stock pyarrow."""

from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.parquet as pq
from protocol import printed, serve

MICROS_IN_400_YEARS = 146_097 * 86_400 * 10**6


def read(path):
    """Each row as a list of its values."""
    columns = [[printed_scalar(scalar) for scalar in column] for column in pq.read_table(path).columns]
    return [list(row) for row in zip(*columns)]


def printed_scalar(scalar):
    if scalar.is_valid and pa.types.is_struct(scalar.type):
        return {name: printed_scalar(field) for name, field in scalar.items()}
    try:
        return printed(scalar.as_py(), scalar.type)
    except OverflowError:
        # Python's years end at 9999, and the calendar repeats every 400.
        eras, micros = divmod(scalar.value, MICROS_IN_400_YEARS)
        text = printed(datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(microseconds=micros), scalar.type)
        return f"+{int(text[:4]) + 400 * eras:06}{text[4:]}"


serve(read)
