"""The least that Django and DRF can do for this job: one indexed table, a token, a claim and a decision.

`python -m benchmarks.speed.baseline FILE` fills the database from a run file and prints a token and the
seconds that `bulk_create` took. Gunicorn serves `application`.
"""

import csv
import json
import sys
import time
from pathlib import Path

import environ
from django.conf import settings
from django.core.wsgi import get_wsgi_application

database = environ.Env().db_url("DATABASE_URL")
if "sqlite" in database["ENGINE"]:
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "init_command": pragmas}
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": database | {"CONN_MAX_AGE": None}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "rest_framework.authtoken"],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    },
)
application = get_wsgi_application()

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, models, transaction
from django.urls import path
from rest_framework.authtoken.models import Token
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response


class Item(models.Model):
    name = models.TextField()
    text = models.TextField()
    scores = models.JSONField()
    priority = models.FloatField()
    state = models.CharField(max_length=10, default="open")
    holder = models.IntegerField(null=True)

    class Meta:
        app_label = "baseline"
        indexes = [models.Index(fields=["state", "-priority"], name="next_item")]


@api_view(["POST"])
def claim(request: Request) -> Response:
    with transaction.atomic():
        waiting = Item.objects.select_for_update(skip_locked=True).filter(state="open")
        item = waiting.order_by("-priority")[0]
        Item.objects.filter(pk=item.pk).update(state="claimed", holder=request.user.pk)
    return Response({"case": item.pk, "item": item.name, "text": item.text, "priority": item.priority})


@api_view(["POST"])
def decide(request: Request, case: int) -> Response:
    with transaction.atomic():
        held = Item.objects.filter(pk=case, state="claimed", holder=request.user.pk)
        return Response({}, status=200 if held.update(state=request.data["action"]) else 409)


urlpatterns = [path("api/v1/queues/main/claim/", claim), path("api/v1/cases/<int:case>/decision/", decide)]


def fill(run_file: str) -> None:
    call_command("migrate", verbosity=0)
    with connection.schema_editor() as schema:
        schema.create_model(Item)
    with Path(run_file).open(newline="", encoding="utf-8") as lines:
        rows = [
            (row["id"], row["text"], {name: float(row[name]) for name in row if name.startswith("p_")})
            for row in csv.DictReader(lines)
        ]
    started = time.perf_counter()
    Item.objects.bulk_create(
        [
            Item(name=name, text=text, scores=scores, priority=max(scores.values()))
            for name, text, scores in rows
        ],
        batch_size=2000,
    )
    seconds = time.perf_counter() - started
    token = Token.objects.create(user=User.objects.create(username="moderator"))
    print(json.dumps({"token": token.key, "seconds": seconds}))


if __name__ == "__main__":
    fill(sys.argv[1])
