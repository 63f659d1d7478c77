"""Records from Parquet."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from accounts.errors import Problem
from routing.files import limits
from routing.files.sources import BLOCK, Source

PARQUET_ROWS = 250


def parquet_records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    number = 0
    with source.damage_reported("Parquet", pa.ArrowException):
        file = pq.ParquetFile(source.open(), buffer_size=BLOCK, pre_buffer=False)
        for batch in file.iter_batches(PARQUET_ROWS, use_threads=False):
            # Arrow spells a 32-bit 0.95 as 0.95, where Python would see 0.949999988.
            columns = [
                each if pa.types.is_nested(each.type) else each.cast(pa.string()) for each in batch.columns
            ]
            for record in pa.record_batch(columns, batch.schema.names).to_pylist():
                yield (number := number + 1), record


def parquet_headers(source: Source) -> list[str] | None:
    """None where columns are nested, so that only the records can tell."""
    with source.damage_reported("Parquet", pa.ArrowException):
        file = pq.ParquetFile(source.open())
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.unpack_limit(source.size):
            raise Problem(f"{source.name} unpacks to more than its limit. Save it without compression.")
        schema = file.schema_arrow
    return None if any(map(pa.types.is_nested, schema.types)) else list(schema.names)
