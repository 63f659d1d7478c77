import pytest
from django.core.cache import cache
from django.utils import timezone
from rest_framework.throttling import UserRateThrottle

from accounts.models import Token
from tests.helpers import make_user


@pytest.fixture
def call(client):
    def send(secret):
        headers = {"Authorization": f"Bearer {secret}"}
        return client.post("/api/v1/erasures/", {"older_than_days": 9}, "application/json", headers=headers)

    return send


@pytest.fixture
def new_token(command):
    make_user("admin", "admin")
    return lambda *options: command("token", "create", "admin", *options).stdout.removesuffix("\n")


def test_a_token_works_and_only_its_hash_is_stored(new_token, call):
    secret = new_token()
    assert call(secret).status_code == 200
    assert call(Token.objects.get().digest).status_code == 401
    assert secret not in str(Token.objects.values().get())


def test_a_read_only_token_cannot_write(new_token, call):
    refused = call(new_token("--read-only"))
    assert (refused.status_code, refused.json()) == (403, {"detail": "This token is read-only."})


def test_a_token_stops_when_it_expires(new_token, call):
    secret = new_token("--days", 1)
    assert call(secret).status_code == 200
    Token.objects.update(expires_at=timezone.now())
    assert call(secret).status_code == 401


def test_a_token_stops_when_it_is_revoked(new_token, call, command):
    secret = new_token()
    command("token", "revoke", Token.objects.get().pk)
    assert call(secret).status_code == 401
    assert "revoked" in command("token", "list").stdout


def test_deactivation_revokes_tokens(new_token, call, command):
    secret = new_token()
    command("user", "deactivate", "admin")
    command("user", "reactivate", "admin")
    assert call(secret).status_code == 401


def test_calls_past_the_rate_limit_are_told_when_to_retry(new_token, call, monkeypatch):
    cache.clear()
    monkeypatch.setattr(UserRateThrottle, "THROTTLE_RATES", {"user": "2/min"})
    secret = new_token()
    replies = [call(secret) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert int(replies[-1].headers["Retry-After"]) > 0
