"""How often the diagnosis and `explain` are right, on the planted cases. Every training is real."""

from __future__ import annotations

import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import kit
from benchmarks.cases import CASES, write_inputs
from benchmarks.harness import Result
from benchmarks.inputs import training_data
from kit.execute.experiment import run_cells
from kit.execute.matrix import expand


def measure() -> Iterator[Result]:
    diagnosed = explained = never_wrong = within_budget = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(training_data(), folder)
        for case in CASES:
            cells = [cell for side in case.sides(folder) for cell in expand(side, {}, {})]
            a, b = run_cells(cells, store=folder / "store")
            expected = [case.cause] if case.cause else []
            suspected = [cause.cause for cause in kit.compare(a, b).causes[:1]]
            proof = kit.explain(a, b, yes=True)
            diagnosed += suspected == expected
            explained += proof.answered and [cause.cause for cause in proof.causes] == expected
            never_wrong += all(
                cause.cause == case.cause for cause in proof.causes if cause.confidence == "confirmed"
            )
            factors = max(len(proof.cleared) + len(case.planted), 1)
            within_budget += proof.trainings <= 2 * math.log2(factors) + 3
            found = [f"{cause.cause} ({cause.confidence})" for cause in proof.causes]
            print(
                f"{case.name}: {expected}; suspected {suspected}; {found} in {proof.trainings}",
                file=sys.stderr,
            )
    for name, right, target in (
        ("Top cause right without retraining", diagnosed, 0.9),
        ("`explain` right", explained, 1),
        ("Nothing wrong confirmed", never_wrong, 1),
        ("`explain` within 2 log2(n) + 3 trainings", within_budget, 1),
    ):
        yield Result(name, right, "all cases", len(CASES), target, "cases", more_is_better=True)
