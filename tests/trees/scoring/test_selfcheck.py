import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from msgspec import structs

from kit.errors import KitError
from kit.tables.predictions import Predictions
from kit.trees.scoring.selfcheck import Checked, check_scorer
from tests.trees.scoring.models import as_table, lightgbm_model, training_data, xgboost_model

X, Y = training_data()
TABLE = as_table(X)


def regression(values):
    return Predictions(len(values), {"predict": values})


def classification(p, *, labels="012"):
    p = np.column_stack([1 - p, p]) if p.ndim == 1 else p
    numbers = {f"p_{label}": column for label, column in zip(labels, p.T, strict=False)}
    return Predictions(
        len(p), numbers, {"predict": pa.array([labels[i] for i in p.argmax(axis=1)])}, "predict"
    )


@pytest.fixture(scope="module")
def scored():
    booster, forest = xgboost_model(X, Y, rounds=30)
    return booster, forest, booster.inplace_predict(X)


def test_the_engines_own_predictions_pass(scored):
    _, forest, values = scored
    assert check_scorer(forest, TABLE, regression(values)) == Checked(300, 0, 0.0)


@pytest.mark.parametrize("labels", ["012", "xyz"])
@pytest.mark.parametrize(
    ("train", "cuts", "params"),
    [
        (xgboost_model, [1], {"objective": "binary:logistic", "eta": 1, "rounds": 40}),
        (xgboost_model, [0, 2], {"objective": "multi:softprob", "num_class": 3}),
        (lightgbm_model, [1], {"objective": "binary", "learning_rate": 1, "rounds": 20}),
        (lightgbm_model, [0, 2], {"objective": "multiclass", "num_class": 3}),
    ],
)
def test_probabilities_pass(train, cuts, params, labels):
    booster, forest = train(X, np.digitize(Y, cuts), **params)
    p = booster.inplace_predict(X) if train is xgboost_model else booster.predict(X, num_threads=1)
    assert check_scorer(forest, TABLE, classification(p, labels=labels)).mismatches == 0


@pytest.mark.parametrize(("factor", "finite"), [(1 + 2e-6, True), (np.nan, False), (np.inf, False)])
def test_one_wrong_row_is_reported(scored, factor, finite):
    _, forest, values = scored
    wrong = values.copy()
    wrong[-1] *= factor
    expected = Checked(300, 1, abs(float(wrong[-1]) - float(values[-1])) if finite else None)
    assert check_scorer(forest, TABLE, regression(wrong)) == expected


def test_wrong_labels_and_wrong_columns_are_reported():
    booster, forest = xgboost_model(X, Y > 1, objective="binary:logistic")
    right = classification(booster.inplace_predict(X))
    constant = replace(right, texts={"predict": pa.array(["0"] * len(X))})
    assert check_scorer(forest, TABLE, constant).mismatches > 50
    assert check_scorer(forest, TABLE, regression(Y)) == Checked(300, 300, None)
    with pytest.raises(KitError, match="3 predictions for 600 rows"):
        check_scorer(forest, TABLE, regression(Y[:3]))


def test_the_intercept_may_be_added_last_as_on_a_gpu(scored):
    booster, forest, values = scored
    trees_alone = booster.inplace_predict(X, base_margin=np.zeros(len(X), np.float32))
    last = trees_alone + np.float32(forest.spec.intercept[0])
    assert (np.abs(last - values) > 8 * np.spacing(np.abs(values))).any()
    assert check_scorer(forest, TABLE, regression(last)) == Checked(300, 0, 0.0)


@pytest.mark.filterwarnings("ignore:.*booster=dart")
@pytest.mark.parametrize("params", [{}, {"objective": "multi:softprob", "num_class": 3}])
def test_dart_passes_however_the_release_rounds_it(params):
    booster, forest = xgboost_model(
        X, np.digitize(Y, [0, 2]), booster="dart", rate_drop=0.4, rounds=20, **params
    )
    predictions = (classification if params else regression)(booster.inplace_predict(X))
    assert check_scorer(forest, TABLE, predictions).mismatches == 0


def test_classes_in_another_order_are_reported():
    booster, forest = xgboost_model(X, Y > 1, objective="binary:logistic")
    forest = replace(forest, spec=structs.replace(forest.spec, classes=("no", "yes")))
    p = booster.inplace_predict(X)
    for labels, mismatches in (("no", "yes"), 0), (("yes", "no"), 300), (("a", "b"), 300):
        assert check_scorer(forest, TABLE, classification(p, labels=labels)).mismatches == mismatches


def test_neither_a_check_nor_importing_the_tracer_loads_numba(scored, tmp_path):
    scored[0].save_model(tmp_path / "model.ubj")
    script = """
import pathlib, sys, numpy, pyarrow, kit.diff.tracing.tracer
from kit.arrow import from_numpy
from kit.trees.scoring import score
from kit.trees.scoring import selfcheck
from kit.trees.xgboost import reader as xgboost
kit.trees.scoring.walk.NUMPY_STEPS = 0
forest = xgboost.parse(pathlib.Path(sys.argv[1]).read_bytes())
table = pyarrow.table({name: from_numpy(numpy.arange(1000.0)) for name in "abcde"})
assert selfcheck.check_scorer(forest, table, score.predict(forest, table, compiled=False)).rows == 300
assert not {"numba", "llvmlite", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.ubj"], check=True, timeout=120)
