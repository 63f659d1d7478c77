"""From files to corrected figures, in Chromium against gunicorn."""

from playwright.sync_api import expect

from reviewqueue.models import Decision
from tests.browser.helpers import press
from tests.helpers import make_user

# Each row: the text, the score, the reference label, and whether it truly violates.
ROWS = [
    ("women are idiots, you most of all", 0.99, 1, True),
    ("you idiot", 0.98, 1, True),
    ("I was a stupid idiot to forget", 0.97, 0, False),
    ("go away, moron", 0.9, 0, True),
    ("women should get out of here", 0.8, 0, True),
    ("women run the club", 0.7, 0, False),
    ("kill the proposal", 0.6, 0, False),
    ("thanks to the women who came", 0.2, 0, False),
    ("see you on Monday", 0.1, 0, False),
    ("the minutes are out", 0.05, 0, False),
]


def test_the_whole_job(visit, tmp_path):
    comments = "".join(f'{n},"{text}",{label}\n' for n, (text, _, label, _) in enumerate(ROWS))
    (tmp_path / "comments.csv").write_text(f"id,comment_text,toxic\n{comments}")
    (tmp_path / "scores.csv").write_text(
        "id,p_toxic\n" + "".join(f"{n},{row[1]}\n" for n, row in enumerate(ROWS))
    )
    annotators = [make_user(f"annotator-{number}", "annotator") for number in (1, 2, 3)]

    lead = visit(make_user("lead", "lead"), "/runs/new/")
    lead.get_by_label("Files").set_input_files([tmp_path / "comments.csv", tmp_path / "scores.csv"])
    lead.get_by_role("button", name="Upload and preview").click()
    lead.get_by_label("Run name").fill("word")
    lead.get_by_label("Queue for flagged items").fill("main")
    lead.get_by_role("button", name="Import", exact=True).click()
    expect(lead.get_by_text("7 of 10 items are flagged")).to_be_visible()

    moderator = visit(make_user("moderator", "moderator"), "/queues/main/work/")
    for (text, *_), key in zip(ROWS, "rrk", strict=False):
        expect(moderator.get_by_role("region", name="Comment")).to_have_text(text)
        press(moderator, key)
    expect(moderator.get_by_role("region", name="Comment")).to_have_text(ROWS[3][0])
    assert list(Decision.objects.order_by("pk").values_list("action", flat=True)) == [
        "remove",
        "remove",
        "keep",
    ]

    lead.goto("/studies/new/")
    lead.get_by_label("Name", exact=True).fill("audit")
    for annotator in annotators:
        lead.get_by_label(annotator.username).check()
    lead.get_by_role("button", name="Draw the sample").click()
    expect(lead.get_by_text("Drew 10 items for audit")).to_be_visible()

    violates = {text: truth for text, _, _, truth in ROWS}
    for annotator in annotators:
        page = visit(annotator, "/label/audit/")
        page.get_by_role("button", name="I have read the guideline").click()
        for done in range(len(ROWS)):
            expect(page.locator("#work")).to_contain_text(f"{done} done")
            answer = "Yes" if violates[page.get_by_role("region", name="Comment").inner_text()] else "No"
            press(page, page.get_by_role("button", name=answer).first.get_attribute("data-key").split()[0])
        expect(page.locator("#work")).to_contain_text("You labelled 10.")

    analyst = visit(make_user("analyst", "analyst"), "/studies/audit/report/")
    expect(analyst.locator(".answer").first).to_contain_text("Of 5 false positives, about 40")
    expect(analyst.locator(".answer").first).to_contain_text("from 0.286 to 0.571")
    expect(analyst.locator("main")).to_contain_text("alpha")
    assert (
        analyst.request.get("/api/v1/studies/audit/agreement/").json()["questions"]["any"]["alpha"]["value"]
        == 1
    )
    analyst.goto("/runs/word/fairness/?truth=study:audit")
    # With the identity: 1 of 3 flagged is clean, and 1 of 2 clean is flagged.
    rates = analyst.get_by_role("row").filter(has_text="gender").filter(has_text="0.333")
    expect(rates.first).to_be_visible()
    expect(
        analyst.get_by_role("row").filter(has_text="gender").filter(has_text="0.500").first
    ).to_be_visible()
