"""What may pass although it is not identical."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost

import kit
from kit.diff.gate import Gate
from tests import samples


@pytest.mark.parametrize("value", [math.nan, math.inf, None])
def test_a_metric_that_is_no_number_is_not_within_any_limit(tmp_path, value):
    def objection(metric):
        for run in runs:
            run.record.metrics["score.logloss"] = metric
        return kit.compare(*runs).objection(Gate(max_metric_change=1))

    runs = [samples.recorded(tmp_path, eta=eta) for eta in (0.1, 0.2)]
    assert objection(0.5) is None
    assert "not a finite number" in objection(value)


def test_a_model_file_does_not_hide_the_flips_that_its_run_stores(tmp_path):
    a, b = (samples.recorded(tmp_path, subsample=0.5, seed=seed) for seed in (1, 2))
    calm = samples.rows()[0].drop(index=kit.compare(a, b).rows.to_frame().query("flipped").row)
    file, gate = next(Path(a.path).glob("*.ubj")), Gate(max_flips=0)
    assert kit.compare(file, b, data=calm).objection(gate) is None
    for things in ((file, a, b), (a, file, b), (b, file, a)):
        assert "labels flips" in kit.compare(*things, data=calm).objection(gate)


@pytest.mark.parametrize("name", ["y_pred", "winner"])
@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("confidence", [[0.9, 0.8, 0.7], [0.7, 0.8, 0.9]])
def test_flips_in_a_column_of_any_name_do_not_pass_for_none(name, kind, confidence):
    a = pd.DataFrame({name: np.array([0, 1, 2], kind), "confidence": [0.9, 0.8, 0.7]})
    b = pd.DataFrame({name: np.array([2, 0, 1], kind), "confidence": confidence})
    assert kit.compare(a, b).objection(Gate(max_flips=0))
    assert kit.compare(a, a.assign(confidence=confidence)).objection(Gate(max_flips=0)) is None


SHARES, ROWS = np.linspace(0.6, 0.9, 100), np.arange(100)
NAMES = np.char.add("c", ROWS.astype(str))


@pytest.mark.parametrize("changed", [0, 1])
@pytest.mark.parametrize("name", ["id", "prediction_id", "predicted_at", "label"])
@pytest.mark.parametrize(("ours", "theirs"), [(SHARES, 1 - SHARES), (100 * SHARES, 700 * SHARES)])
def test_a_column_of_ids_or_the_truth_hides_no_flips(name, changed, ours, theirs):
    a = pd.DataFrame({name: NAMES, "score": ours})
    b = pd.DataFrame({name: np.where(changed > ROWS, "other", NAMES), "score": theirs})
    assert kit.compare(a, b).objection(Gate(max_flips=0.05))


@pytest.mark.parametrize("predictions", [NAMES, ROWS % 2, SHARES], ids=["text", "integers", "floats"])
@pytest.mark.parametrize("first", [0, None])
def test_no_limit_lets_other_ids_through(predictions, first):
    a, b = (
        pd.DataFrame({"id": pd.array([first, *ids[1:] + 10**10], "Int64"), "predict": predictions})
        for ids in (ROWS, ROWS[::-1])
    )
    assert kit.compare(a, b).objection(Gate(accept=["close"], max_flips=1))
    assert kit.compare(a, a).objection(Gate()) is None


def test_a_regression_has_no_labels_whatever_the_file_calls_it():
    x = samples.rows()[0][["height"]][:100]
    model = xgboost.XGBRegressor(n_estimators=2, n_jobs=1).fit(x, SHARES)
    found = kit.compare(model, pd.DataFrame({"rate": SHARES}), data=x)
    assert "needs predicted labels" in found.objection(Gate(max_flips=0))
