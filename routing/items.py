"""Adds items to a run: matches their terms, routes them and stores them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from django.db import transaction

from routing.frames import group_masks
from routing.models import REFERENCE_CHARACTERS, SCORE_TYPE, Item, Run
from routing.terms import TermMatcher
from routing.tiers import Signals, route, triggers


@dataclass(slots=True)
class NewItem:
    """Checked input. Scores (NaN if missing) and reference labels (-1 if unknown) are in policy order."""

    id: str
    text: str
    scores: Sequence[float]
    reference: Sequence[int] | None = None
    tier: str | None = None
    groups: list[str] | None = None
    context: str = ""
    author: str = ""
    url: str = ""
    created_at: datetime | None = None
    cost: float | None = None
    attempts: int | None = None
    latency_ms: float | None = None
    failure: str = ""
    metadata: Any = None


def item_key(item_id: str, text: str) -> int:
    digest = hashlib.blake2b(f"{item_id}\0{text}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)


def add_items(run: Run, new: Sequence[NewItem]) -> range:
    """Append the items in one transaction and return their positions."""
    policy = run.policy
    matcher = TermMatcher(policy)
    hits = [matcher.hits(item.text) for item in new]
    groups = [hit.groups if item.groups is None else item.groups for item, hit in zip(new, hits, strict=True)]
    scores = np.array([item.scores for item in new], dtype=SCORE_TYPE).reshape(len(new), len(policy.labels))
    lexicon = np.array([hit.lexicon for hit in hits], dtype=bool)
    tiers = route(policy, Signals(scores, lexicon, group_masks(groups)))
    unknown = [-1] * len(policy.labels)
    rows = [
        Item(
            run=run,
            external_id=item.id,
            key=item_key(item.id, item.text),
            scores=scores[row].tobytes(),
            reference="".join(REFERENCE_CHARACTERS[label] for label in item.reference or unknown),
            tier=item.tier or tiers[row],
            lexicon_hit=hits[row].lexicon,
            groups=groups[row],
            text_length=len(item.text),
            cost=item.cost,
            attempts=item.attempts,
            latency_ms=item.latency_ms,
            failure=item.failure,
            created_at=item.created_at,
            author=item.author,
            url=item.url,
            metadata=item.metadata,
            context=item.context,
            text=item.text,
        )
        for row, item in enumerate(new)
    ]
    with transaction.atomic():
        # The lock makes concurrent batches take their positions one after the other.
        first = Run.objects.select_for_update(no_key=True).values_list("item_count", flat=True).get(pk=run.pk)
        for offset, stored in enumerate(rows):
            stored.position = first + offset
        Item.objects.bulk_create(rows)
        run.item_count = first + len(rows)
        run.save(update_fields=["item_count"])
    return range(first, run.item_count)


def scores_of(item: Item) -> dict[str, float | None]:
    named = zip(item.run.policy.labels, item.score_row.tolist(), strict=True)
    return {label: None if math.isnan(score) else score for label, score in named}


def reasons_flagged(item: Item) -> list[str]:
    if item.run.tiers_from_file:
        return [f"The imported file put it in {item.tier}."]
    signals = Signals(item.score_row[np.newaxis], np.array([item.lexicon_hit]), group_masks([item.groups]))
    return [
        trigger.reason
        for trigger in triggers(item.run.policy, signals)
        if trigger.items[0] and trigger.tier == item.tier
    ]
