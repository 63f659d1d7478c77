from axe_playwright_python.base import AXE_SCRIPT


def press(page, key):
    """Press a key on the working screen, once it takes keys again."""
    page.wait_for_selector("#work[data-ready]")
    page.keyboard.press(key)


def serious_violations(page):
    """axe-core's serious and critical findings on the page as it stands, in both themes."""
    found = []
    page.evaluate(AXE_SCRIPT)
    # A theme changes colours alone.
    for theme, rules in (("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}), ("light", {})):
        page.emulate_media(color_scheme=theme)
        run = "async options => (await axe.run(options)).violations"
        for violation in page.evaluate(run, {"resultTypes": ["violations"], **rules}):
            if violation["impact"] in ("serious", "critical"):
                found.append((page.url, theme, violation["id"], violation["nodes"][0]["html"]))
    return found
