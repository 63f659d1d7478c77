"""The list of runs, and a run's overview."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import POST, READERS, Request, page
from accounts.errors import Problem
from accounts.models import Role
from metrics_api.presenting.pages import frame_context, page_subject, show
from metrics_api.reports.fairness import fairness_report
from metrics_api.reports.routing import routing_report
from metrics_api.reports.runs import policy_file, run_facts, run_list
from routing.files.writing import FORMATS
from routing.models import Purpose
from routing.runs import find_run, set_purpose


@page(*READERS)
def runs(request: Request) -> HttpResponse:
    context = {"title": "Runs", "runs": run_list().runs, "is_lead": request.user.has_role(Role.LEAD)}
    return render(request, "metrics/runs.html", context)


@page(*READERS)
def overview(request: Request, run: str) -> HttpResponseBase:
    subject = page_subject(request, run)
    report, fairness = routing_report(subject), fairness_report(subject)
    parts = report.layout()
    if fairness.raised:
        alarm = replace(fairness.answer(), link=("See every group", report.address("run-fairness")))
        parts.insert(parts.index(report.answer()) + 1, alarm)
    context = frame_context(subject, "") | {
        "facts": run_facts(subject.run),
        "purposes": Purpose.values,
        "formats": FORMATS,
    }
    return show(request, report, run, "metrics/overview.html", **context, parts=parts)


@page(*READERS)
def policy(request: Request, run: str) -> HttpResponse:
    return policy_file(find_run(run))


@page(*READERS, methods=POST)
def purpose(request: Request, run: str) -> HttpResponse:
    if (chosen := request.POST.get("purpose")) not in Purpose.values:
        raise Problem(f"A run's purpose is one of {', '.join(Purpose.values)}.")
    set_purpose(find_run(run), str(chosen), by=request.user)
    messages.success(request, "Purpose saved.")
    return redirect("run", run)


urlpatterns = [
    path("runs/", runs, name="runs"),
    path("runs/<str:run>/", overview, name="run"),
    path("runs/<str:run>/policy/", policy, name="run-policy"),
    path("runs/<str:run>/purpose/", purpose, name="run-purpose"),
]
