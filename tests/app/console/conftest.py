"""A headless Chromium, in which an outside request or an error in the console fails the test."""

import re
import shutil
import uuid
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.processes import weald

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE = 60_000  # milliseconds; only so that a broken test ends


@dataclass
class Watch:
    errors: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    statuses: set[int] = field(default_factory=set)  # refusals that the test provokes, which Chromium logs

    def unexpected(self):
        logged = tuple(
            f"Failed to load resource: the server responded with a status of {n}" for n in self.statuses
        )
        logged += ("Failed to load resource: net::ERR_FAILED",) * (0 in self.statuses)  # 0: no answer
        return self.outside + [error for error in self.errors if not error.startswith(logged)]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with weald(tmp_path_factory.mktemp("console")) as running:
        yield running


# Not for the session: while Playwright is open, no other test can run an event loop.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip(f"The browser tests need one of {', '.join(BROWSERS)} on PATH.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def watch():
    return Watch()


@pytest.fixture
def page(browser, watch):
    def refuse(route):
        watch.outside.append(route.request.url)
        route.abort()

    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
        context.on("console", lambda message: message.type == "error" and watch.errors.append(message.text))
        context.on("weberror", lambda event: watch.errors.append(str(event.error)))
        yield context.new_page()
    assert watch.unexpected() == []


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def any_width(request, page):
    page.set_viewport_size({"width": request.param, "height": 740})
    yield
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param


@pytest.fixture
def name():
    """For a model of this test alone, as all share one server."""
    return f"m{uuid.uuid4().hex[:8]}"
