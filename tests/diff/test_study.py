from dataclasses import replace
from itertools import permutations

import msgspec
import numpy as np
import pandas as pd
import pytest
import xgboost

import kit
from kit.diff.gate import Gate
from kit.diff.metrics import Spread
from kit.diff.study import Study
from kit.runs.record import PREDICTIONS_FILE, TREES_FILE
from kit.runs.store import write_run
from kit.tables.stored import write_stored
from kit.trees.stored import write_forest
from tests import samples


def test_groups_follow_the_factor_that_matters(tmp_path):
    runs = [
        samples.recorded(tmp_path, subsample=0.5, seed=seed, max_cat_threshold=limit)
        for seed in (1, 2)
        for limit in (32, 64)
    ]
    result = kit.compare(tmp_path / "trial")
    assert result.groups == [[run.path for run in runs[:2]], [run.path for run in runs[2:]]]
    assert result.study.separation.separating == [["seed"]]
    assert result.study.separation.harmless == ["max_cat_threshold"]
    assert [(cause.cause, cause.confidence) for cause in result.causes] == [("seed", "likely")]


def test_factors_that_change_together_are_confounded(tmp_path):
    runs = [
        samples.recorded(tmp_path, eta=eta, max_depth=depth) for eta, depth in [(0.1, 2), (0.1, 2), (0.2, 3)]
    ]
    assert kit.compare(runs).study.separation.separating == [["eta", "max_depth"]]


def test_close_is_not_transitive():
    low, middle, high = (np.array([2 + step * 1.5e-6]) for step in range(3))
    assert kit.compare(middle, low, low).verdict == kit.compare(middle, high).verdict == "close"
    assert kit.compare(middle, low, high).verdict == "different"


def test_the_same_values_in_other_rows_are_another_group():
    values = np.arange(5.0)
    assert [len(group) for group in kit.compare(values, values[::-1], values).groups] == [2, 1]


def test_a_model_without_names_cannot_join_two_that_disagree():
    x, y = samples.rows()
    x = x[["height", "rain"]]
    named, renamed, unnamed = (
        samples.booster(rows, y) for rows in (x, x.set_axis(["rain", "height"], axis=1), x.values)
    )
    assert kit.compare(named, unnamed).verdict == kit.compare(renamed, unnamed).verdict == "identical"
    assert kit.compare(unnamed, named, renamed).verdict == "different"


def test_a_bare_model_cannot_join_two_runs_whose_predictions_differ(tmp_path):
    x, _ = samples.rows()
    model = samples.booster()
    honest = kit.record(model, score=x, store=tmp_path, experiment="trial")
    assert kit.compare(model, honest, samples.with_other_predictions(honest, tmp_path)).verdict == "different"


@pytest.mark.parametrize("kinds", [1, 3, 30])
def test_grouping_compares_in_proportion_to_the_sides(monkeypatch, kinds):
    pairs = []
    compare = Study._compare
    monkeypatch.setattr(Study, "_compare", lambda *given: pairs.append(given) or compare(*given))
    assert len(kit.compare(*(np.full(3, 2.0 + index % kinds) for index in range(30))).groups) == kinds
    assert len(pairs) <= 30


def test_a_factor_that_never_changes_alone_is_not_cleared(tmp_path):
    """The seed matters only under sampling, and the idle setting changes with it as a derived fact would."""
    cells = [(1, 0, 10), (1, 1, 11), (0.5, 0, 12), (0.5, 1, 13)]
    for subsample, seed, idle in cells:
        samples.recorded(tmp_path, subsample=subsample, seed=seed, max_cat_threshold=idle)
    study = kit.compare(tmp_path / "trial").study
    assert sorted(map(len, study.groups)) == [1, 1, 2]
    assert ["seed"] in study.separation.separating
    assert "seed" not in study.separation.harmless


def test_an_array_without_names_cannot_join_two_tables_that_disagree():
    values = np.array([[1.5, 2.5], [3.5, 4.5]])
    tables = [pd.DataFrame(values, columns=list(names)) for names in ("ab", "ba")]
    for sides in permutations([values, *tables]):
        assert kit.compare(*sides).verdict == "different"


def test_a_label_column_with_and_without_its_name_is_identical():
    table = pd.DataFrame({"predict": [0, 1], "p0": [0.7, 0.2], "p1": [0.3, 0.8]})
    assert kit.compare(table, table.to_numpy(), table).verdict == "identical"


@pytest.fixture
def model_and_run(tmp_path):
    model = samples.booster()
    return model, kit.record(model, score=samples.rows()[0], store=tmp_path)


