from playwright.sync_api import expect

from routing.models import Run
from tests.browser.helpers import serious_violations
from tests.helpers import make_user

COMMENTS = 'key;body;toxic\n007;<b>Thanks</b> {{ 7|add:7 }};no\n008;"You idiot; go away";yes\n'
SCORES = "key,model\n008,97%\n007,2%\n"


def test_a_lead_corrects_the_guessed_columns_and_imports(visit, tmp_path):
    (tmp_path / "comments.csv").write_text(COMMENTS)
    (tmp_path / "scores.csv").write_text(SCORES)
    page = visit(make_user("lead-1", "lead"), "/runs/new/")
    page.get_by_label("Files").set_input_files([tmp_path / "comments.csv", tmp_path / "scores.csv"])
    page.get_by_role("button", name="Upload and preview").click()

    expect(page.get_by_role("alert")).to_contain_text("there is no id column")
    expect(page.get_by_text("<b>Thanks</b> {{ 7|add:7 }}")).to_be_visible()
    for box in page.get_by_role("combobox", name="key").all():
        box.select_option("id")
    page.get_by_role("combobox", name="body").select_option("text")
    page.get_by_role("combobox", name="model").select_option("p_")
    page.get_by_label("Label name for model").fill("toxic")
    assert serious_violations(page) == []
    page.get_by_role("button", name="Update the preview").click()

    expect(page.get_by_role("combobox", name="toxic")).to_have_value("y_")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Run name").fill("first")
    page.get_by_label("Queue for flagged items").fill("main")
    page.get_by_role("button", name="Import", exact=True).click()
    # Opened afresh, since a reload could collide with the page's own when the import ends.
    address, page = page.url, page.context.new_page()
    page.goto(address, wait_until="commit")

    expect(page.get_by_text("1 of 2 items is flagged")).to_be_visible()
    assert serious_violations(page) == []
    stored = Run.objects.ready().get(name="first").items.order_by("position")
    assert list(stored.values_list("external_id", "reference", "case__queue__name")) == [
        ("007", "0", None),
        ("008", "1", "main"),
    ]
