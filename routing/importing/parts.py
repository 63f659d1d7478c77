"""Reads and checks one file. Ids and numbers stay in memory; text waits in a temporary file."""

import marshal
import os
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from routing.files import cells, limits
from routing.files.faults import LISTED, Faults, shown
from routing.files.headers import header_key
from routing.files.tables import TOTALS, Row, Table
from routing.importing import times
from routing.importing.categories import Category
from routing.importing.fields import REFERENCE, SCORE
from routing.importing.options import Progress

BATCH_ROWS = 4000
BATCH_CHARACTERS = 8 * limits.MB
LENGTHS = {"id": limits.MAX_ID_LENGTH, "text": limits.MAX_TEXT_LENGTH, "context": limits.MAX_TEXT_LENGTH}
AMOUNTS = {"cost": cells.amount, "latency_ms": cells.amount, "attempts": cells.count}


def batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(len, row[1]))
        if len(batch) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def plain_scores(column: Sequence[str]) -> NDArray[np.float64] | None:
    """The quick way, for a column that holds nothing but ordinary probabilities."""
    try:
        values = np.fromiter(map(float, column), float, len(column))
    except ValueError:
        return None
    return values if ((values >= 0) & (values <= 1)).all() and "_" not in "".join(column) else None


def is_plain_text(column: Sequence[str], most: int) -> bool:
    try:
        return max(map(len, column)) <= most and b"\0" not in "".join(column).encode()
    except UnicodeError:
        return False


def check_id(cell: str) -> None:
    cells.check_text(cell, limits.MAX_ID_LENGTH)
    if not cell.strip():
        raise ValueError("is no id. Give the row one, or delete it.")


