"""Reads tables with stock pyiceberg."""

import boto3
import pyarrow.parquet as pq
from protocol import parsed, printed_rows, serve
from pyiceberg import expressions
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.dynamodb import DynamoDbCatalog
from pyiceberg.table import StaticTable

COMPARISONS = {
    "=": expressions.EqualTo,
    "!=": expressions.NotEqualTo,
    "<": expressions.LessThan,
    "<=": expressions.LessThanOrEqual,
    ">": expressions.GreaterThan,
    ">=": expressions.GreaterThanOrEqual,
}
NULL_TESTS = {"IS NULL": expressions.IsNull, "IS NOT NULL": expressions.NotNull}

catalogs = {}
opened = {}


class Folders:
    """No catalog at all: each table is opened by its folder, and so through its version-hint.text."""

    def __init__(self, properties):
        self.properties = properties

    def load_table(self, identifier):
        return StaticTable.from_metadata(f"{self.properties['root']}/{identifier[-1]}", self.properties)


class TableBucket:
    """S3 Tables by its own API, since moto lacks its REST catalog."""

    def __init__(self, properties):
        self.properties = properties
        self.client = boto3.client("s3tables", endpoint_url=properties["s3.endpoint"])

    def load_table(self, identifier):
        namespace, name = identifier
        found = self.client.get_table_metadata_location(
            tableBucketARN=self.properties["arn"], namespace=namespace, name=name
        )
        return StaticTable.from_metadata(found["metadataLocation"], self.properties)


def connect(catalog, properties):
    if properties["type"] == "dynamodb":
        # This catalog has no property for an endpoint.
        client = boto3.client("dynamodb", endpoint_url=properties["dynamodb.endpoint"])
        catalogs[catalog] = DynamoDbCatalog(catalog, client=client, **properties)
    elif properties["type"] == "hint":
        catalogs[catalog] = Folders(properties)
    elif properties["type"] == "s3tables":
        catalogs[catalog] = TableBucket(properties)
    else:
        catalogs[catalog] = load_catalog(catalog, **properties)


def ask(catalog, method, args):
    """Any method of the catalog whose arguments and answer are plain data."""
    return getattr(catalogs[catalog], method)(*args)


def load(catalog, table):
    return catalogs[catalog].load_table(("lake", table))


def read(catalog, table, **query):
    """Loading is slow, so a whole read loads the table anew, and the filtered reads that follow it use that."""
    if not query.get("filter") or (catalog, table) not in opened:
        opened[catalog, table] = load(catalog, table)
    return printed_rows(scan(opened[catalog, table], **query).to_arrow())


def count_files(catalog, table, **query):
    return len(list(scan(load(catalog, table), **query).plan_files()))


def partitions(catalog, table):
    """Each row's partition as it is stored, beside the one that pyiceberg's own transform gives."""
    loaded = load(catalog, table)
    (field,) = loaded.spec().fields
    source = loaded.schema().find_field(field.source_id)
    transform = field.transform.transform(source.field_type)
    pairs = []
    for task in loaded.scan().plan_files():
        with loaded.io.new_input(task.file.file_path).open() as file:
            for value in pq.read_table(file)[source.name].to_pylist():
                internal = None if value is None else expressions.literal(value).to(source.field_type).value
                pairs.append({"stored": repr(task.file.partition[0]), "computed": repr(transform(internal))})
    return pairs


def scan(loaded, snapshot=None, tag=None, filter=None):
    planned = loaded.scan(row_filter=expression(**filter) if filter else expressions.AlwaysTrue(), snapshot_id=snapshot)
    return planned.use_ref(tag) if tag else planned


def expression(column, type, operator, values):
    literals = [parsed(value, type) for value in values]
    if operator in NULL_TESTS:
        return NULL_TESTS[operator](column)
    return expressions.In(column, literals) if operator == "IN" else COMPARISONS[operator](column, *literals)


serve(connect, ask, read, count_files, partitions)
