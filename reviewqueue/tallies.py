"""How much a queue holds, and for how long it has held it."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count
from django.utils import timezone

from accounts.models import User
from reviewqueue.access import reviews_blind
from reviewqueue.appeals import waiting_appeals
from reviewqueue.models import Case, Queue, State


@dataclass(frozen=True)
class Depth:
    """Each case is in exactly one of these. One that awaits its second review is open again."""

    open: int
    claimed: int
    escalated: int
    decided: int

    @property
    def total(self) -> int:
        return self.open + self.claimed + self.escalated + self.decided


@dataclass(frozen=True)
class Tally(Depth):
    high_priority: int
    oldest_wait_seconds: float | None
    overdue: bool
    appeals: int
    second_reviews: int | None


def depth_of(queue: Queue) -> Depth:
    states = Counter(dict(queue.cases.values_list("state").annotate(cases=Count("*"))))
    in_hand = Case.objects.filter(holder__isnull=False, lease_until__gt=timezone.now())
    held = Counter(state for number, state in in_hand.values_list("queue", "state") if number == queue.pk)
    free = states - held
    return Depth(free[State.OPEN], (states & held).total(), free[State.ESCALATED], states[State.DECIDED])


def tally_of(queue: Queue, viewer: User | None) -> Tally:
    """For those who may give second reviews, these count as waiting like any other case."""
    blind = viewer is not None and reviews_blind(viewer)
    reviews = queue.cases.filter(state=State.OPEN, review_of__isnull=False)
    high_priority = queue.cases.filter(high_priority=True, decided_at=None).count()
    if blind:
        undecided = queue.cases.filter(state__in=[State.OPEN, State.ESCALATED], review_of__isnull=False)
        high_priority += undecided.filter(high_priority=True).count()
    waiting = queue.cases.all() if blind else queue.cases.filter(decided_at=None)
    arrivals = waiting.order_by("arrived_at").values_list("arrived_at", flat=True)
    firsts = [arrivals.filter(state=state).first() for state in (State.OPEN, State.ESCALATED)]
    wait = max((timezone.now() - first for first in firsts if first), default=None)
    return Tally(
        **vars(depth_of(queue)),
        high_priority=high_priority,
        oldest_wait_seconds=None if wait is None else wait.total_seconds(),
        overdue=wait is not None and wait > queue.target_wait,
        appeals=waiting_appeals(queue).count(),
        second_reviews=None if blind else reviews.count(),
    )
