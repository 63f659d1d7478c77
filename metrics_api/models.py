from django.db import models
from django.utils import timezone

from accounts.models import User
from routing.models import Run


class ThresholdSearch(models.Model):
    """What was asked, from which the result is computed. Reports on the same items warn of it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="threshold_searches")
    item_count = models.PositiveIntegerField(help_text="It covered the run's first this many items.")
    truth = models.CharField(max_length=100)
    options = models.JSONField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class TriedPolicy(models.Model):
    """A policy given to the what-if page, kept so that its result has an address."""

    sha256 = models.CharField(max_length=64, unique=True)
    toml = models.TextField()
