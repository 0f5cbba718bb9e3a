import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import kit
from kit.report.html import page
from tests.report.models import DATA, comb, full, other_leaves, recorded

# Each of these characters grows when it is escaped.
HUGE = "<\"'&\x1b" * 2000


def many_classes():
    a = full(1, classes=tuple(f"{HUGE[:300]}{index}" for index in range(1000)), rounds=3)
    return [a, other_leaves(a)], pd.DataFrame({"x": np.linspace(-1, 1, 20)})


def wide():
    names = [f"{HUGE[:400]}{index}" for index in range(1500)]
    a = full(4, names=names, rounds=60)
    return [a, other_leaves(a)], pd.DataFrame(
        np.random.default_rng(0).normal(size=(220, 1500)), columns=names
    )


def deep():
    a = comb(400, names=(HUGE,), rounds=2)
    return [a, other_leaves(a)], pd.DataFrame({HUGE: np.arange(200.0, 400)})


def hundred_sides():
    labels = np.array([f"{HUGE[:200]}{index}" for index in range(50)])
    return [np.random.default_rng(seed).choice(labels, 300) for seed in range(100)], None


@pytest.mark.parametrize("case", [many_classes, wide, deep, hundred_sides])
def test_no_input_takes_the_page_past_five_megabytes(tmp_path, case):
    things, data = case()
    kit.compare(*things, data=data).to_html(tmp_path / "report.html", show_features=True)
    content = (tmp_path / "report.html").read_bytes()
    assert len(content) <= 5_000_000
    assert b"Row by row" in content and b"export_rows" in content


@pytest.mark.parametrize("limit", [60_000, 150_000])
def test_the_limit_is_what_cuts_and_the_page_says_so(tmp_path, monkeypatch, limit):
    a = full(5, rounds=200)
    comparison = kit.compare(a, other_leaves(a), data=pd.DataFrame({"x": np.arange(300) / 9}))
    comparison.to_html(tmp_path / "whole.html")
    monkeypatch.setattr(page, "MOST_BYTES", limit)
    comparison.to_html(tmp_path / "r.html")
    content = (tmp_path / "r.html").read_bytes()
    assert len(content) <= limit < (tmp_path / "whole.html").stat().st_size
    assert b"of the 200 differing trees" in content and b"of the 300 differing rows" in content


def test_writing_the_page_imports_nothing_heavy(tmp_path):
    a, b = (recorded(tmp_path, max_bin=bins).path for bins in (16, 64))
    code = f"""
import sys, kit
kit.compare({a!r}, {b!r}, data={DATA!r}).to_html({str(tmp_path / "r.html")!r})
print(sys.modules.keys() & {{"pandas", "matplotlib", "xgboost", "numba"}})"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
