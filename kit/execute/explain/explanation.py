"""`reprokit explain`: reproduce one run, then move factors until the other's result appears."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from kit import locations
from kit.diff.causes import Cause
from kit.diff.causes.advice import FIXES
from kit.diff.causes.ranking import ranked_factors
from kit.diff.pair import Pair
from kit.errors import KitError
from kit.execute.explain.inquiry import NOTHING, Explanation, Inquiry
from kit.execute.explain.recipes import Recipes, can_be_retrained
from kit.execute.explain.trials import Bench, OutOfReach, compared
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs


def plan(a: Run, b: Run) -> tuple[list[str], list[str]]:
    """What explaining would do, and the part of it that only the stored runs ask for."""
    steps, risks = [], []
    if can_be_retrained(a) and can_be_retrained(b) and a.record.engine == b.record.engine:
        recipes = Recipes(a, b)
        packaging = [lever.key for lever in recipes.levers if lever.key in ("version", "build", "packages")]
        everything = [lever.key for lever in recipes.levers]
        for moved in (
            [],
            everything,
            *([key] for key in packaging),
            *({*everything} - {key} for key in packaging),
        ):
            asked = recipes.parameters(moved)
            steps += [
                f"read {asked[key]}" for key in ("data", "valid", "score") if isinstance(asked.get(key), str)
            ]
            if "notebook" in asked:
                risks.append(f"execute the notebook {asked['notebook']}")
            else:
                steps.append(f"train with the kit's own {asked.get('engine')} notebook")
            if "cluster" in asked:
                risks.append(f"send the rows to the cluster named by {asked['cluster']}, and train there")
            risks += [f"install {pin}" for pin in asked.get("packages", "").split()]
    return list(dict.fromkeys(steps)), list(dict.fromkeys(risks))


def explain(
    a: Run, b: Run, *, store: locations.Location | None, report: Callable[[str], None]
) -> Explanation:
    """The caller has the user's consent to the plan."""
    pair = compared(a, b)
    if pair.verdict == "identical":
        return Explanation(True, "The runs are identical, so there is nothing to explain.")
    if a.record.engine != b.record.engine:
        finding = (
            f"A is a model of {a.record.engine} and B of {b.record.engine}: no training makes those agree."
        )
        return Explanation(
            True, finding, [Cause("parameters", "likely", finding, "Use one engine.", ("engine",))]
        )
    if not (can_be_retrained(a) and can_be_retrained(b)):
        finding = (
            "A run stored by `kit.record` outside `reprokit run` cannot be retrained, so nothing is "
            "confirmed. Control run: name your notebook under `notebook:` in a parameter file, and run that."
        )
        return Explanation(
            False, finding, pair.causes, untested=[factor.name for factor in ranked_factors(pair)]
        )
    bench = _bench(a, b, store, report)
    explanation = _from_either_side(pair, a, b, bench)
    return replace(explanation, trainings=len(bench.trained), reused=len(bench.reused))


def _bench(a: Run, b: Run, store: locations.Location | None, report: Callable[[str], None]) -> Bench:
    folders = [run.location.rpartition("/")[0] for run in (a, b)]
    in_store = folders[0].rpartition("/")[2] == a.record.experiment
    own_store = (folders[0].rpartition("/")[0] or ".") if in_store else None
    place, experiment = default_store(store or own_store), f"{a.record.experiment[:90]}-explain"
    stored = {run.record.id: run for run in (a, b)}
    for folder in dict.fromkeys([*(folders if in_store else []), locations.join(place, experiment)]):
        with suppress(KitError):  # there may be none yet
            stored |= {run.record.id: run for run in find_runs(folder)}
    return Bench(place, experiment, list(stored.values()), report)


def _from_either_side(pair: Pair, a: Run, b: Run, bench: Bench) -> Explanation:
    attempts: list[tuple[Inquiry, Run]] = []
    reasons = []
    for letters, start, goal in (("AB", a, b), ("BA", b, a)):
        inquiry = Inquiry(pair, start, goal, bench, letters)
        try:
            # With nothing between the runs, one training speaks for both.
            again = attempts[0][1] if attempts and not inquiry.levers else inquiry.trials.fresh(NOTHING)
        except OutOfReach as reason:
            reasons.append(f"{letters[0]} cannot be trained here ({reason}).")
        else:
            if inquiry.trials.agree(again, start):
                return inquiry.pursue(again)
            attempts.append((inquiry, again))
            reasons.append(f"{letters[0]} comes out otherwise here.")
    if attempts:
        inquiry, again = attempts[0]
        with suppress(OutOfReach):
            if not inquiry.trials.agree(again, inquiry.trials.fresh(NOTHING)):
                finding = f"Neither run is reproduced, and two trainings of {inquiry.letters[0]} differ."
                cause = Cause("nondeterministic", "likely", finding, FIXES["nondeterministic"])
                return Explanation(True, finding, [cause], untested=inquiry.names())
    inquiry = Inquiry(pair, a, b, bench, "AB")
    return inquiry.unresolved(
        f"Neither run can be reproduced, so nothing is confirmed or cleared. {' '.join(reasons)}"
    )
