"""What every Python peer shares: the request loop of process.ts, and the spelling of values that `table read` prints."""

import json
import math
import struct
import sys
import traceback
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa


def serve(*functions):
    """Answers one line of JSON with another, until the input ends."""
    methods = {function.__name__: function for function in functions}
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = {"result": methods[request["method"]](**request["args"])}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer, allow_nan=False), file=answers, flush=True)


def printed_rows(table):
    """An Arrow table without its lineage columns, as a list of rows."""
    fields = [field for field in table.schema if not field.name.startswith("_")]
    rows = table.select([field.name for field in fields]).to_pylist()
    return [{field.name: printed(row[field.name], field.type) for field in fields} for row in rows]


def printed(value, arrow_type):
    if value is None:
        return None
    if pa.types.is_struct(arrow_type):
        return {field.name: printed(value[field.name], field.type) for field in arrow_type}
    if pa.types.is_map(arrow_type):
        return {key_text(key, arrow_type.key_type): printed(item, arrow_type.item_type) for key, item in value}
    if isinstance(value, list):
        return [printed(item, arrow_type.value_type) for item in value]
    if isinstance(value, bytes):
        return value.hex()
    if pa.types.is_int64(arrow_type):
        return str(value)
    if pa.types.is_decimal(arrow_type):
        return format(value, f".{arrow_type.scale}f")
    if pa.types.is_timestamp(arrow_type):
        if arrow_type.tz is None:
            return value.isoformat(timespec="microseconds")
        return value.astimezone(timezone.utc).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
    if pa.types.is_date(arrow_type):
        return value.isoformat()
    if pa.types.is_floating(arrow_type) and not math.isfinite(value):
        return json.dumps(value)
    return shortest_float(value) if pa.types.is_float32(arrow_type) else value


def key_text(key, arrow_type):
    text = printed(key, arrow_type)
    return text if isinstance(text, str) else json.dumps(text)


def shortest_float(value):
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next(candidate for candidate in candidates if to_float32(candidate) == value)


def to_float32(value):
    return struct.unpack("f", struct.pack("f", value))[0] if abs(value) < 2.0**128 - 2.0**103 else math.inf * value


def parsed(value, type_name):
    """The reverse of `printed`, for a filter's literal. The type is named as in a contract."""
    parsers = {
        "binary": bytes.fromhex,
        "long": int,
        "float": to_float32,
        "double": float,
        "decimal": Decimal,
        "date": date.fromisoformat,
        "timestamp": datetime.fromisoformat,
        "timestamptz": datetime.fromisoformat,
    }
    return parsers.get(type_name.split("(")[0], lambda same: same)(value)
