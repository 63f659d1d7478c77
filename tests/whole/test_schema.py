"""Schemathesis on every operation. `EXAMPLES=50 pytest tests/whole/test_schema.py` tries much more."""

import io
import json
import os
import re
import socket
from collections import defaultdict

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from accounts.tokens import create_token
from tests.whole.routes import ROLES
from tests.whole.world import known_arguments, undone

EXAMPLES = int(os.environ.get("EXAMPLES", 4))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def schema(db, monkeypatch):
    def refuse(*arguments, **options):
        raise socket.gaierror("A generated address must never be looked up.")

    # As Django's own test client does: closing the connection would end the test's transaction.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield schemathesis.openapi.from_wsgi("/api/v1/schema/", WSGIHandler())
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_the_schema_validates_with_no_warnings():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=(schema := io.StringIO()))
    assert "/api/v1/runs/{run}/routing/" in schema.getvalue()


def test_no_two_shapes_share_a_name(client):
    """drf-spectacular would keep one of them, without a warning."""
    published = client.get("/api/v1/schema/?format=json").json()["components"]["schemas"]
    replies, shapes = [BaseModel], defaultdict(set)
    for reply in replies:
        replies += reply.__subclasses__()
        if reply.__name__ in published and not reply.__module__.startswith("schemathesis"):
            own = reply.model_json_schema(mode="serialization")
            for name, shape in (own.pop("$defs", {}) | {reply.__name__: own}).items():
                shapes[name].add(json.dumps(shape | {"required": None}, sort_keys=True))
    assert "Estimate" in shapes
    assert [name for name, variants in shapes.items() if len(variants) > 1] == []


def exercise(operation, real_arguments, token):
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases, st.sampled_from([True, True, True, False]))
    def call(case, aim_at_real_things):
        if aim_at_real_things:
            case.path_parameters = real_arguments
        with undone():
            case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)

    call()


def test_no_call_gives_a_server_error_or_a_reply_outside_the_schema(world, schema):
    tokens = {name: create_token(person, by=None) for name, person in world.people.items()}
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 100
    failures = []
    for operation in operations:
        names = re.findall(r"{(\w+)}", operation.path)
        route = resolve(re.sub(r"{(\w+)}", lambda name: str(world.arguments.get(name[1], 1)), operation.path))
        known = known_arguments(world, route.url_name)
        try:
            exercise(operation, {name: str(known[name]) for name in names}, tokens[caller_of(route.url_name)])
        except BaseExceptionGroup as found:
            failures.append(f"{operation.label}: {found}")
    assert not failures, "\n\n".join(failures)


def caller_of(route):
    """Someone who holds the thing that the route acts on, so that calls get past the first check."""
    for role in ("annotator", "moderator", "lead"):
        if role in ROLES[route]:
            return role
    return "admin"
