import numpy as np
import pytest

import kit
from kit.diff.study import Study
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
