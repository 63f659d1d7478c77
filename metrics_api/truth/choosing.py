"""From a truth's name to the truth."""

from accounts.errors import Problem
from accounts.models import User
from metrics_api.truth.base import Truth
from metrics_api.truth.decisions import DecisionsTruth
from metrics_api.truth.reference import ReferenceTruth
from routing.frames import load_frame
from routing.models import Run

REFERENCE = "reference"
DECISIONS = "decisions"


def truth_for(run: Run, name: str | None, *, viewer: User | None) -> Truth:
    """The truth that `?truth=` or `--truth` names. The viewer is None on the command line."""
    if not name or name == REFERENCE:
        return ReferenceTruth(load_frame(run))
    if name == DECISIONS:
        return DecisionsTruth(run)
    raise Problem(f"{name[:100]!r} is not a truth. Use reference, study:NAME or decisions.")


def truth_names(run: Run, viewer: User | None) -> list[str]:
    return [REFERENCE, *([DECISIONS] if run.feeds.exists() else [])]
