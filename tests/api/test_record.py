import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import scipy.sparse
import xgboost

import kit
from kit.api.record import live_forest
from kit.errors import KitError
from kit.runs.record import Training
from kit.runs.store import find_runs
from tests.engines.samples import FEATURES, sample

FRAME = sample().astype({"soil type": "category"})
X, Y = FRAME[FEATURES], FRAME["amount"]
NUMBERS = FRAME[["size", "count", "shift"]].fillna(0).to_numpy()


def matrix(rows=X):
    return xgboost.DMatrix(rows, Y, enable_categorical=True)


def booster(rows=X):
    return xgboost.train({"subsample": 0.5, "seed": 3, "nthread": 1}, matrix(rows), 4)


def lightgbm_booster():
    params = {"subsample": 0.5, "bagging_freq": 1, "seed": 3, "num_threads": 1, "verbosity": -1}
    return lightgbm.train(params, lightgbm.Dataset(X, Y), 4)


SHARED = {"n_estimators": 4, "subsample": 0.5, "random_state": 3, "n_jobs": 1}
MODELS = {
    "Booster": (booster, lambda model: model.predict(matrix())),
    "XGBRegressor": (
        lambda: xgboost.XGBRegressor(enable_categorical=True, **SHARED).fit(X, Y),
        lambda model: model.predict(X),
    ),
    "XGBClassifier": (
        lambda: xgboost.XGBClassifier(enable_categorical=True, **SHARED).fit(X, Y > 0),
        lambda model: model.predict_proba(X),
    ),
    "lightgbm.Booster": (lightgbm_booster, lambda model: model.predict(X)),
    "LGBMClassifier": (
        lambda: lightgbm.LGBMClassifier(subsample_freq=1, verbosity=-1, **SHARED).fit(X, FRAME["grade"]),
        lambda model: model.predict_proba(X),
    ),
}


def state(model):
    inner = model.get_booster() if hasattr(model, "get_booster") else getattr(model, "booster_", model)
    if isinstance(inner, xgboost.Booster):
        return inner.save_config(), bytes(inner.save_raw())
    return dict(inner.params), inner.model_to_string()


def outputs_of(run):
    return np.column_stack(list(run.predictions().numbers.values()))


@pytest.mark.parametrize("kind", MODELS)
def test_one_line_stores_the_models_own_predictions_and_settings(kind, tmp_path):
    make, predict = MODELS[kind]
    model = make()
    before = state(model)
    run = kit.record(model, score=X, train=(X, Y), store=tmp_path, experiment="mine", tags={"try": 1})
    assert state(model) == before
    assert Path(run.path).parent == tmp_path / "mine"
    assert np.array_equal(outputs_of(run).squeeze(), predict(model))
    record = run.record
    assert (record.tags, record.scorer.mismatches, record.notes) == ({"try": "1"}, 0, [])
    assert (record.training.seed, record.training.threads, record.training.samples_rows) == (3, 1, True)
    assert 0.5 in (record.resolved.get("subsample"), record.resolved.get("bagging_fraction"))
    assert list(record.data["train"].fingerprint.columns) == [*FEATURES, "amount"]
    assert kit.compare(run, model).verdict == "identical"
    assert kit.compare(run, kit.record(make(), score=X)).verdict == "identical"


def test_a_wrapper_gives_its_labels():
    run = kit.record(MODELS["LGBMClassifier"][0](), score=X)
    assert list(run.predictions().numbers) == ["p_2", "p_7", "p_10"]


def test_a_loaded_model_has_unknown_settings():
    reloaded = xgboost.Booster(model_file=booster().save_raw())
    reloaded.predict(matrix())
    for model in (reloaded, lightgbm.Booster(model_str=lightgbm_booster().model_to_string())):
        record = kit.record(model, score=X).record
        assert (record.resolved, record.training, record.parameters) == (None, Training(), {})
        assert "unknown" in record.notes[0]
        assert "train" not in record.data


@pytest.mark.parametrize("intercept", [{}, {"base_score": 0.25}])
def test_a_loaded_booster_stays_unknown_after_eval(intercept):
    trained = xgboost.train({"subsample": 0.5} | intercept, matrix(), 2)
    reloaded = xgboost.Booster({"nthread": 1, "eval_metric": "mae"}, model_file=trained.save_raw())
    reloaded.eval(matrix())
    assert kit.record(reloaded, score=X).record.resolved is None
    assert kit.record(trained, score=X).record.resolved["subsample"] == 0.5


