"""With SCREENSHOTS set to a folder, this also saves a picture of each page there."""

import os

from tests.browser.helpers import serious_violations
from tests.helpers import browser_of
from tests.whole.routes import PUBLIC, ROLES, all_routes
from tests.whole.world import build_world, path_of

PHONE, DESK = {"width": 375, "height": 800}, {"width": 1280, "height": 800}


def test_every_page_passes_axe_in_both_themes_and_fits_a_phone(visit):
    world = build_world()
    people = {role: world.people[role] for role in ("annotator", "lead", "admin")}
    pages = {role: visit(person) for role, person in people.items()}
    faults, seen = [], 0
    for route in all_routes():
        if route.name.startswith("api-") or route.name in set(PUBLIC) - {"sign-in", "set-password"}:
            continue
        role = next(each for each in people if each in ROLES.get(route.name, ()) or each == "admin")
        path = path_of(world, route)
        reply = browser_of(people[role]).get(path)
        if (
            reply.status_code != 200
            or reply.streaming
            or "<html" not in reply.text
            or reply.has_header("Content-Disposition")
        ):
            continue
        page = pages[role]
        page.set_viewport_size(DESK)
        page.goto(path)
        page.wait_for_selector("[hx-trigger=load]", state="detached")
        faults += serious_violations(page)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{route.name}.png", full_page=True)
        page.set_viewport_size(PHONE)
        if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
            faults.append((path, "wider than a phone"))
        seen += 1
    assert faults == []
    assert seen > 45
