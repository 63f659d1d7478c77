import re

from django.utils.html import escape

from tests.helpers import browser_of
from tests.whole.world import MARKUP, crawl

SHOW_COMMENTS = {
    "admin": [
        "/runs/word/items/",
        "/cases/",
        "/queues/main/work/",
        "/studies/audit/report/",
        "/studies/audit/report.html",
        "/studies/audit/adjudicate/",
    ],
    "annotator": ["/label/audit/next/", "/label/audit/earlier/"],
}


def test_markup_and_template_tags_show_as_text_on_every_page(world):
    for role, expected in SHOW_COMMENTS.items():
        replies = crawl(world, browser_of(world.people[role]))
        pages = [(path, body) for (_, path), (kind, body) in replies.items() if "html" in kind]
        assert [path for path, body in pages if "<img src=x" in body or re.search(r"&gt;5,?555", body)] == []
        assert {path for path, body in pages if escape(MARKUP) in body} >= set(expected)
