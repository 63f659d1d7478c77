"""What an open study withholds from its annotators, whatever other roles they hold.

A viewer of None is the command line, which reads the database directly and so is never blind.
"""

from django.db.models import QuerySet

from accounts.errors import Forbidden
from accounts.models import User
from annotation.models import Study, Unit


def blind_studies(viewer: User) -> QuerySet[Study]:
    return Study.objects.filter(closed_at=None, members__user=viewer)


def is_blind_to(study: Study, viewer: User | None) -> bool:
    return viewer is not None and study.is_open and study.members.filter(user=viewer).exists()


def require_sight(study: Study, viewer: User | None) -> None:
    if is_blind_to(study, viewer):
        raise Forbidden(f"You are an annotator of {study.name}, so it is hidden from you until it closes.")


def withheld_keys(viewer: User | None) -> QuerySet[Unit, int]:
    """The `Item.key` of everything to leave out of any list, queue, feed or export. Use it as a subquery."""
    units = Unit.objects.none() if viewer is None else Unit.objects.filter(study__in=blind_studies(viewer))
    return units.values_list("key", flat=True)
