"""Leases an annotator their next task."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import User
from accounts.names import NAME
from annotation.eligibility import gold_for, member_of, units_for
from annotation.models import Gold, Kind, Member, Study, Task, Unit
from annotation.qualification import has_passed
from annotation.studies import locked_studies

# After this, a task that someone keeps asking for without answering goes to whoever asks next.
MAX_RENEWALS = 2
# The progress bar's total moves only this often. If it followed every answer, it would show
# which of them were gold and which had caused a tie-break.
PROGRESS_STEP = 10


@transaction.atomic
def claim(study_name: str, user: User) -> tuple[Member, Task | None]:
    """The task that they hold already, or else a new one. With None, `standing_of` says why."""
    study = locked_studies().filter(name=study_name).first() if NAME.fullmatch(study_name) else None
    member = member_of(study, user)
    if not member.study.is_open or member.withdrawn_at:
        return member, None
    before = (member.cursor, member.at_most, member.qualified)
    task = next_task(member.study, member)
    if task and member.at_most <= member.done:
        member.at_most = progress_total(member.study, member)
    if before != (member.cursor, member.at_most, member.qualified):
        member.save(update_fields=["cursor", "at_most", "qualified"])
    return member, task


def progress_total(study: Study, member: Member) -> int:
    most = min(study.size, member.done + study.unfinished) + study.gold_count
    return max(most, member.done + 1)


def leases_in(study: Study) -> list[tuple[int, int, int | None, datetime | None]]:
    """(task, member, unit, expiry) of each unanswered task. There is one for each annotator at most."""
    unanswered = Task.objects.filter(study=study, expires_at__isnull=False)
    return list(unanswered.values_list("pk", "member", "unit", "expires_at"))


def held_by_others(
    leases: Iterable[tuple[int, int, int | None, datetime | None]], member: Member
) -> Counter[int]:
    """Live leases on each unit. One that has run out needs no clearing away: it just stops counting."""
    now = timezone.now()
    return Counter(
        unit for _, holder, unit, until in leases if holder != member.pk and unit and until and until > now
    )


def next_task(study: Study, member: Member) -> Task | None:
    leases = leases_in(study)
    held = held_by_others(leases, member)
    for pk, holder, *_ in leases:
        if holder == member.pk and (task := resume(study, pk, held)):
            return task
    if member.qualified is None:
        if gold := gold_for(member, qualification=True).first():
            return lease(study, member, Kind.QUALIFICATION, gold=gold)
        member.qualified = has_passed(member)
    if not member.qualified:
        return None
    unit = free_unit(study, member, held)
    if unit and gold_is_due(study, member) and (gold := gold_for(member, qualification=False).first()):
        return lease(study, member, Kind.GOLD, gold=gold)
    # Whether it is a tie-break is settled when it is answered.
    return lease(study, member, Kind.INDEPENDENT, unit=unit) if unit else None


def resume(study: Study, pk: int, held: Counter[int]) -> Task | None:
    task = Task.objects.select_related("unit__item", "gold__item").get(pk=pk)
    if not has_lapsed(task):
        return task
    if is_taken(task, held):
        task.delete()
        return None
    if task.renewals < MAX_RENEWALS:
        task.renewals += 1
        task.served_at, task.expires_at = lease_times(study)
        task.save(update_fields=["renewals", "served_at", "expires_at"])
    return task


def has_lapsed(task: Task) -> bool:
    return task.expires_at is not None and task.expires_at <= timezone.now()


def is_taken(task: Task, held: Counter[int]) -> bool:
    return task.unit is not None and task.unit.wanted <= held[task.unit.pk]


def free_unit(study: Study, member: Member, held: Counter[int]) -> Unit | None:
    candidates = list(units_for(member).select_related("item")[: len(held) + 1])
    # The cursor waits at a unit that others hold, in case their leases run out.
    member.cursor = candidates[0].order if candidates else study.size
    return next((unit for unit in candidates if unit.wanted > held[unit.pk]), None)


def gold_is_due(study: Study, member: Member) -> bool:
    """Once in each block of tasks, at a place that only the server can work out."""
    if not study.gold_count:
        return False
    block, place = divmod(member.done, study.gold_every)
    secret = salted_hmac("gold", f"{member.pk}:{block}", algorithm="sha256").digest()
    return place == int.from_bytes(secret) % study.gold_every


def lease_times(study: Study) -> tuple[datetime, datetime]:
    now = timezone.now()
    return now, now + timedelta(seconds=study.lease_seconds)


def lease(
    study: Study, member: Member, kind: Kind, *, unit: Unit | None = None, gold: Gold | None = None
) -> Task:
    served_at, expires_at = lease_times(study)
    return Task.objects.create(
        study=study,
        member=member,
        unit=unit,
        gold=gold,
        key=next(source.key for source in (unit, gold) if source),
        kind=kind,
        guideline_id=study.guideline_id,
        served_at=served_at,
        expires_at=expires_at,
    )