def rewritten(run, store, name, content):
    record = msgspec.structs.replace(run.record, id=f"{run.record.id}-x")
    return write_run(store, record, {each: run.read(each) for each in run.record.files} | {name: content})


def test_a_bare_model_cannot_make_two_runs_close_whose_predictions_are_not(model_and_run, tmp_path):
    model, run = model_and_run
    forest = run.forest()
    leaves = np.nextafter(
        forest.nodes.leaf, 0, where=forest.tree_of[:, None] == 0, out=forest.nodes.leaf.copy()
    )
    nudged = replace(forest, nodes=replace(forest.nodes, leaf=leaves))
    other = rewritten(
        samples.with_other_predictions(run, tmp_path), tmp_path, TREES_FILE, write_forest(nudged)
    )
    assert kit.compare(model, other).verdict == "close"
    for sides in permutations([model, run, other]):
        result = kit.compare(*sides)
        assert (result.verdict, result.rows.differing) == ("different", 1)


def test_limits_hold_for_every_member_of_a_group(model_and_run, tmp_path):
    model, run = model_and_run
    predictions = run.predictions()
    labels = predictions.texts[predictions.label][::-1]
    flipped = replace(predictions, texts={predictions.label: labels})
    other = rewritten(run, tmp_path, PREDICTIONS_FILE, write_stored(flipped))
    for sides in permutations([model, run, other]):
        assert "labels flips" in kit.compare(*sides, data=samples.rows()[0]).objection(Gate(max_flips=0))


def test_a_run_links_a_model_to_its_predictions_in_any_order(model_and_run):
    model, run = model_and_run
    predictions = np.column_stack(list(run.predictions().numbers.values()))
    for sides in permutations([model, run, predictions]):
        assert kit.compare(*sides).verdict == "identical"


def test_runs_whose_rows_cannot_be_compared_pass_only_as_partial(model_and_run, tmp_path):
    model, run = model_and_run
    other_rows = kit.record(model, score=samples.rows()[0][:50], store=tmp_path)
    for sides in permutations([model, run, other_rows]):
        result = kit.compare(*sides)
        assert "could not be compared" in result.objection(Gate())
        assert result.objection(Gate(accept=["partial"])) is None


def test_a_side_that_records_nothing_clears_no_factor(tmp_path):
    x, y = samples.rows()
    loaded = [
        xgboost.Booster(model_file=samples.booster(x[:rows], y[:rows]).save_raw()) for rows in (300, 400)
    ]
    runs = [
        kit.record(model, score=x, train=(x[:rows], y[:rows]), store=tmp_path)
        for model, rows in zip(loaded, (300, 400), strict=True)
    ]
    separation = kit.compare(*runs, loaded[0]).study.separation
    assert (separation.separating, separation.harmless) == ([["training rows"]], [])
    assert separation.traits == ["training rows #1", "training rows #2"]


def test_the_spread_between_seeds_comes_from_the_store_and_from_no_other_release(tmp_path):
    like = samples.recorded(tmp_path / "source", subsample=0.5)

    def stored(seed, loss, **environment):
        record = msgspec.structs.replace(
            like.record,
            id=f"run-{seed}",
            training=msgspec.structs.replace(like.record.training, seed=seed),
            metrics={"score.loss": loss},
            environment=like.record.environment | environment,
        )
        return write_run(tmp_path, record, {name: like.read(name) for name in like.record.files})

    a, _, b = stored(1, 0.1), stored(2, 0.2), stored(3, 0.9, **{"packages.xgboost": "1.0"})
    study = kit.compare(a, b).study
    assert study.seed_spread(study.lead_pair) == {"score.loss": Spread(2, 0.1, 0.2)}


def test_a_file_without_ids_meets_each_order_of_the_rows(tmp_path):
    x, model = samples.rows()[0].assign(id=np.arange(600)), samples.booster()
    a, b = (kit.record(model, score=rows, ids="id", store=tmp_path) for rows in (x, x[::-1]))
    array = np.column_stack(list(a.predictions().numbers.values()))
    assert [kit.compare(run, array).verdict for run in (a, b)] == ["identical", "different"]
    assert {kit.compare(*things).verdict for things in permutations((a, b, array))} == {"different"}


def test_an_array_cannot_join_two_files_whose_indexes_disagree(tmp_path):
    values, files = np.array([0.5, 0.25, 0.75]), [tmp_path / "counting", tmp_path / "back"]
    for file, index in zip(files, ([0, 1, 2], [2, 1, 0]), strict=True):
        pd.DataFrame(values, index=index).to_parquet(file)
    assert {kit.compare(*things).verdict for things in permutations((values, *files))} == {"different"}
