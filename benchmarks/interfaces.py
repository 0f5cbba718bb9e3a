"""Start-up, the cost of many runs, and the demo."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import kit
from benchmarks.harness import REPROKIT, Result, timed, timed_process
from benchmarks.inputs import booster
from benchmarks.shapes import many_runs


def measure() -> Iterator[Result]:
    numpy = timed_process(sys.executable, "-c", "import numpy", repeats=15)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.ubj") for name in "ab"]
        for name, file in zip(("a", "b"), files, strict=True):
            booster(name)[:20].save_model(file)
        for name, command, allowed in (
            ("`reprokit --help`", [REPROKIT, "--help"], 1.5),
            ("`import kit`", [sys.executable, "-c", "import kit"], 1.5),
            ("`reprokit compare` on two small models", [REPROKIT, "compare", *files], 5),
        ):
            yield Result(
                name,
                timed_process(*command, repeats=15),
                f"{allowed} times `import numpy`",
                allowed * numpy,
                1,
            )

        runs = many_runs(Path(folder)).things
        few, many = (timed(lambda part=part: kit.compare(*part).to_dict()) for part in (runs[:10], runs))
        yield Result("Group 100 runs into 50 groups", many, "10 times 10 runs", 10 * few, 1)

        demo = timed_process(REPROKIT, "demo", "--store", Path(folder, "demo"), repeats=1, statuses=(0,))
        yield Result("`reprokit demo`", demo, "the limit", 90, 1)
