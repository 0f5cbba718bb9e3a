"""Open a report as its reader would, with no network."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@contextmanager
def opened(browser, path, **options):
    """On leaving, asserts that the page asked for nothing, and logged, raised and alerted nothing."""
    context = browser.new_context(offline=True, **options)
    page, trouble = context.new_page(), []
    page.set_default_timeout(15_000)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    for event in ("console", "pageerror"):
        page.on(event, lambda found: trouble.append(str(found)))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.goto(path.as_uri())
    yield page
    context.close()
    assert trouble == []
