import re

import pytest

from accounts.models import AuditEntry
from reviewqueue.outbox import webhooks
from reviewqueue.outbox.delivering import fan_out
from reviewqueue.outbox.models import Delivery, Status, Webhook
from reviewqueue.outbox.positions import last_position, place_new_events
from routing.models import Run
from tests.annotation.helpers import study_of
from tests.helpers import api_of, browser_of, make_user
from tests.reviewqueue.helpers import decide_next

URL = "https://hooks.example/a-secret-path"


@pytest.fixture
def admin(db):
    return make_user("admin", "admin")


@pytest.fixture
def webhook(queue, moderator):
    added = webhooks.add_webhook(URL, by=None)
    for _ in range(3):
        decide_next(queue, moderator)
    place_new_events()
    fan_out(added, last_position())
    return added


def test_an_admin_manages_a_webhook_and_sees_its_secret_once(admin, receiver):
    api = api_of(admin)
    added = api.post("/api/v1/webhooks/", {"url": URL, "types": ["case.decided"]}).json()
    one = f"/api/v1/webhooks/{added['number']}/"
    assert added["secret"] not in api.get(one).text + api.get("/api/v1/webhooks/").text
    changed = api.patch(one, {"url": receiver.url, "paused": True}).json()
    assert (changed["url"], changed["paused"], changed["types"]) == (receiver.url, True, ["case.decided"])
    secret = api.post(f"{one}secret/").json()["secret"]
    assert api.post(f"{one}test/").json() == {"succeeded": True, "status": 200, "result": "HTTP 200"}
    assert secret != added["secret"]
    assert receiver.messages[0].verified(secret)["type"] == "webhook.test"
    assert (api.delete(one).status_code, api.get(one).status_code) == (204, 404)

    log = AuditEntry.objects.filter(action__startswith="webhook").order_by("pk")
    assert [each.action.partition(".")[2] for each in log] == [
        "added",
        "changed",
        "secret_replaced",
        "deleted",
    ]
    assert not re.search("a-secret-path|whsec", str(list(log.values())))


def test_only_admins_set_targets_and_never_private_ones(admin):
    lead = make_user("lead-1", "lead", "integration")
    assert api_of(lead).post("/api/v1/webhooks/", {"url": URL}).status_code == 403
    assert browser_of(lead).post("/webhooks/", {"url": URL}).status_code == 403
    assert api_of(admin).post("/api/v1/webhooks/", {"url": "http://127.0.0.1/"}).status_code == 400
    assert "ALLOW_PRIVATE" in browser_of(admin).post("/webhooks/", {"url": "http://127.0.0.1/"}).text
    assert not Webhook.objects.exists()


def test_deliveries_are_listed_by_page_and_resent(admin, webhook, monkeypatch):
    monkeypatch.setattr(webhooks, "DELIVERIES_PER_PAGE", 2)
    api, one = api_of(admin), f"/api/v1/webhooks/{webhook.pk}/"
    Delivery.objects.update(status=Status.DELIVERED)
    first = api.get(f"{one}deliveries/").json()
    second = api.get(f"{one}deliveries/", {"before": first["before"]}).json()
    assert (len(first["deliveries"]), len(second["deliveries"]), second["before"]) == (2, 1, None)

    oldest = second["deliveries"][0]["number"]
    assert api.post(f"{one}resend/", {"delivery": oldest}).json() == {"resent": 1}
    pending = api.get(f"{one}deliveries/", {"status": "pending"}).json()["deliveries"]
    assert [each["number"] for each in pending] == [oldest]
    assert api.post(f"{one}resend/", {"delivery": 10**30}).status_code == 404
    assert api.get(f"{one}deliveries/", {"before": 10**30}).status_code == 200


def test_the_page_lists_deliveries_with_a_resend_button_but_none_that_is_withheld(admin, webhook):
    study_of(Run.objects.get(), [admin], positions=[0], raters=1)
    Delivery.objects.update(status=Status.FAILED)
    browser = browser_of(admin)
    buttons = re.findall(r'formaction="([^"]+/resend/\d+/)"', browser.get(f"/webhooks/{webhook.pk}/").text)
    assert len(buttons) == 2
    assert "Sending 1 again" in browser.post(buttons[0], follow=True).text
    assert Delivery.objects.get(status=Status.PENDING).event.item.external_id == "item-2"
    assert "Webhook deleted" in browser.post(f"/webhooks/{webhook.pk}/delete/", follow=True).text
