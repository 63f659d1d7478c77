from django.db import models
from django.utils import timezone

from accounts.models import User


class Guideline(models.Model):
    """One version of a guideline."""

    name = models.CharField(max_length=80)
    version = models.PositiveIntegerField()
    markdown = models.TextField()
    questions = models.JSONField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="one_guideline_a_version")]

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"
