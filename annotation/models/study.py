from django.db import models
from django.utils import timezone

from accounts.models import User
from annotation.models.guideline import Guideline
from routing.models import Item, Run


class Study(models.Model):
    name = models.CharField(max_length=80, unique=True)
    run = models.ForeignKey(Run, models.PROTECT, related_name="studies")
    guideline = models.ForeignKey(Guideline, models.PROTECT, related_name="studies")
    seed = models.BigIntegerField()
    raters = models.PositiveSmallIntegerField(help_text="Independent labels in an item's first round.")
    tie_break = models.BooleanField(default=False, help_text="A third label where the first two differ.")
    # The target is a tier or, where target_label is set, that label at a threshold.
    target_tier = models.CharField(max_length=100, blank=True)
    target_label = models.CharField(max_length=100, blank=True)
    target_threshold = models.FloatField(null=True)
    population = models.PositiveIntegerField(help_text="The study covers the run's first this many items.")
    goal = models.CharField(max_length=30, blank=True)
    pilot = models.ForeignKey("self", models.PROTECT, null=True, help_text="It set the allocation.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    @property
    def is_open(self) -> bool:
        return self.closed_at is None


class Member(models.Model):
    """An annotator of a study. They stay blind until it closes, withdrawn or not."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_membership_a_person")]


class Stratum(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="strata")
    kind = models.CharField(max_length=40)
    identity = models.BooleanField()
    population = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "kind", "identity"], name="one_stratum_a_kind")
        ]


class Unit(models.Model):
    """A sampled item."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="units")
    item = models.ForeignKey(Item, models.PROTECT, related_name="+")
    key = models.BigIntegerField(
        db_index=True, help_text="The item's key, by which it is withheld everywhere."
    )
    stratum = models.ForeignKey(Stratum, models.CASCADE, related_name="units")
    wave = models.PositiveSmallIntegerField(default=1)
    order = models.PositiveIntegerField(
        help_text="Its place in the seeded shuffle in which items are served."
    )
