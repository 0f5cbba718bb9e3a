"""Closeness of arrays, and test results across builds."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import kit
from benchmarks.harness import REPROKIT, Result, timed, timed_process

BUILDS, TESTS = 12, 20_000

_FAILING_ON_SOME = """
import collections, sys
from xml.etree import ElementTree
outcomes = collections.defaultdict(dict)
for file in sys.argv[1:]:
    for case in ElementTree.parse(file).iter("testcase"):
        outcomes[case.get("classname"), case.get("name")][file] = case.find("failure") is None
print([test for test, passed in outcomes.items() if len(set(passed.values())) > 1])
"""


def measure() -> Iterator[Result]:
    for size, repeats in ((1000, 200), (10_000_000, 3)):
        expected = np.random.default_rng(0).normal(size=size)
        for outcome, rtol in (("passing", 1e-5), ("failing", 1e-8)):
            arrays = expected.astype(np.float32), expected
            ours, theirs = (
                timed(partial(_attempt, check, *arrays, rtol=rtol), repeats=repeats)
                for check in (kit.checks.assert_close, np.testing.assert_allclose)
            )
            yield Result(
                f"`assert_close` on {size:,} values, {outcome}", ours, "`assert_allclose`", theirs, 2
            )

    with tempfile.TemporaryDirectory() as folder:
        files = [_results_of(build, Path(folder)) for build in range(BUILDS)]
        record = [REPROKIT, "record", "--store", folder, "--experiment", "nightly", "--tag"]
        recording = min(
            timed_process(*record, f"build={build}", file, repeats=1, statuses=(0,))
            for build, file in enumerate(files)
        )
        comparing = timed_process(REPROKIT, "compare", f"{folder}/nightly", repeats=3)
        script = timed_process(sys.executable, "-c", _FAILING_ON_SOME, *files, repeats=3, statuses=(0,))
    name = f"Record a build of {TESTS:,} tests, and compare {BUILDS} builds"
    yield Result(name, recording + comparing, "a script that reads their XML", script, 2)


def _attempt(check: Callable[..., object], *arrays: object, rtol: float) -> None:
    with suppress(AssertionError):
        check(*arrays, rtol=rtol)


def _results_of(build: int, folder: Path) -> Path:
    """In every third build, one test in 500 fails."""
    failure = '<failure message="assert 1 == 2">def test(): ...</failure>'
    cases = (
        f'<testcase classname="tests.test_{test // 50}" name="test_case[{test}]" time="0.01">'
        f"{failure if build % 3 == test % 500 == 0 else ''}</testcase>"
        for test in range(TESTS)
    )
    file = folder / f"{build}.xml"
    file.write_text(f'<testsuites><testsuite name="pytest">{"".join(cases)}</testsuite></testsuites>')
    return file
