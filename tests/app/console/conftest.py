"""A headless Chromium, in which an outside request or an error in the console fails the test."""

import re
import shutil
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import expect, sync_playwright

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
        return self.outside + [error for error in self.errors if not error.startswith(logged)]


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
