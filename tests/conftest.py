import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# Test processes share the cores, and OpenMP threads that spin while they wait make each other crawl.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent


def missing_tool(what):
    """Skip on a user's machine, and fail in CI, so that no test is skipped everywhere."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the shared data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or missing_tool("Chromium")


@pytest.fixture(autouse=True)
def _own_store(monkeypatch, tmp_path):
    monkeypatch.setenv("REPROKIT_STORE", str(tmp_path / "default-store"))
