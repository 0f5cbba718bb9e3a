"""Writing the HTML report for two diverged runs of 7,000 trees, and opening it."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

import kit
from benchmarks.harness import REPROKIT, Result, timed, timed_process
from benchmarks.inputs import scored_file, stored_run
from kit.api.comparison import Comparison

_BASELINE = "jupyter nbconvert --to html, one cell"


def measure() -> Iterator[Result]:
    a, b, data = stored_run("a").path, stored_run("b").path, scored_file()
    with tempfile.TemporaryDirectory() as folder:
        notebook, report = Path(folder, "one.ipynb"), Path(folder, "report.html")
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 + 1")]), notebook)
        jupyter = Path(sys.executable).with_name("jupyter")
        baseline = timed_process(jupyter, "nbconvert", "--to", "html", notebook, statuses=(0,))
        whole = timed_process(REPROKIT, "compare", a, b, "--data", data, "--html", report)
        yield Result("reprokit compare --data --html, the whole process", whole, _BASELINE, baseline, 2)
        alone = min(_writing(kit.compare(a, b, data=data), report) for _ in range(3))
        yield Result("to_html alone, tracing included", alone, _BASELINE, baseline, 2)
        yield Result("The report's size", report.stat().st_size / 1e6, "the limit", 5, 1, "MB")
        if chromium := shutil.which("chromium") or shutil.which("chromium-browser"):
            yield Result("Opening the report, and a row in it", _opening(report, chromium), "the limit", 2, 1)
        else:
            print("Without Chromium, opening the report is not timed.", file=sys.stderr)


def _writing(comparison: Comparison, report: Path) -> float:
    """Once for each comparison, which keeps what it has traced."""
    return timed(lambda: comparison.to_html(report), repeats=1)


def _opening(report: Path, chromium: str) -> float:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def use() -> None:
            page = browser.new_page()
            page.goto(report.as_uri())
            page.locator(".listed tr[tabindex]").first.click()
            page.locator(".node .arrives").first.wait_for()
            page.close()

        return timed(use, repeats=3)
