"""Run files of any size: rows of a source, repeated under new ids."""

import csv
import hashlib
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from secondpass.demo.comments import LABELS, generate

HEADER = ["id", "text", *(f"p_{label}" for label in LABELS), *(f"y_{label}" for label in LABELS)]
# Wikipedia's talk-page comments average about 400 characters, several times a generated one.
GENERATED_PER_COMMENT = 4


def read_csv(path: Path) -> Iterator[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as lines:
        yield from csv.DictReader(lines)


def jigsaw_rows(folder: Path) -> list[list[object]]:
    scores = {row["id"]: row for row in read_csv(folder / "jigsaw" / "scores_word.csv")}
    return [
        [
            row["comment_text"],
            *(scores[row["id"]][f"p_{label}"] for label in LABELS),
            *(row[label] for label in LABELS),
        ]
        for row in read_csv(folder / "jigsaw" / "comments.csv")
    ]


def generated_rows() -> list[list[object]]:
    return [
        [" ".join([each.text] * GENERATED_PER_COMMENT), *each.scores, *each.reference]
        for each in generate(20_000)
    ]


def write_run_file(path: Path, rows: list[list[object]], count: int) -> Path:
    with path.open("w", newline="", encoding="utf-8") as lines:
        writer = csv.writer(lines)
        writer.writerow(HEADER)
        for number, row in enumerate(islice(cycle(rows), count)):
            # Ids in no order, as real ones are: ordered ids make an index much cheaper to build.
            writer.writerow([hashlib.blake2b(str(number).encode(), digest_size=8).hexdigest(), *row])
    return path
