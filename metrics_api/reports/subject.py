"""What every report on a run starts from, and what it says about itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from accounts.models import User
from metrics_api.presenting.parts import Report, Text
from metrics_api.truth.base import Basis, Truth
from metrics_api.truth.choosing import REFERENCE, truth_for
from routing.frames import Frame, load_frame
from routing.models import Run
from routing.policy import ANY, FLAGGED
from routing.runs import find_run
from routing.tiers import by_rank


@dataclass(frozen=True)
class Subject:
    run: Run
    frame: Frame
    truth: Truth
    viewer: User | None

    def about(self, label: str = ANY) -> dict[str, Any]:
        """The fields of RunReport."""
        return {
            "run": self.run.name,
            "policy": self.frame.policy.name,
            "truth": self.truth.basis.name,
            "positive_class": label,
            "basis": self.truth.basis,
        }

    def tiers(self) -> list[str]:
        """`flagged`, then each flagged tier that holds items or could, highest first."""
        possible = () if self.run.tiers_from_file else self.frame.policy.tiers
        return [FLAGGED, *by_rank({*self.frame.tier_names, *possible})]

    def labels(self) -> list[str]:
        return [ANY, *self.frame.policy.labels]

    def groups(self) -> list[str]:
        return [ANY, *self.frame.groups]


def subject_for(run: str, truth: str | None = None, *, viewer: User | None) -> Subject:
    found = find_run(run)
    return Subject(found, load_frame(found), truth_for(found, truth, viewer=viewer), viewer)


class RunReport(Report):
    run: str
    policy: str
    truth: str
    positive_class: str
    basis: Basis

    def address(self, route: str, **query: Any) -> str:
        """Another page of this run, under the same truth."""
        query = query if self.truth == REFERENCE else {"truth": self.truth, **query}
        return f"{reverse(route, args=[self.run])}?{urlencode(query)}".rstrip("?")

    def listing(self, **filters: str) -> str | None:
        """These items in the explorer, which judges one label by its own score and not by tier."""
        return self.address("run-items", **filters) if self.positive_class == ANY else None

    def cautions(self) -> Iterator[Text]:
        if self.basis.provisional:
            yield Text("Provisional: the study is still open, so these figures will move.", "warning")
        if self.basis.scenario:
            yield Text(
                "A scenario: these figures hold only if all other reference labels are right.", "warning"
            )

    def footnotes(self) -> Iterator[Text]:
        truth = "the reference labels" if self.truth == REFERENCE else self.truth
        guideline = f", under the guideline {self.basis.guideline}" if self.basis.guideline else ""
        positive = "any label" if self.positive_class == ANY else f"the label {self.positive_class}"
        method = (
            f"Judged against {truth}{guideline}, with the policy {self.policy}. An item violates when "
            f"{positive} is true. Brackets hold 95% intervals."
        )
        yield Text(" ".join([method, *self.basis.notes]), "help")
