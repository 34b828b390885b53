"""Opening a report in Chromium, for the tests and the benchmark."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
HOVER_MILLISECONDS = 100
"""Plotly takes a click only on a point that it has seen the mouse over."""
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser,
    ):
        yield browser


@contextmanager
def opened(browser, path, width=1280, **options):
    """The page once every chart is drawn. Anything on its console, and any request, fails the block."""
    faults, address = [], path.resolve().as_uri()
    with browser.new_page(viewport={"width": width, "height": 900}, **options) as page:
        page.set_default_timeout(120_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        page.evaluate("drawn")
        yield page
    assert not faults, faults


class Tab:
    """A page of Chromium, with the methods of Firefox's `Tab`."""

    scrolls_by_touch = True

    def __init__(self, page):
        self.page, self.devtools = page, page.context.new_cdp_session(page)

    def evaluate(self, expression):
        return self.page.evaluate(f"async () => await ({expression})")

    def stroke(self, pointer, points):
        if pointer == "mouse":
            self.page.mouse.move(*points[0])
            self.page.wait_for_timeout(HOVER_MILLISECONDS)
            self.page.mouse.down()
            for point in points[1:]:
                self.page.mouse.move(*point)
            self.page.mouse.up()
            return
        for place, (x, y) in enumerate(points):
            self._touch("touchMove" if place else "touchStart", [{"x": x, "y": y}])
        self._touch("touchEnd", [])

    def _touch(self, kind, points):
        self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
