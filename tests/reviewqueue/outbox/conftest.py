import socket

import pytest

from tests.helpers import make_run, make_user
from tests.reviewqueue.helpers import queue_of
from tests.reviewqueue.outbox.receiver import receiving


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, settings):
    """Whatever a test gets wrong, it looks up no real name and so reaches no other machine."""
    settings.WEBHOOKS_ALLOW_PRIVATE = False
    real = socket.getaddrinfo

    def resolve(host, *arguments, **options):
        assert host == "127.0.0.1", f"tried to resolve {host}"
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture
def receiver(settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    with receiving() as server:
        yield server


@pytest.fixture
def queue(db):
    """Its cases come in the order item-0, item-1, and so on."""
    return queue_of(make_run("run", [(f"comment {row}", 0.99 - row / 1000) for row in range(60)]))


@pytest.fixture
def moderator(db):
    return make_user("moderator-1", "moderator")
