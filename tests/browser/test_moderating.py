import pytest
from playwright.sync_api import expect

from reviewqueue.appeals import file_appeal
from reviewqueue.claiming import claim
from reviewqueue.models import Appeal, Case, Decision, Queue
from tests.browser.helpers import press, serious_violations
from tests.helpers import make_user, wait_until
from tests.reviewqueue.helpers import decide_next, lapse_leases, queue_of, run_of, scored

DESK = "/queues/main/work/"


@pytest.fixture
def queue(server):
    more = {"author": "writer", "context": "Earlier words", "url": "https://forum.example/" + "x" * 200}
    texts = [f"comment {number}: <b>idiot</b> {'w' * 120}" for number in range(1, 7)]
    return queue_of(run_of(*(scored(text, insult=0.9 - row / 100, **more) for row, text in enumerate(texts))))


@pytest.fixture
def moderator(queue):
    return make_user("moderator-1", "moderator")


def expect_comment(page, number):
    expect(page.get_by_role("region", name="Comment")).to_contain_text(f"comment {number}: <b>idiot</b>")


def steps():
    return [(step.case.item.text[8], step.action, step.labels) for step in Decision.objects.order_by("pk")]


def test_every_step_by_keyboard_alone_with_no_page_load(visit, moderator):
    Queue.objects.create(name="other")
    page = visit(moderator, DESK)
    expect_comment(page, 1)
    page.evaluate("window.samePage = true")
    expect(page.get_by_role("complementary", name="Guideline")).to_contain_text("toxicity v1")
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Skip: it goes to someone else")
    press(page, "k")
    page.keyboard.press("Escape")

    for number, keys in enumerate(["k", "r", "4 6 1 r", "s", "m 1"], start=1):
        expect_comment(page, number)
        for key in keys.split():
            press(page, key)
    expect_comment(page, 6)
    press(page, "e")
    page.keyboard.type("keep or remove?\n")
    expect(page.get_by_role("heading", name="The rest is for other people")).to_be_visible()
    expect(page.locator(".progress")).to_contain_text("3 of 5 decided")

    press(page, "u")
    expect_comment(page, 6)
    assert page.evaluate("window.samePage")
    assert steps() == [
        ("1", "keep", []),
        ("2", "remove", ["insult"]),
        ("3", "remove", ["threat", "toxic"]),
        ("4", "skip", []),
        ("5", "move", []),
        ("6", "escalate", []),
        ("6", "undo", []),
    ]
    assert Decision.objects.get(action="escalate").note == "keep or remove?"
    assert set(Decision.objects.filter(action="remove").values_list("guideline", flat=True)) == {
        "toxicity v1"
    }


def test_a_double_press_decides_one_case_and_undo_takes_it_back(visit, moderator):
    page = visit(moderator, DESK)
    expect_comment(page, 1)
    # The second press comes as the next card lands, which is when it would do harm.
    again = "() => document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'k', bubbles: true}))"
    page.evaluate(f"document.body.addEventListener('saved', {again}, {{once: true}})")
    press(page, "k")
    expect_comment(page, 2)
    press(page, "u")
    expect_comment(page, 1)
    press(page, "r")
    expect_comment(page, 2)
    assert steps() == [("1", "keep", []), ("1", "undo", []), ("1", "remove", ["insult"])]


def test_leases_are_renewed_by_work_and_a_lost_one_is_reported(visit, moderator, queue):
    Queue.objects.update(lease_seconds=2)
    page = visit(moderator, DESK)
    expect_comment(page, 1)
    held = Case.objects.filter(holder=moderator)
    first = held.get().lease_until
    wait_until(lambda: press(page, "ArrowDown") or held.get().lease_until > first)

    Queue.objects.update(lease_seconds=600)
    page.reload()
    expect_comment(page, 1)
    lapse_leases()
    press(page, "k")
    expect_comment(page, 2)
    lapse_leases()
    assert claim(queue, make_user("moderator-2", "moderator")).item.text.startswith("comment 2")
    page.wait_for_selector("#work[data-ready]")
    page.dispatch_event("[data-lease-seconds]", "renew")
    expect(page.get_by_text("an answer would not be saved")).to_be_visible()
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("That was not saved")
    expect_comment(page, 3)
    assert steps() == [("1", "keep", [])]


@pytest.mark.parametrize("reaches_server", [False, True])
def test_a_failed_save_keeps_the_answer_and_is_stored_once(visit, moderator, reaches_server):
    page = visit(moderator, DESK)
    expect_comment(page, 1)

    def drop(route):
        if reaches_server:
            route.fetch()
        route.abort()

    page.route(f"**{DESK}", drop, times=1)
    press(page, "1")
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_role("checkbox", name="threat")).to_be_checked()
    assert len(steps()) == reaches_server
    press(page, "Enter")
    expect_comment(page, 2)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert steps() == [("1", "remove", ["threat", "insult"])]


def test_blur_mask_and_break_reminder(visit, moderator):
    moderator.preferences = {"blur": True, "mask": True, "break_minutes": 30}
    moderator.save()
    page = visit(moderator, "/queues/")
    page.clock.install()
    page.goto(DESK)
    comment = page.get_by_role("region", name="Comment")
    expect(comment).to_have_css("filter", "blur(8px)")
    expect(comment.locator("mark")).to_have_css("color", "rgba(0, 0, 0, 0)")
    press(page, "v")
    expect(comment).to_have_css("filter", "none")
    expect(comment.locator("mark")).not_to_have_css("color", "rgba(0, 0, 0, 0)")
    expect(page.get_by_text("Time for a break")).to_be_hidden()
    page.clock.fast_forward("31:00")
    expect(page.get_by_text("Time for a break")).to_be_visible()


def test_every_page_fits_a_phone_and_passes_axe(visit, moderator, queue):
    Queue.objects.update(second_review_share=1)
    removed = decide_next(queue, moderator, "remove", ["insult"])
    decide_next(queue, make_user("moderator-2", "moderator"))
    decide_next(queue, moderator, "escalate", note="Unsure")
    admin = make_user("admin", "admin")
    file_appeal(removed.case_id, "A joke", by=admin)
    page = visit(admin, "/queues/", viewport={"width": 375, "height": 700}, has_touch=True)
    of_queue = [
        f"/queues/main/{part}/" for part in ("settings", "accuracy", "escalations", "work", "appeals")
    ]
    for path in ["/queues/", "/cases/", f"/cases/{removed.case_id}/", "/preferences/", *of_queue]:
        assert page.goto(path).ok
        expect(page.get_by_text("Finding the next case")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
        assert serious_violations(page) == []
    page.wait_for_selector("#work[data-ready]")
    page.get_by_role("button", name="Overturn").tap()
    expect(page.get_by_role("heading", name="No appeal is waiting")).to_be_visible()
    assert Appeal.objects.get().outcome == "overturned"
