"""Who has handled an item as a moderator, in any run."""

from collections.abc import Iterable

from django.db.models import QuerySet

from accounts.models import User
from routing.models import Handling


def record_handling(user: User, keys: Iterable[int]) -> None:
    Handling.objects.bulk_create([Handling(user=user, key=key) for key in keys], ignore_conflicts=True)


def handled_by(user: User) -> QuerySet[Handling, int]:
    return Handling.objects.filter(user=user).values_list("key", flat=True)
