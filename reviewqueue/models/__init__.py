from reviewqueue.models.case import Bar, Case, State
from reviewqueue.models.decision import VERDICTS, Action, Appeal, Decision, Outcome, Stage
from reviewqueue.models.queue import Feed, Queue

__all__ = [
    "VERDICTS",
    "Action",
    "Appeal",
    "Bar",
    "Case",
    "Decision",
    "Feed",
    "Outcome",
    "Queue",
    "Stage",
    "State",
]
