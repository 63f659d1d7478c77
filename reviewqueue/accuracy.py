"""Is the team right? What blind second reviews and appeals say of a queue's first decisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from accounts.models import Role, User
from estimators.agreement import agreement
from estimators.estimate import Estimate
from estimators.intervals import proportion
from reviewqueue.access import visible_cases
from reviewqueue.models import VERDICTS, Action, Appeal, Case, Decision, Outcome, Queue, Stage

NO_REVIEW = "No such decision has had its second review yet."
DISPUTES_SHOWN = 50


@dataclass(frozen=True)
class Review:
    case: int
    moderator: str
    first: str
    first_labels: list[str]
    second: str | None
    second_labels: list[str]
    corrected: bool

    @property
    def disputed(self) -> bool:
        return self.second not in (None, self.first)


@dataclass(frozen=True)
class Accuracy:
    """Reviews that are drawn but not yet given, or that were escalated, are each figure's unknowns."""

    drawn: int
    agreement: Estimate
    alpha: Estimate
    label_agreement: Estimate
    overturned: Estimate
    removals_overturned: Estimate
    keeps_overturned: Estimate
    appeals_overturned: Estimate
    overturned_by_moderator: dict[str, Estimate]
    disputes: list[Review]


def reviews_of(queue: Queue) -> list[Review]:
    """The latest first. A first decision that was undone has no review."""
    seconds = Decision.objects.filter(stage=Stage.SECOND, case__review_of__queue=queue).order_by("pk")
    steps = list(seconds.values_list("pk", "previous", "action", "labels"))
    undone = {previous for _, previous, action, _ in steps if action == Action.UNDO}
    given = {
        previous: (action, labels)
        for step, previous, action, labels in steps
        if action in VERDICTS and step not in undone
    }
    firsts = Case.objects.filter(review_of__queue=queue).order_by("-review_of")
    rows = firsts.values_list(
        "pk", "review_of", "review_of__by__username", "review_of__action", "review_of__labels", "decision"
    )
    reviews = []
    for case, first, moderator, action, labels, standing in rows:
        second, second_labels = given.get(first, (None, []))
        reviews.append(Review(case, moderator, action, labels, second, second_labels, standing != first))
    return reviews


def overturn_rate(reviews: Sequence[Review], *, agreeing: bool = False) -> Estimate:
    done = [review for review in reviews if review.second]
    hits = sum(review.disputed != agreeing for review in done)
    return proportion(hits, len(done), unknown=len(reviews) - len(done), if_empty=NO_REVIEW)


def alpha_of(done: Sequence[Review]) -> Estimate:
    if not done:
        return Estimate(reason=NO_REVIEW)
    actions = [review.first for review in done] + [str(review.second) for review in done]
    rounds = ["first"] * len(done) + ["second"] * len(done)
    return agreement([review.case for review in done] * 2, rounds, actions, options=VERDICTS).alpha


def disputes_for(viewer: User | None, reviews: Sequence[Review]) -> list[Review]:
    """For leads, who can act on them. Those not yet corrected come first."""
    disputes = sorted((review for review in reviews if review.disputed), key=lambda review: review.corrected)
    if viewer is not None:
        reviewed = visible_cases(viewer).filter(review_of__isnull=False).values_list("pk", flat=True)
        seen = set(reviewed) if viewer.has_role(Role.LEAD) else set()
        disputes = [review for review in disputes if review.case in seen]
    return disputes[:DISPUTES_SHOWN]


def accuracy_of(queue: Queue, viewer: User | None) -> Accuracy:
    reviews = reviews_of(queue)
    removals = [review for review in reviews if review.first == Action.REMOVE]
    both_removed = [review for review in removals if review.second == Action.REMOVE]
    outcomes = Counter(Appeal.objects.filter(against__queue=queue).values_list("outcome", flat=True))
    by_moderator = defaultdict(list)
    for review in reviews:
        by_moderator[review.moderator].append(review)
    return Accuracy(
        drawn=len(reviews),
        agreement=overturn_rate(reviews, agreeing=True),
        alpha=alpha_of([review for review in reviews if review.second]),
        label_agreement=proportion(
            sum(review.first_labels == review.second_labels for review in both_removed),
            len(both_removed),
            if_empty="No case has been removed by both people yet.",
        ),
        overturned=overturn_rate(reviews),
        removals_overturned=overturn_rate(removals),
        keeps_overturned=overturn_rate([review for review in reviews if review.first == Action.KEEP]),
        appeals_overturned=proportion(
            outcomes[Outcome.OVERTURNED],
            outcomes[Outcome.OVERTURNED] + outcomes[Outcome.UPHELD],
            unknown=outcomes[""],
            if_empty="No appeal has been decided yet.",
        ),
        overturned_by_moderator={name: overturn_rate(by_moderator[name]) for name in sorted(by_moderator)},
        disputes=disputes_for(viewer, reviews),
    )
