"""`reprokit explain`: say what it will do, then find a run that this machine reproduces."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from kit import locations
from kit.diff.causes import Cause
from kit.diff.causes.ranking import ranked_factors
from kit.diff.pair import Pair
from kit.errors import KitError
from kit.execute.explain.explanation import Explanation
from kit.execute.explain.inquiry import Inquiry
from kit.execute.explain.recipes import NOTHING, Recipes
from kit.execute.explain.trials import OutOfReach, TrialStore, compared, rows_were_compared
from kit.runs.neighbours import experiment_folder, readable_runs
from kit.runs.run import Run
from kit.runs.store import default_store
from kit.text import listed


def explain(
    a: Run,
    b: Run,
    *,
    consents: Callable[[], bool],
    store: locations.Location | None,
    report: Callable[[str], None],
) -> Explanation:
    """`consents` is asked before anything that only the stored runs name is executed or installed."""
    pair = compared(a, b)
    if explanation := _without_training(pair, a, b):
        return explanation
    steps, risks = plan(a, b)
    report("\n  ".join(["To explain these runs, the kit will:", *steps, *risks]))
    if risks and not consents():
        raise KitError(f"the runs ask to {listed(risks)}. If you trust them, add --yes (yes=True in Python)")
    trials = _trial_store(a, b, store, report)
    explanation = _from_either_side(pair, a, b, trials)
    return replace(explanation, trainings=len(trials.trained), reused=len(trials.reused))


def _without_training(pair: Pair, a: Run, b: Run) -> Explanation | None:
    if pair.trees and pair.trees.equal and not rows_were_compared(pair):
        finding = (
            "The trees are equal, but the runs scored other rows, so their predictions cannot be set side by "
            "side. Control run: repeat one with the other's `score` rows."
        )
        return Explanation(False, finding, pair.causes)
    if pair.verdict == "identical":
        return Explanation(True, "The runs are identical, so there is nothing to explain.")
    if a.record.engine != b.record.engine:
        finding = (
            f"A is a model of {a.record.engine} and B of {b.record.engine}: no training makes those agree."
        )
        cause = Cause("parameters", "likely", finding, "Use one engine.", ("engine",))
        return Explanation(True, finding, [cause])
    if not all({"notebook", "data"} & run.record.parameters.keys() for run in (a, b)):
        finding = (
            "A run stored by `kit.record` outside `reprokit run` cannot be retrained, so nothing is "
            "confirmed. Control run: name your notebook under `notebook:` in a parameter file, and run that."
        )
        return Explanation(False, finding, pair.causes, untested=[each.name for each in ranked_factors(pair)])
    return None


def plan(a: Run, b: Run) -> tuple[list[str], list[str]]:
    """All that a trial from either side may do, and apart from it what needs consent."""
    steps, risks = [], []
    for recipes in (Recipes(a, b), Recipes(b, a)):
        keys = [lever.key for lever in recipes.levers]
        # One run's release may be installed as the other's build.
        for asked in map(recipes.parameters, (NOTHING, keys, {"version"}.intersection(keys))):
            places = (asked.get(key) for key in ("data", "valid", "score"))
            steps += [f"read {place}" for place in places if isinstance(place, str)]
            if "notebook" in asked:
                risks.append(f"execute the notebook {asked['notebook']}")
            else:
                steps.append(f"train with the kit's own {asked.get('engine')} notebook")
            if "cluster" in asked:
                risks.append(f"send the rows to the cluster named by {asked['cluster']}, and train there")
            risks += [f"install {pin}" for pin in asked.get("packages", "").split()]
    return list(dict.fromkeys(steps)), list(dict.fromkeys(risks))


def _trial_store(
    a: Run, b: Run, store: locations.Location | None, report: Callable[[str], None]
) -> TrialStore:
    home = experiment_folder(a)
    place = default_store(store or (home and (home.rpartition("/")[0] or ".")))
    experiment = f"{a.record.experiment[:90]}-explain"
    stored = {run.record.id: run for run in (a, b)}
    for folder in dict.fromkeys([home, experiment_folder(b), locations.join(place, experiment)]):
        stored |= {run.record.id: run for run in readable_runs(folder)} if folder else {}
    return TrialStore(place, experiment, list(stored.values()), report)


def _from_either_side(pair: Pair, a: Run, b: Run, store: TrialStore) -> Explanation:
    inquiries = Inquiry(pair, a, b, store, "AB"), Inquiry(pair, b, a, store, "BA")
    misses: list[tuple[Inquiry, Run]] = []
    reasons = []
    for inquiry in inquiries:
        try:
            # With nothing between the runs, one training speaks for both.
            again = misses[0][1] if misses and not inquiry.levers else inquiry.trials.fresh(NOTHING)
        except OutOfReach as reason:
            reasons.append(f"{inquiry.start_name} cannot be trained here ({reason}).")
            continue
        if same := inquiry.trials.same(again, inquiry.start):
            return inquiry.pursue(again)
        misses.append((inquiry, again))
        outcome = "scores other rows" if same is None else "comes out otherwise"
        reasons.append(f"{inquiry.start_name} {outcome} here.")
    for inquiry, again in misses[:1]:
        with suppress(OutOfReach):
            if inquiry.trials.same(again, inquiry.trials.fresh(NOTHING)) is False:
                finding = f"Neither run is reproduced, and two trainings of {inquiry.start_name} differ."
                return Explanation.by_chance(finding, "likely", inquiry.names())
    return inquiries[0].ask_for_controls(
        f"Neither run can be reproduced, so nothing is confirmed or cleared. {' '.join(reasons)}"
    )
