"""The explorer in a real JupyterLab on loopback."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from tests.conftest import ROOT
from tests.report.browser import browser  # noqa: F401
from tests.report.models import named_runs

NAME = "<img src=x>$x$=1+1"


@contextmanager
def lab(browser, folder, notebook):  # noqa: F811
    """A page in which the notebook has been opened and all its cells run."""
    token, runtime = secrets.token_hex(), folder / "runtime"
    own = (
        "JUPYTER_CONFIG_DIR",
        "JUPYTER_DATA_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
        "JUPYTERLAB_SETTINGS_DIR",
        "IPYTHONDIR",
    )
    environment = os.environ | {name: str(folder / name.lower()) for name in own}
    environment |= {"JUPYTER_RUNTIME_DIR": str(runtime), "JUPYTER_TOKEN": token}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = folder / "jupyterlab_settings_dir" / "@jupyterlab"
    for plugin, values in {
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }.items():
        (settings / plugin).parent.mkdir(parents=True)
        (settings / f"{plugin}.jupyterlab-settings").write_text(json.dumps(values))
    nbformat.write(notebook, folder / "open.ipynb")
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
        "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    with (folder / "lab.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
        )
    context = browser.new_context(viewport={"width": 1440, "height": 1800})
    try:
        deadline = time.monotonic() + 90
        while not list(runtime.glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "lab.log").read_text()
            time.sleep(0.1)
        origin = f"http://127.0.0.1:{json.loads(next(runtime.glob('jpserver-*.json')).read_text())['port']}/"
        context.route(lambda url: not url.startswith(origin), lambda route: route.abort())
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{origin}lab/tree/open.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        yield page
    finally:
        context.close()
        server.terminate()
        server.wait()


def test_from_the_picker_to_a_row_to_its_node(browser, tmp_path):  # noqa: F811
    _, rows = named_runs(
        tmp_path / "default-store",
        features=["colour", "$x$"],
        classes=[NAME, "[red]", "</script>"],
        levels=[f"{NAME}{index}" for index in range(8)],
        ids=list(range(400)),
    )
    rows.to_parquet(tmp_path / "rows.parquet")
    notebook = nbformat.read(ROOT / "notebooks" / "compare.ipynb", 4)
    notebook.cells[1].source += "\ndata = 'rows.parquet'"
    with lab(browser, tmp_path, notebook) as page:
        page.get_by_role("button", name="Compare", exact=True).click()
        assert page.locator(".rk-sentence").inner_text().startswith("Different: ")
        assert page.locator(".rk-lane", has_text=NAME).inner_text() == f"class {NAME}"
        page.get_by_role("tab", name="Rows", exact=True).click()
        # The button that lies over a row must be that row's.
        cell = page.locator(".rk-row-cell").nth(2)
        cell.scroll_into_view_if_needed()
        row, tree = cell.inner_text(), page.locator(".rk-first_tree-cell").nth(2).inner_text()
        page.get_by_title(f"Follow row {row}", exact=True).wait_for()
        cell.click(force=True)
        story = page.locator(".rk-followed p").first
        expect(story).to_contain_text(f"Row {row} first gets another value in tree {tree},", timeout=60_000)
        expect(page.locator(".rk-heading")).to_contain_text(f"Tree {tree}:", timeout=60_000)
        expect(page.locator(".rk-node.rk-chosen.rk-differs .rk-side")).to_have_text(
            ["A", "B"], timeout=60_000
        )
        assert page.locator(".rk-error, .rk mjx-container, .rk img[src='x']").count() == 0
