from django.http import HttpResponseBase
from django.urls import path

from accounts.access import READERS, Request, page
from reviewqueue.exporting import run_download
from routing.runs import find_run


@page(*READERS)
def export(request: Request, run: str, suffix: str) -> HttpResponseBase:
    return run_download(find_run(run), suffix, request.user)


urlpatterns = [path("runs/<str:run>/export.<str:suffix>", export, name="run-export")]
