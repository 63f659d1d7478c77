from playwright.sync_api import expect

from tests.browser.helpers import serious_violations
from tests.helpers import make_user
from tests.metrics_api.reading import labelled_study, mixed_run

CHARTS_LOADED = "[...document.images].every(image => image.complete && image.naturalWidth > 0)"


def test_an_analyst_follows_a_disparity_to_its_items_and_saves_the_study_report(visit, tmp_path):
    labelled_study(mixed_run(), size=100)
    page = visit(make_user("analyst", "analyst"), "/runs/", viewport={"width": 375, "height": 800})
    page.get_by_role("link", name="mixed").click()
    page.get_by_role("link", name="See every group").click()
    page.get_by_label("Judge against").select_option("study:audit")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("Provisional")).to_be_visible()
    page.get_by_role("link", name="sexuality").click()
    expect(page.get_by_text("gay pride").first).to_be_visible()
    expect(page.get_by_label("Judge against")).to_have_value("study:audit")

    page.goto("/studies/audit/report/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as one file").click()
    download.value.save_as(tmp_path / "report.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_text("are label errors; precision moves from 0.500")).to_be_visible()
    assert page.locator("img").count() == 5
    assert page.evaluate(CHARTS_LOADED)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert serious_violations(page) == []
