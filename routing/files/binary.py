"""Rows of strings from xlsx and Parquet."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from accounts.errors import Problem
from routing.files import limits
from routing.files.faults import listed
from routing.files.records import as_text
from routing.files.sources import ARCHIVE_ERRORS, BLOCK, Source

CELL_ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["']""")
HEADER_ROWS = 50
PARQUET_ROWS = 250


@contextmanager
def damage_reported(source: Source, kind: str) -> Iterator[None]:
    try:
        yield
    except (CalamineError, pa.ArrowException, OSError, UnicodeError, OverflowError, *ARCHIVE_ERRORS) as error:
        raise Problem(f"{source.name} cannot be read as {kind} ({error!s:.200}). Save it again.") from None


def check_workbook_size(source: Source) -> None:
    """A sheet is loaded as one rectangle, so a single far-off cell could ask for gigabytes."""
    archive = zipfile.ZipFile(source.open())
    too_large = sum(entry.file_size for entry in archive.infolist()) > limits.MAX_XLSX_UNPACKED_BYTES
    for name in archive.namelist():
        last_row, last_column, block = 0, 0, b""
        with archive.open(name) as part:
            while not too_large and (more := part.read(BLOCK)):
                block = block[-30:] + more
                if addresses := CELL_ADDRESS.findall(block):
                    columns, rows = map(set, zip(*addresses, strict=True))
                    last_row = max(last_row, *map(int, rows))
                    last_column = max(last_column, *map(column_number, columns))
                    too_large = last_row * last_column > limits.MAX_SHEET_CELLS
    if too_large:
        raise Problem(
            f"{source.name} is over the limit of {limits.size_text(limits.MAX_XLSX_UNPACKED_BYTES)} unpacked "
            f"and {limits.MAX_SHEET_CELLS:,} cells a sheet. Delete stray cells, or save it as CSV."
        )


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date) else as_text(cell)


def sheet_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
    if sheet.start is not None:
        for number, row in enumerate(sheet.iter_rows(preserve_errors=True), 1):
            yield number, [cell if isinstance(cell, str) else cell_text(cell) for cell in row]


def data_sheet(source: Source, known: Callable[[Iterable[str]], int]) -> CalamineSheet:
    """The sheet with the most known headers. Notes and charts may sit on the others."""
    best: list[tuple[int, str]] = []
    with damage_reported(source, "xlsx"):
        check_workbook_size(source)
        book, chosen = CalamineWorkbook.from_filelike(source.open()), None
        for name in [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]:
            sheet = book.get_sheet_by_name(name)
            merit = max((known(row) for _, row in islice(sheet_rows(sheet), HEADER_ROWS)), default=-1)
            if not best or merit > best[0][0]:
                best, chosen = [], sheet
            if not best or merit == best[0][0]:
                best.append((merit, name))
    if chosen is None:
        raise Problem(f"{source.name} has no sheet of cells.")
    if len(best) > 1 and best[0][0] > 0:
        raise Problem(
            f"{source.name} has a table on each of the sheets {listed([name for _, name in best])}. "
            "Save the one you mean as a file of its own."
        )
    return chosen


def parquet_records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    number = 0
    with damage_reported(source, "Parquet"):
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
    with damage_reported(source, "Parquet"):
        file = pq.ParquetFile(source.open())
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.unpack_limit(source.size):
            raise Problem(f"{source.name} unpacks to more than its limit. Save it without compression.")
        schema = file.schema_arrow
    return None if any(map(pa.types.is_nested, schema.types)) else list(schema.names)
