"""What a run is, apart from its figures."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from accounts.api import Reply
from routing.models import Purpose, Run


class InputFile(Reply):
    name: str
    sha256: str


class RunFacts(Reply):
    name: str
    items: int
    purpose: Purpose
    policy: str
    labels: list[str]
    created_at: datetime
    files: list[InputFile]
    summary: dict[str, Any]
    queues: list[str]
    studies: list[str]


class RunList(Reply):
    runs: list[RunFacts]


def run_facts(run: Run) -> RunFacts:
    return RunFacts(
        name=run.name,
        items=run.item_count,
        purpose=Purpose(run.purpose),
        policy=run.policy.name,
        labels=run.policy.label_names,
        created_at=run.created_at,
        files=run.files,
        summary=run.summary,
        queues=sorted(feed.queue.name for feed in run.feeds.all()),
        studies=sorted(study.name for study in run.studies.all()),
    )


def run_list() -> RunList:
    runs = Run.objects.ready().order_by("-created_at").prefetch_related("feeds__queue", "studies")
    return RunList(runs=[run_facts(run) for run in runs])


def policy_file(run: Run) -> HttpResponse:
    disposition = content_disposition_header(True, f"{run.name}-policy.toml") or ""
    return HttpResponse(run.policy_toml, "application/toml", headers={"Content-Disposition": disposition})
