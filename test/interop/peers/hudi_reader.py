"""Reads Hudi tables with Apache's own reader, and with Daft."""

import daft
from daft.io import IOConfig, S3Config
from hudi import HudiTableBuilder
from protocol import printed_rows, serve


def through_hudi(uri, storage):
    batches = HudiTableBuilder.from_base_uri(uri).with_options(storage).build().read()
    return [row for batch in batches for row in printed_rows(batch)]


def through_daft(uri, storage):
    s3 = S3Config(
        endpoint_url=storage["aws_endpoint_url"],
        region_name=storage["aws_region"],
        key_id=storage["aws_access_key_id"],
        access_key=storage["aws_secret_access_key"],
        use_ssl=False,
    )
    return printed_rows(daft.read_hudi(uri, io_config=IOConfig(s3=s3)).to_arrow())


serve(through_hudi, through_daft)
