"""Stores an annotator's answer to a task, and their later changes to it."""

import re
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.errors import Conflict, NotFound, Problem
from accounts.models import User
from annotation.models import EarlierLabel, Kind, Member, Study, Task
from annotation.questions import check_answers
from annotation.resolution import Vote
from annotation.serving import PROGRESS_STEP, has_lapsed, held_by_others, is_taken, leases_in
from annotation.settling import settle, tally_without
from annotation.studies import locked_studies, require_open
from routing.handling import record_handling

MAX_NOTE = 2000
# How far back an annotator can go.
CHANGEABLE = 20
TOKEN = re.compile("[a-p]{32}")


@dataclass(frozen=True)
class Label:
    """No answers means "Can't judge"."""

    answers: dict[str, str] = field(default_factory=dict)
    note: str = ""
    gap: bool = False

    @classmethod
    def of(cls, task: Task) -> "Label":
        return cls(task.answers, task.note, task.gap)


def locked_task(token: str, user: User) -> tuple[Study, Task]:
    if TOKEN.fullmatch(token):
        # The task is read after the lock, so that it is not stale.
        for study in locked_studies().filter(tasks__token=token):
            for task in Task.objects.select_related("member", "unit").filter(token=token, member__user=user):
                task.member.study = study
                return study, task
    raise NotFound("You hold no such task. Its time may have run out: claim the next one.")


def check(study: Study, task: Task, label: Label) -> None:
    require_open(study)
    if task.member.withdrawn_at:
        raise Conflict(f"You are no longer labelling for {study.name}.")
    if label.answers:
        check_answers(study.guideline.questions, label.answers)
    if len(label.note) > MAX_NOTE or "\0" in label.note:
        raise Problem(f"A note is plain text of {MAX_NOTE:,} characters at most.")


@transaction.atomic
def submit(token: str, label: Label, *, by: User) -> Task:
    """Sending the same label again changes nothing."""
    study, task = locked_task(token, by)
    if task.answered_at:
        if label == Label.of(task) or task.history.filter(**vars(label)).exists():
            return task
        raise Conflict("You have already answered this one differently. Go back to it to change it.")
    check(study, task, label)
    if has_lapsed(task) and is_taken(task, held_by_others(leases_in(study), task.member)):
        raise Conflict("Your time on that one ran out and it went to someone else, so it was not saved.")
    task.answered_at, task.expires_at = timezone.now(), None
    store(study, task, label, first=True)
    if task.kind == Kind.QUALIFICATION:
        # They are about to be shown its answer.
        record_handling(by, [task.key])
    else:
        count_towards_progress(task.member)
    return task


def count_towards_progress(member: Member) -> None:
    member.done += 1
    if member.done % PROGRESS_STEP == 0:
        member.at_most = 0
    member.save(update_fields=["done", "at_most"])


def store(study: Study, task: Task, label: Label, *, first: bool) -> None:
    tally = tally_without(study, task.unit, task.pk) if task.unit else None
    if tally and first:
        kind, wanted = tally.needs()
        # A label that is no longer wanted, as after an import, is kept in the round that the unit reached.
        task.kind = kind if wanted or study.tie_break else Kind.INDEPENDENT
    elif tally and label.answers and not task.answers:
        held = held_by_others(leases_in(study), task.member)
        kind, wanted = tally.needs()
        if kind != task.kind or wanted <= held[task.unit_id or 0]:
            task.kind = Kind.SPARE
    task.answers, task.note, task.gap = label.answers, label.note, label.gap
    task.save(update_fields=["kind", "answers", "note", "gap", "answered_at", "expires_at"])
    if tally and task.unit:
        if task.kind != Kind.SPARE:
            tally.add(task.kind, Vote("", task.answers))
        settle(study, task.unit, tally)


def latest_labels(member: Member) -> QuerySet[Task]:
    """The labels that they can still change, newest first."""
    answered = member.tasks.filter(answered_at__isnull=False, served_at__isnull=False)
    tasks = answered.exclude(kind=Kind.QUALIFICATION).select_related("unit__item", "gold__item")
    return tasks.order_by("-answered_at")[
        : CHANGEABLE if member.study.is_open and not member.withdrawn_at else 0
    ]


@transaction.atomic
def change(token: str, label: Label, *, by: User) -> Task:
    study, task = locked_task(token, by)
    check(study, task, label)
    if task.pk not in latest_labels(task.member).values_list("pk", flat=True):
        raise Conflict(f"Only your latest {CHANGEABLE} labels can be changed.")
    if label != Label.of(task):
        EarlierLabel.objects.create(task=task, **vars(Label.of(task)))
        store(study, task, label, first=False)
    return task
