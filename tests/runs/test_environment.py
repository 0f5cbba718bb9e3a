import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from kit.runs import environment
from kit.runs.environment import capture
from tests.conftest import missing_tool


def test_facts_are_flat_and_plain():
    facts = capture()
    assert json.loads(json.dumps(facts)) == facts
    assert all("." in key and not isinstance(value, dict | list) for key, value in facts.items())
    assert facts["python.executable"] == sys.executable
    assert 1 <= facts["cpu.cores"] <= os.cpu_count()
    assert facts["cpu.features"].split() == sorted(facts["cpu.features"].split())
    assert not any(os.sep in str(value) for key, value in facts.items() if key.startswith(("blas", "openmp")))
    assert (facts["gpu.count"] == 0) == (facts["gpu.name"] == "none")


def test_versions_are_those_imported(monkeypatch):
    monkeypatch.setattr(np, "__version__", "0.0.shadowed")
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    facts = capture()
    assert facts["packages.numpy"] == "0.0.shadowed"
    assert "packages.xgboost" not in facts


def test_only_listed_variables_are_kept(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("OMP_SECRET", "hunter2")
    facts = capture()
    assert facts["variables.OMP_NUM_THREADS"] == "3"
    assert "hunter2" not in str(facts)


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000\n"},
        {"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"},
    ],
)
def test_a_quota_limits_the_cores(monkeypatch, tmp_path, files):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(environment, "_CGROUP", tmp_path)
    assert capture()["cpu.cores"] == 1


def test_features_without_proc(monkeypatch):
    monkeypatch.setattr(environment, "_text", lambda path: "")
    assert {"sse2", "asimd", "vsx"} & set(capture()["cpu.features"].split())


def test_git(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True).strip()

    def state():
        facts = capture(folder=tmp_path)
        return facts["git.commit"], facts["git.dirty"]

    if not shutil.which("git"):
        missing_tool("git")
    assert state() == (None, None)
    git("init", "--quiet")
    (tmp_path / "train.py").write_text("1")
    git("add", "train.py")
    git("commit", "--quiet", "--no-gpg-sign", "-m", "Start")
    assert state() == (git("rev-parse", "HEAD"), False)
    (tmp_path / "train.py").write_text("22")
    assert state() == (git("rev-parse", "HEAD"), True)