class Part:
    def __init__(
        self,
        table: Table,
        columns: Mapping[str, int],
        cutoff: float | None,
        categories: Mapping[str, Category],
        spool: IO[bytes],
    ) -> None:
        self.table, self.columns, self.categories, self.spool = table, columns, categories, spool
        self.parsers: dict[str, Callable[[str], float]] = {}
        for field in columns:
            if field.startswith((SCORE, REFERENCE)):
                is_score = field.startswith(SCORE)
                self.parsers[field] = cells.score if is_score else partial(cells.reference, cutoff=cutoff)
            elif field in AMOUNTS:
                self.parsers[field] = AMOUNTS[field]
        self.numbers = {field: array("f" if field.startswith(REFERENCE) else "d") for field in self.parsers}
        self.text_fields = [field for field in columns if field != "id" and field not in self.parsers]
        self.row_numbers, self.offsets = array("q"), array("q", [0])
        self.ids = pa.array([], pa.large_string())
        # The first date that shows each order of day and month, and the first that could be either.
        self.date_orders: dict[frozenset[bool], tuple[int, str]] = {}
        self.bad_cells: list[tuple[int, int, str]] = []

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def day_first(self) -> bool:
        return frozenset([True]) in self.date_orders

    def place(self, row: int, field: str) -> str:
        at = self.columns[field]
        return self.table.place(self.row_numbers[row], at if at < len(self.table.headers) else None)

    def texts(self, row: int) -> Any:
        start = self.offsets[row]
        return marshal.loads(os.pread(self.spool.fileno(), self.offsets[row + 1] - start, start))

    def each_cell(
        self, field: str, column: Sequence[str], read: Callable[[str], Any], *, once: bool = True
    ) -> list[Any]:
        """Reads the cells of the newest batch, and notes those that are bad."""
        values, known, first, bad = [], {}, len(self) - len(column), 0
        for row, cell in enumerate(column, first):
            if not once or cell not in known:
                try:
                    known[cell] = read(cell)
                except ValueError as fault:
                    if (bad := bad + 1) <= LISTED + 1:
                        self.bad_cells.append((row, self.columns[field], f"{shown(cell)} {fault}"))
            values.append(known.get(cell, np.nan))
        return values

    def check_texts(self, field: str, column: Sequence[str]) -> None:
        most = LENGTHS.get(field, limits.MAX_DETAIL_LENGTH)
        if field in self.categories:
            self.each_cell(field, column, self.categories[field].note, once=False)
        elif field == "created_at":
            self.each_cell(field, column, partial(times.timestamp, day_first=False))
            for row, cell in enumerate(column, len(self) - len(column)):
                self.date_orders.setdefault(frozenset(times.orders_shown(cell)), (row, cell))
        elif not is_plain_text(column, most):
            self.each_cell(field, column, partial(cells.check_text, most=most))

    def add(self, batch: list[Row]) -> Any:
        """Returns the batch's ids."""
        numbers, rows = zip(*batch, strict=True)
        by_place = [*zip(*rows, strict=True), [str(len(self) + row + 1) for row in range(len(rows))]]
        self.row_numbers.extend(numbers)
        for field, parse in self.parsers.items():
            column = by_place[self.columns[field]]
            quick = plain_scores(column) if field.startswith(SCORE) else None
            self.numbers[field].extend(
                self.each_cell(field, column, parse) if quick is None else quick.tolist()
            )
        texts = [by_place[self.columns[field]] for field in self.text_fields]
        for field, column in zip(self.text_fields, texts, strict=True):
            self.check_texts(field, column)
        packed = list(map(marshal.dumps, zip(*texts, strict=True)))
        self.offsets.extend(islice(accumulate(map(len, packed), initial=self.offsets[-1]), 1, None))
        self.spool.write(b"".join(packed))
        ids: Sequence[str | None] = (written := by_place[self.columns["id"]])
        if not (is_plain_text(written, limits.MAX_ID_LENGTH) and all(map(str.strip, written))):
            outcomes = self.each_cell("id", written, check_id)
            ids = [cell if outcome is None else None for cell, outcome in zip(written, outcomes, strict=True)]
        return pa.array(ids, pa.large_string())

    def read(self, faults: Faults, progress: Progress, *, most: int | None = None) -> None:
        width = len(self.table.headers)
        needed = max(
            at for field, at in self.columns.items() if field in ("id", "text") or field.startswith(SCORE)
        )
        chunks = [self.ids]
        for batch in batches(islice(self.table.rows(faults, needed=min(needed, width - 1)), most)):
            chunks.append(self.add(batch))
            for row, at, message in sorted(self.bad_cells):
                faults.add(self.table.place(self.row_numbers[row], at), message)
            self.bad_cells.clear()
            progress(f"Checking {self.table.name}", self.table.source.share_read)
        self.spool.flush()
        self.ids = pa.concat_arrays(chunks)
        self.check_ids(faults)
        if most is None:
            self.check_date_order(faults)

    def check_ids(self, faults: Faults) -> None:
        first = pc.index_in(self.ids, self.ids, skip_nulls=True).fill_null(len(self)).to_numpy()
        for row in np.flatnonzero(first < np.arange(len(self))).tolist():
            faults.add(
                self.place(row, "id"),
                f"{shown(self.ids[row].as_py())} is also the id in {self.table.unit} "
                f"{self.row_numbers[first[row]]}. Give each item its own id, or delete one of the two.",
            )
        if len(self) > 1 and header_key(last := self.ids[-1].as_py() or "") in TOTALS:
            faults.add(
                self.place(len(self) - 1, "id"), f"{shown(last)} looks like a row of totals. Delete it."
            )

    def check_date_order(self, faults: Faults) -> None:
        certain = [found for orders, found in self.date_orders.items() if len(orders) == 1]
        doubtful = self.date_orders.get(frozenset([True, False]))
        if doubtful and len(certain) != 1:
            faults.add(
                self.place(doubtful[0], "created_at"),
                f"{shown(doubtful[1])} could have the day or the month first. Write dates as 2024-12-31, or "
                "leave the column out (--column ignore=HEADER).",
            )
