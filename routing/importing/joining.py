"""Joins checked files on their ids, and yields the run's items in batches."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.conf import settings
from numpy.typing import NDArray

from routing.files.faults import Faults, listed, shown
from routing.importing import times
from routing.importing.categories import Category
from routing.importing.fields import REFERENCE, SCORE
from routing.importing.options import Progress
from routing.importing.parts import AMOUNTS, BATCH_CHARACTERS, BATCH_ROWS, Part
from routing.importing.planning import Plan
from routing.items import NewItem

ABSENT = -1
Rows = NDArray[np.int32]


def read_parts(plan: Plan, stack: ExitStack, progress: Progress, *, most: int | None = None) -> list[Part]:
    faults, parts = Faults(), []
    categories = {field: Category(field) for field in ("tier", "identity")}
    for table, columns in zip(plan.guess.tables, plan.columns, strict=True):
        spool = stack.enter_context(tempfile.TemporaryFile(dir=settings.HOME))  # noqa: SIM115
        parts.append(Part(table, columns, plan.options.label_cutoff, categories, spool))
        parts[-1].read(faults, progress, most=most)
    faults.raise_if_any()
    return parts


def rows_of(ids: Any, among: Any) -> Rows:
    return pc.index_in(ids, among).fill_null(ABSENT).to_numpy()


class Join:
    """The run holds every id that has a text or, where no file has text, every id."""

    def __init__(self, plan: Plan, parts: list[Part]) -> None:
        self.plan, self.parts, self.faults = plan, parts, Faults()
        leading = [part.ids for part in parts if "text" in part.columns] or [part.ids for part in parts]
        self.ids = leading[0] if len(leading) == 1 else pc.unique(pa.concat_arrays(leading))
        self.rows = [rows_of(self.ids, part.ids) for part in parts]
        self.left_out = 0
        if len(parts) > 1:
            self.check_overlap()
        # Arrow would keep the memory of its hash tables for itself.
        pa.default_memory_pool().release_unused()

    def __len__(self) -> int:
        return len(self.ids)

    def check_overlap(self) -> None:
        holders, strays = sum(rows != ABSENT for rows in self.rows), []
        for part, rows in zip(self.parts, self.rows, strict=True):
            joined = np.zeros(len(part), dtype=bool)
            joined[rows[(rows != ABSENT) & (holders > 1)]] = True
            if not joined.any():
                self.faults.add(
                    part.table.name,
                    f"it shares no id with the other files. Its ids are {listed(part.ids[:3].to_pylist())}… "
                    "Check that the files cover the same items, and that no spreadsheet changed the ids.",
                )
            alone = np.flatnonzero(~joined)
            spaceless = pc.utf8_trim_whitespace(part.ids.take(alone))
            spaced = np.asarray(pc.not_equal(spaceless, part.ids.take(alone)))
            for other in self.parts:
                if other is not part and spaced.any():
                    for row in alone[spaced & (rows_of(spaceless, other.ids) != ABSENT)].tolist():
                        self.faults.add(
                            part.place(row, "id"),
                            f"{shown(part.ids[row].as_py())} has no spaces around it in {other.table.name}. "
                            "Ids are kept exactly, so write it the same way in both.",
                        )
            strays.append(part.ids.take(alone))
        self.faults.raise_if_any()
        unjoined = pc.unique(pa.concat_arrays(strays))
        self.left_out = int((rows_of(unjoined, self.ids) == ABSENT).sum())

    def disagree(
        self, field: str, position: int, part: Part, row: int, value: object, earlier: object
    ) -> None:
        self.faults.add(
            part.place(row, field),
            f"{shown(str(value))} differs from {shown(str(earlier))}, which an earlier file gives the id "
            f"{shown(self.ids[position].as_py())}. Correct one, or leave a column out "
            "(--column ignore=FILE:HEADER).",
        )

    def numbers(self, field: str, span: slice) -> NDArray[np.float64]:
        merged = np.full(span.stop - span.start, np.nan)
        for part, all_rows in zip(self.parts, self.rows, strict=True):
            if field in part.numbers:
                rows = all_rows[span]
                values = np.where(rows == ABSENT, np.nan, np.asarray(part.numbers[field])[rows])
                for at in np.flatnonzero(np.abs(values - merged) > 0).tolist():
                    self.disagree(
                        field, span.start + at, part, rows[at], f"{values[at]:.15g}", f"{merged[at]:.15g}"
                    )
                merged = np.where(np.isnan(merged), values, merged)
        return merged

    def texts(self, span: slice) -> dict[str, list[Any]]:
        merged: dict[str, list[Any]] = {}
        for part, all_rows in zip(self.parts, self.rows, strict=True):
            if not part.text_fields:
                continue
            rows, blank = all_rows[span].tolist(), [""] * len(part.text_fields)
            records = [blank if row == ABSENT else part.texts(row) for row in rows]
            for field, column in zip(part.text_fields, zip(*records, strict=True), strict=True):
                values = meanings(part, field, column)
                earlier = merged.setdefault(field, values)
                if earlier is not values:
                    for at, value in enumerate(values):
                        if value and earlier[at] and value != earlier[at]:
                            self.disagree(field, span.start + at, part, rows[at], value, earlier[at])
                        earlier[at] = earlier[at] or value
        return merged

    def items(self, span: slice) -> list[NewItem]:
        labels = self.plan.policy.labels
        scores = np.column_stack([self.numbers(SCORE + label, span) for label in labels])
        reference = np.column_stack([self.numbers(REFERENCE + label, span) for label in labels])
        details = self.texts(span)
        texts = details.pop("text", [""] * len(scores))
        for field in filter(self.plan.guess.has, AMOUNTS):
            kind = int if field == "attempts" else float
            details[field] = [
                None if value != value else kind(value) for value in self.numbers(field, span).tolist()
            ]
        if "failure" in details:
            failed = np.isnan(scores).any(axis=1)
            details["failure"] = [
                reason.strip() * bool(has) for reason, has in zip(details["failure"], failed, strict=True)
            ]
        verdicts = np.nan_to_num(reference, nan=-1).astype(int).tolist()
        items = list(map(NewItem, self.ids[span].to_pylist(), texts, scores.tolist(), verdicts))
        for field, values in details.items():
            for item, value in zip(items, values, strict=True):
                setattr(item, "groups" if field == "identity" else field, value)
        return items

    def batches(self) -> Iterator[list[NewItem]]:
        """Raises at the end if two files disagreed, and yields nothing more once they have."""
        sizes = np.zeros(len(self), dtype=np.int64)
        for part, rows in zip(self.parts, self.rows, strict=True):
            if part.text_fields:
                sizes += np.diff(part.offsets)[rows]
        ends, start = np.cumsum(sizes, out=sizes), 0
        while start < len(self):
            stop = min(start + BATCH_ROWS, int(np.searchsorted(ends, ends[start] + BATCH_CHARACTERS)))
            items = self.items(slice(start, stop))
            if not self.faults.lines:
                yield items
            start = stop
        self.faults.raise_if_any()


def meanings(part: Part, field: str, column: tuple[str, ...]) -> list[Any]:
    if field == "identity":
        return list(map(part.categories[field].names, column))
    if field == "tier":
        return ["".join(part.categories[field].names(cell)) for cell in column]
    if field == "created_at":
        stamps = [times.timestamp(cell, day_first=part.day_first) for cell in column]
        return [datetime.fromtimestamp(stamp, UTC) if stamp == stamp else None for stamp in stamps]
    return list(column)
