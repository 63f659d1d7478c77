"""Which of a run's items a person may be shown one by one."""

import numpy as np

from accounts.models import Role
from annotation.blindness import withheld_keys
from estimators.confusion import Mask
from metrics_api.reports.subject import Subject
from metrics_api.truth.choosing import DECISIONS
from reviewqueue.models import Case, State


def visible_items(subject: Subject) -> Mask:
    return ~np.isin(subject.frame.key, np.fromiter(withheld_keys(subject.viewer), np.int64))


def sealed_verdicts(subject: Subject) -> Mask:
    """First decisions that await a blind second review, which this person might yet be served."""
    sealed = np.zeros(len(subject.frame), dtype=bool)
    viewer = subject.viewer
    if subject.truth.basis.name == DECISIONS and viewer and viewer.has_role(Role.MODERATOR, Role.LEAD):
        waiting = Case.objects.filter(
            item__run=subject.run, item__position__lt=len(sealed), review_of__isnull=False
        ).exclude(state=State.DECIDED)
        sealed[list(waiting.values_list("item__position", flat=True))] = True
    return sealed
