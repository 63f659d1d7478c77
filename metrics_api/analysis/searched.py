"""Says when thresholds were already searched on a run's items, in that run or in any other."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max

from metrics_api.analysis.overlap import may_hold
from metrics_api.analysis.remembering import remembered
from metrics_api.models import ThresholdSearch
from routing.models import Purpose, Run


@dataclass(frozen=True)
class EarlierSearches:
    """The searches made on one run, and how many of the reported run's items they saw."""

    run: str
    searches: int
    latest: datetime
    shared_items: int


def items_seen(run: Run, searched: Run, covered: int) -> int:
    def count() -> int:
        rows = may_hold(run, searched)
        return int(((rows >= 0) & (rows < covered)).sum())

    return covered if run == searched else remembered(count, run, searched, covered)


def earlier_searches(run: Run) -> list[EarlierSearches]:
    by_run = ThresholdSearch.objects.values_list("run").order_by("run__name")
    totals = list(by_run.annotate(Count("pk"), Max("created_at"), Max("item_count")))
    runs = Run.objects.defer("summary", "files").in_bulk([row[0] for row in totals])
    found = [
        EarlierSearches(runs[pk].name, count, latest, items_seen(run, runs[pk], covered))
        for pk, count, latest, covered in totals
    ]
    return [each for each in found if each.shared_items]


def search_warning(run: Run) -> str | None:
    """The caution for any report on the run, if it needs one."""
    found = earlier_searches(run)
    if not found:
        return None
    places = "; ".join(
        f"{each.shared_items:,} in {'this run' if each.run == run.name else each.run}, "
        f"{'once' if each.searches == 1 else f'{each.searches} times'}"
        for each in found
    )
    spent = " This run is no longer held out." if run.purpose == Purpose.HELD_OUT else ""
    return (
        f"Thresholds were already searched on these items ({places}). "
        f"Figures for thresholds chosen that way look better here than they will on new items.{spent}"
    )
