from datetime import datetime

from django.db import models
from django.utils import timezone

from accounts.models import User


class Leased(models.Model):
    """Held by one person at a time. The holder stays on record after the lease lapses, until it is taken."""

    holder = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    claimed_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_held(self) -> bool:
        return self.lease_until is not None and self.lease_until > timezone.now()

    def seconds_in_hand(self, now: datetime) -> float | None:
        """Up to the end of the lease, so that a tab left open overnight is not a night's work."""
        if not (self.claimed_at and self.lease_until):
            return None
        return max(0, (min(now, self.lease_until) - self.claimed_at).total_seconds())
