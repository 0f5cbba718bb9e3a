"""Real trainings, each in a fresh kernel."""

import shutil
from dataclasses import replace

import msgspec
import pytest

import kit
from benchmarks.cases import CASES, Case, write_inputs
from kit.execute.experiment import run_cells, run_experiment
from kit.execute.matrix import expand
from kit.execute.packaged import packaged
from kit.runs.sources import load_data
from kit.runs.store import find_runs, write_run
from tests import samples
from tests.samples import reprokit, reprokit_json

NAMED = {case.name: case for case in CASES}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    write_inputs(load_data("synthetic-covertype:5000").to_pandas(), folder)
    return folder


def trained(case, inputs, store):
    return run_cells([cell for side in case.sides(inputs) for cell in expand(side, {}, {})], store=store)


def confirmed(explanation):
    return {name for cause in explanation.causes if cause.confidence == "confirmed" for name in cause.factors}


@pytest.fixture(scope="module")
def two_seeds(inputs, tmp_path_factory):
    # Stumps, since deeper trees meet ties on this data, and then the column order is no decoy.
    case = replace(NAMED["seed-rows"], common={"params.subsample": 0.5, "params.max_depth": 1})
    return trained(case, inputs, tmp_path_factory.mktemp("store"))


def copied(run, store, *, like=None, suffix="", **environment):
    """A run's files under a record, its own or another's, with some facts of the machine changed."""
    record = (like or run).record
    record = msgspec.structs.replace(
        record, id=record.id + suffix, environment=record.environment | environment
    )
    return write_run(store, record, {name: run.read(name) for name in run.record.files})


def test_one_culprit_is_confirmed_and_the_decoys_cleared(two_seeds, tmp_path):
    a, b = (copied(run, tmp_path) for run in two_seeds)
    status, found = reprokit_json("explain", a.path, b.path)
    assert status == 0
    assert [(cause["cause"], cause["confidence"]) for cause in found["causes"]] == [("seed", "confirmed")]
    assert (set(found["cleared"]) - {"threads"}, found["untested"]) == ({"column-order"}, [])
    assert found["causes"][0]["fix"].endswith("use seed: 1.")
    trials = find_runs(tmp_path / "seed-rows-explain")
    assert len(trials) == found["trainings"] <= 4
    assert 1 in {run.record.parameters["rounds"] for run in trials}  # as far as the first divergence
    again = kit.explain(a, b)
    assert (confirmed(again), again.trainings, again.reused) == ({"seed"}, 2, 2)


def test_trials_for_a_zipped_run_go_to_the_default_store(two_seeds, tmp_path, monkeypatch):
    copied(two_seeds[0], tmp_path / "there")
    zipped = shutil.make_archive(tmp_path / "from-there", "zip", tmp_path / "there")
    monkeypatch.setenv("REPROKIT_STORE", str(tmp_path / "here"))
    found = kit.explain(zipped, two_seeds[1])
    assert confirmed(found) == {"seed"}
    assert len(find_runs(tmp_path / "here" / "seed-rows-explain")) == found.trainings


def test_more_than_two_runs_are_refused_with_the_way_forward(two_seeds, tmp_path):
    for run in two_seeds:
        copied(run, tmp_path, suffix="-copy")
    with pytest.raises(kit.KitError, match="these select 3: compare them first"):
        kit.explain(tmp_path / "seed-rows", two_seeds[0])


def test_factors_that_matter_only_together(inputs, tmp_path):
    planted = {"params.bagging_fraction": (1.0, 0.5), "params.bagging_freq": (0, 1)}
    case = Case(
        "together", "parameters", planted, {"params.max_cat_threshold": (32, 8)}, {"engine": "lightgbm"}
    )
    found = kit.explain(*trained(case, inputs, tmp_path))
    assert (confirmed(found), found.cleared) == (set(planted), ["params.max_cat_threshold"])


def test_a_stored_notebook_runs_only_with_consent_and_noise_confirms_nothing(inputs, tmp_path):
    a, b = trained(NAMED["noisy"], inputs, tmp_path)
    refused = reprokit("explain", a.path, b.path)
    assert refused.exit_code == 2
    assert f"execute the notebook {inputs / 'own.ipynb'}" in refused.stderr
    assert not (tmp_path / "noisy-explain").exists()
    found = kit.explain(a, b, yes=True)
    assert [(cause.cause, cause.confidence) for cause in found.causes] == [("nondeterministic", "likely")]
    assert found.cleared == []


def test_a_package_that_a_run_names_is_installed_only_with_consent(two_seeds, tmp_path):
    b = copied(two_seeds[1], tmp_path, **{"packages.xgboost": "2.1.3"})
    with pytest.raises(kit.KitError, match=r"install xgboost.*==2\.1\.3"):
        kit.explain(two_seeds[0], b)


def test_where_neither_run_is_reproduced_nothing_is_confirmed_or_cleared(two_seeds, tmp_path):
    first, second = two_seeds
    a, b = copied(second, tmp_path, like=first), copied(first, tmp_path, like=second)
    status, found = reprokit_json("explain", a.path, b.path)
    assert (status, found["cleared"]) == (1, [])
    assert "confirmed" not in [cause["confidence"] for cause in found["causes"]]
    assert "seed" in found["untested"]
    assert f"reprokit run {found['control']}" in found["finding"]


