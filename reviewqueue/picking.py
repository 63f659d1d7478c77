"""Finds and locks the case to serve next.

This is SQL because it runs for every claim, and the ORM takes several times longer to build these queries
than the database takes to answer them. States are written out so that the partial indexes apply.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models.expressions import RawSQL

from accounts.models import User
from annotation.blindness import withheld_keys
from reviewqueue.access import reviews_blind
from reviewqueue.models import Case, Queue, State

BY_PRIORITY = "c.priority DESC, c.arrived_at, c.item_id"
BY_ARRIVAL = "c.arrived_at, c.priority DESC, c.item_id"

# Hops along an index from each set of topics to the next, and takes the first case of each.
FIRST_OF_EACH_TOPIC = """
WITH RECURSIVE seen (topics) AS (
    SELECT (SELECT topics {open} ORDER BY topics LIMIT 1)
    UNION ALL
    SELECT (SELECT topics {open} AND topics > seen.topics ORDER BY topics LIMIT 1)
    FROM seen WHERE seen.topics IS NOT NULL
)
SELECT c.topics FROM seen JOIN reviewqueue_case c ON c.id = (
    SELECT c.id FROM reviewqueue_case c WHERE {where} AND c.topics = seen.topics ORDER BY {order} LIMIT 1
)
ORDER BY {order}
"""


@dataclass(frozen=True)
class Where:
    """Conditions on a case named `c`."""

    sql: str
    params: tuple[Any, ...] = ()

    def also(self, sql: str, *params: Any) -> "Where":
        return Where(f"{self.sql} AND {sql}", self.params + params)


@lru_cache(maxsize=1024)
def withheld_from(user: User) -> Where:
    sql, params = withheld_keys(user).filter(key=RawSQL('c."key"', ())).query.sql_with_params()
    return Where(f"EXISTS ({sql})", params)


def stamp(moment: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(moment)


def lock_first(where: Where, user: User, *, order: str = "", wait: bool = True) -> Case | None:
    """The case has a `withheld` attribute, which says whether a study keeps it from this person."""
    withheld = withheld_from(user)
    sql = f"SELECT c.*, {withheld.sql} AS withheld FROM reviewqueue_case c WHERE {where.sql}"
    sql += f" ORDER BY {order} LIMIT 1" if order else ""
    if connection.features.has_select_for_update:
        sql += " " + connection.ops.for_update_sql(skip_locked=not wait, no_key=True)
    return next(iter(Case.objects.raw(sql, withheld.params + where.params)), None)


def in_pile(queue: Queue, state: State) -> Where:
    return Where(f"c.queue_id = %s AND c.state = '{State(state)}'", (queue.pk,))


def case_in_hand(queue: Queue, user: User, state: State) -> Case | None:
    return lock_first(in_pile(queue, state).also("c.holder_id = %s", user.pk), user)


def free_for(queue: Queue, user: User, state: State, now: datetime) -> Where:
    withheld = withheld_from(user)
    where = (
        in_pile(queue, state)
        .also("(c.lease_until IS NULL OR c.lease_until <= %s)", stamp(now))
        .also(f"NOT {withheld.sql}", *withheld.params)
    )
    barred = "NOT EXISTS (SELECT 1 FROM reviewqueue_bar b WHERE b.case_id = c.id AND b.user_id = %s AND {})"
    if state == State.ESCALATED:
        return where.also(barred.format("b.skipped"), user.pk)
    where = where.also(barred.format("(b.skipped OR c.decision_id IS NOT NULL)"), user.pk)
    return where if reviews_blind(user) else where.also("c.decision_id IS NULL")


def acceptable_topics(queue: Queue, where: Where, order: str, opt_out: Collection[str]) -> list[str]:
    """The sets of topics that hold a case for this person, the one with the most pressing case first."""
    open_cases = "FROM reviewqueue_case WHERE queue_id = %s AND state = 'open'"
    with connection.cursor() as cursor:
        cursor.execute(
            FIRST_OF_EACH_TOPIC.format(open=open_cases, where=where.sql, order=order),
            (queue.pk, queue.pk, *where.params),
        )
        return [topics for (topics,) in cursor.fetchall() if set(json.loads(topics)).isdisjoint(opt_out)]


def next_case(queue: Queue, user: User, state: State, opt_out: Collection[str], now: datetime) -> Case | None:
    free = free_for(queue, user, state, now)
    attempts = [(free, BY_PRIORITY)]
    if queue.max_wait_minutes:
        overdue = stamp(now - timedelta(minutes=queue.max_wait_minutes))
        attempts.insert(0, (free.also("c.arrived_at <= %s", overdue), BY_ARRIVAL))
    for where, order in attempts:
        lanes = [where]
        if opt_out:
            lanes = [
                where.also("c.topics = %s", each) for each in acceptable_topics(queue, where, order, opt_out)
            ]
        for lane in lanes:
            if case := lock_first(lane, user, order=order, wait=False):
                return case
    return None
