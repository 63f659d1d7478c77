"""Which items may be put to an annotator."""

from django.db.models import Exists, OuterRef, QuerySet

from accounts.errors import NotFound
from accounts.models import User
from annotation.blindness import blind_studies
from annotation.models import Gold, Member, Study, Task, Unit
from routing.models import Handling


def member_of(study: Study | None, user: User) -> Member:
    member = study.members.filter(user=user, imported=False).first() if study else None
    if member is None:
        # One message, whether the study exists or not.
        raise NotFound("You are not an annotator of a study by that name. A lead can add you.")
    member.user = user
    return member


def new_to(member: Member) -> tuple[Exists, Exists]:
    """Conditions on a row with a key: they have neither been given the item nor seen it unblinded."""
    return (
        ~Exists(Task.objects.filter(member=member, key=OuterRef("key"), expires_at=None)),
        ~Exists(Handling.objects.filter(user=member.user_id, key=OuterRef("key"))),
    )


def units_for(member: Member) -> QuerySet[Unit]:
    """In serving order, whether or not others hold them. The cursor skips what they have already passed."""
    wanting = Unit.objects.filter(study=member.study_id, wanted__gt=0, order__gte=member.cursor)
    return wanting.filter(*new_to(member)).order_by("order")


def gold_for(member: Member, *, qualification: bool) -> QuerySet[Gold]:
    if qualification:
        # Its answer is shown, so it must not be an item that they may yet have to label.
        sampled = Unit.objects.filter(study__in=blind_studies(member.user))
    else:
        # Giving it as gold would use up one of the people who can label it.
        sampled = Unit.objects.filter(study=member.study_id, wanted__gt=0)
    gold = Gold.objects.filter(study=member.study_id, qualification=qualification, retired_at=None)
    return gold.filter(*new_to(member), ~Exists(sampled.filter(key=OuterRef("key")))).order_by("pk")