def test_another_machine_gets_a_control_file_whose_runs_then_count(two_seeds, tmp_path):
    """There is one machine here, so the other's records are restated: same recipe, another result."""
    there = {"cpu.architecture": "riscv64"}
    a = copied(two_seeds[0], tmp_path)
    b = copied(two_seeds[1], tmp_path, like=a, suffix="-there", **there)
    before = kit.explain(a, b)
    assert (before.answered, confirmed(before), before.untested) == (False, set(), ["cpu.architecture"])
    for control in run_experiment(before.control, store=tmp_path / "here"):
        assert kit.compare(control, a).verdict == "identical"
        copied(b, tmp_path, like=control, **there)
    after = kit.explain(a, b)
    assert [(cause.cause, cause.confidence) for cause in after.causes] == [("build", "confirmed")]


def test_runs_that_cannot_be_retrained_and_runs_that_agree(tmp_path):
    a, again, b = (samples.recorded(tmp_path, eta=eta) for eta in (0.1, 0.1, 0.2))
    assert reprokit("explain", a.path, again.path).exit_code == 0
    found = kit.explain(a, b)
    assert (found.answered, found.trainings, found.untested) == (False, 0, ["eta"])


@pytest.mark.parametrize(
    ("planted", "causes"),
    [
        ({"seed": (1, None), "params.random_state": (None, 2)}, {"seed"}),
        ({"params.eta": (0.1, None), "params.learning_rate": (None, 0.2)}, {"parameters"}),
        ({"valid": (None, 0.25), "early_stopping": (None, 1)}, {"data", "early-stopping"}),
    ],
)
def test_other_spellings_and_settings_that_need_each_other(inputs, tmp_path, planted, causes):
    case = Case("spelt", None, planted, common={"params.subsample": 0.5, "rounds": 6})
    found = kit.explain(*trained(case, inputs, tmp_path))
    assert {cause.cause for cause in found.causes if cause.confidence == "confirmed"} == causes


@pytest.mark.parametrize("notebook", ["own.ipynb", packaged("notebooks") / "train_xgboost.ipynb"])
def test_data_overwritten_between_the_runs_gets_nothing_else_confirmed(inputs, tmp_path, notebook):
    common = {"notebook": notebook, "data": tmp_path / "rows.csv", "rounds": 2, "params.eta": 0.3}
    old, new = Case("overwritten", None, {"params.verbosity": (0, 1)}, common=common).sides(inputs)
    shutil.copy(inputs / "rows.csv", old["data"])
    _, before = run_cells(expand(old | {"repeats": 2}, {}, {}), store=tmp_path)
    shutil.copy(inputs / "one-target.csv", old["data"])
    (after,) = run_cells(expand(new, {}, {}), store=tmp_path)
    with pytest.raises(kit.KitError, match="--yes"):
        kit.explain(after, before, yes="false")
    found = kit.explain(after, before, yes=True)
    assert (found.answered, confirmed(found), found.causes[0].cause) == (False, set(), "data")


def test_equal_trees_whose_rows_cannot_be_compared_are_not_called_identical(tmp_path):
    x, _ = samples.rows()
    a, b = (samples.recorded(tmp_path, score=rows) for rows in (x, x[:50]))
    status, found = reprokit_json("explain", a.path, b.path)
    assert (status, found["answered"], "identical" in found["finding"]) == (1, False, False)


def test_consent_covers_the_notebook_of_either_run(two_seeds, tmp_path):
    """The records say that both ran one code, and yet B's file is executed if A is not reproduced."""
    a, b = two_seeds
    record = msgspec.structs.replace(b.record, parameters=b.record.parameters | {"notebook": "/other.ipynb"})
    b = write_run(tmp_path, record, {name: b.read(name) for name in b.record.files})
    with pytest.raises(kit.KitError, match=r"execute the notebook /other\.ipynb"):
        kit.explain(a, b)


def test_a_result_that_stored_repeats_contradict_confirms_no_factor(two_seeds, tmp_path):
    first, second = two_seeds
    a, b = (copied(run, tmp_path) for run in two_seeds)
    copied(second, tmp_path, like=first, suffix="-repeat")
    found = kit.explain(a, b)
    assert ([cause.cause for cause in found.causes], found.cleared) == (["nondeterministic"], [])


def test_a_difference_in_scoring_is_not_explained_on_other_rows(inputs, tmp_path):
    """Once the scored file has changed, every trial has the trees of both runs and the rows of neither."""
    common = {"score": shutil.copy(inputs / "test.csv", tmp_path), "rounds": 2}
    a, b = trained(
        Case("scored", None, {"params.verbosity": (0, 1)}, common=common), inputs, tmp_path / "old"
    )
    a, b = copied(a, tmp_path), samples.with_other_predictions(b, tmp_path)
    shutil.copy(inputs / "rows.csv", common["score"])
    found = kit.explain(a, b)
    assert (found.answered, confirmed(found), found.cleared) == (False, set(), [])
    assert "A scores other rows here" in found.finding
