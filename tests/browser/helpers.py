from axe_playwright_python.sync_playwright import Axe


def press(page, key):
    """Press a key on the working screen, once it takes keys again."""
    page.wait_for_selector("#work[data-ready]")
    page.keyboard.press(key)


def serious_violations(page):
    """axe-core's serious and critical findings on the page as it stands, in both themes."""
    found = []
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                found.append((page.url, theme, violation["id"], violation["nodes"][0]["html"]))
    return found
