"""What cannot be changed here: the control runs for the other machine, and what they show once stored."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from ruamel.yaml import YAML

from kit.diff.causes.factors import differing_factors
from kit.diff.side import Side
from kit.execute.explain.recipes import NOTHING, Moved, Recipes, same_machine
from kit.execute.explain.trials import Trials

_MOST_AXES = 4


def control_file(recipes: Recipes, suspects: Sequence[str], experiment: str) -> str:
    """Every combination of the likeliest levers, twice. Any others stay at the goal's values."""
    fixed = frozenset(suspects[_MOST_AXES:])
    corners = [
        recipes.parameters(fixed.union(moved), pin=any(key in suspects for key in ("version", "build")))
        for size in range(_MOST_AXES + 1)
        for moved in combinations(suspects[:_MOST_AXES], size)
    ]
    values: dict[str, Any] = {"experiment": experiment, "repeats": 2}
    for key in dict.fromkeys(key for corner in corners for key in corner):
        options = list({repr(corner.get(key)): corner.get(key) for corner in corners}.values())
        if len(options) > 1:
            values.setdefault("matrix", {})[key] = options
        elif key.startswith("params."):
            values.setdefault("params", {})[key.removeprefix("params.")] = options[0]
        else:
            values[key] = options[0]
    text, writer = io.StringIO(), YAML(typ="safe", pure=True)
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(values, text)
    return (
        "# Control runs for `reprokit explain`. Run this on the other machine, into the same store.\n"
        + text.getvalue()
    )


@dataclass(frozen=True)
class RemoteFinding:
    needed: Moved
    repeats: bool  # False where one recipe gave two results there
    start_reproduced: bool  # whether that machine gives the start's result too, which clears the machine


def read_controls(trials: Trials) -> RemoteFinding | None:
    """What the stored runs from the goal's machine prove, if anything."""
    start, goal = trials.recipes.start, trials.recipes.goal
    by_position = {
        moved: there
        for moved, runs in trials.by_position().items()
        if (there := [run for run in runs if same_machine(run, goal)])
    }
    if any(map(trials.show_chance, by_position.values())):
        return RemoteFinding(NOTHING, repeats=False, start_reproduced=False)
    for first, *others in by_position.values():
        for other in others:
            if differing_factors(Side.of_run(first), Side.of_run(other)) or not trials.same(first, other):
                return None  # one recipe, but not one training: something that it reads has changed
    reaching = {moved for moved, runs in by_position.items() if trials.same(runs[0], goal)}
    for moved in sorted(reaching, key=len):
        repeated = any(run.record.id != goal.record.id for run in by_position[moved])
        smaller = [moved - {key} for key in moved]
        if repeated and all(each in by_position and each not in reaching for each in smaller):
            start_reproduced = any(trials.same(run, start) for run in by_position.get(NOTHING, []))
            return RemoteFinding(moved, repeats=True, start_reproduced=start_reproduced)
    return None