def test_a_wrapper_with_default_settings_is_known_unless_it_was_loaded(tmp_path):
    fitted, loaded = xgboost.XGBRegressor(n_estimators=2).fit(NUMBERS, Y), xgboost.XGBRegressor()
    fitted.save_model(tmp_path / "model.ubj")
    loaded.load_model(tmp_path / "model.ubj")
    loaded.get_booster().eval(xgboost.DMatrix(NUMBERS, Y))
    assert kit.record(loaded, score=NUMBERS).record.resolved is None
    assert kit.record(fitted, score=NUMBERS).record.resolved["eta"] == 0.3


def test_a_wrapper_that_stopped_early_predicts_as_it_does_itself():
    model = xgboost.XGBRegressor(
        n_estimators=50, learning_rate=1, early_stopping_rounds=2, missing=0, n_jobs=1
    )
    model.fit(NUMBERS[:400], Y[:400], eval_set=[(NUMBERS[400:], Y[400:])], verbose=False)
    run = kit.record(model, score=NUMBERS)
    assert np.array_equal(outputs_of(run)[:, 0], model.predict(NUMBERS))
    assert (run.forest().spec.missing_value, run.record.scorer.mismatches) == (0, 0)
    assert run.record.training.early_stopping
    assert len(run.record.history["validation_0.rmse"]) == model.best_iteration + 3


def test_the_form_of_the_rows_is_recorded_and_counts():
    model = booster(NUMBERS)
    forms = (NUMBERS, scipy.sparse.csr_matrix(NUMBERS), xgboost.DMatrix(NUMBERS))
    dense, sparse, own = runs = [kit.record(model, score=rows) for rows in forms]
    assert [run.record.data["score"].form for run in runs] == ["array", "sparse", "DMatrix"]
    assert [run.record.scorer.mismatches for run in runs] == [0, 0, 0]
    assert np.array_equal(outputs_of(dense), outputs_of(own))
    assert np.array_equal(outputs_of(sparse)[:, 0], model.predict(xgboost.DMatrix(forms[1])))
    assert not np.array_equal(outputs_of(dense), outputs_of(sparse))


@pytest.mark.parametrize("make", [booster, lightgbm_booster])
def test_ids_match_rows_in_any_order_and_other_columns_are_left_out(make):
    model = make()
    by_column = kit.record(model, score=FRAME[::-1], ids="plot")
    assert list(by_column.record.data["score"].fingerprint.columns) == FEATURES
    comparison = kit.compare(by_column, kit.record(model, score=X, ids=FRAME["plot"]))
    assert (comparison.verdict, comparison.to_dict()["rows"]["compared"]) == ("identical", len(X))


def test_a_scorer_mismatch_is_recorded():
    """LightGBM takes a frame's columns by position, and the kit's scorer takes them by name."""
    record = kit.record(lightgbm_booster(), score=X[["count", "size", "soil type", "wet"]]).record
    assert record.scorer.mismatches > 0
    assert "disagrees" in record.notes[0]


def test_a_run_that_the_store_refuses_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(KitError, match="is kept at") as caught:
        kit.record(booster(), score=X, store=tmp_path / "file")
    (kept,) = find_runs(tmp_path / "reprokit-unsent")
    assert kept.path in str(caught.value)
    assert kept.predictions().rows == len(X)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (object, {}, "takes a trained model"),
        (matrix, {}, "not a DMatrix"),
        (xgboost.XGBRegressor, {}, "has not been trained"),
        (lightgbm.LGBMRegressor, {}, "has not been trained"),
        (booster, {"score": X[:0]}, "no rows"),
        (booster, {"score": X[["size", "count"]]}, "feature"),
        (lightgbm_booster, {"score": NUMBERS}, "number of features"),
        (booster, {"train": X}, "lacks the target"),
        (booster, {"train": (X, Y[:5])}, "5 targets"),
        (booster, {"ids": FRAME["count"]}, "repeated"),
        (booster, {"ids": [1, 2]}, "one value for each"),
        (booster, {"experiment": "../up"}, "cannot name an experiment"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(tmp_path, model, arguments, message):
    with pytest.raises(KitError, match=message):
        kit.record(model(), **{"score": X, "store": tmp_path} | arguments)
    assert not find_runs(tmp_path)


def test_only_models_have_a_forest_and_asking_imports_no_engine():
    assert len(live_forest(booster()).trees) == 4
    assert live_forest(matrix()) is None
    script = (
        "import sys; from kit.api.record import live_forest; assert live_forest([1]) is None;"
        "assert not {'xgboost', 'h2o', 'lightgbm', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
