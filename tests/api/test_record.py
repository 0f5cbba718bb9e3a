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
    assert kit.record(reloaded, score=X, train=(X, Y)).record.resolved is None
    assert kit.record(trained, score=X, train=(X, Y)).record.resolved["subsample"] == 0.5


@pytest.mark.parametrize("intercept", [{}, {"base_score": 0.25}])
def test_a_trained_booster_has_its_settings_without_its_training_data(intercept):
    trained = xgboost.train({"subsample": 0.5, "seed": 3} | intercept, matrix(), 2)
    record = kit.record(trained, score=X).record
    assert (record.resolved["subsample"], record.training.seed) == (0.5, 3)


def test_a_loaded_booster_stays_unknown_when_it_is_given_settings():
    reloaded = xgboost.Booster({"max_depth": 3}, model_file=booster().save_raw())
    reloaded.predict(matrix())
    record = kit.record(reloaded, score=X).record
    assert (record.resolved, record.training) == (None, Training())


def test_a_model_that_was_trained_further_has_unknown_settings(tmp_path):
    booster(NUMBERS).save_model(tmp_path / "start.ubj")
    models = [
        (xgboost.XGBRegressor(n_estimators=1).fit(NUMBERS, Y, xgb_model=tmp_path / "start.ubj"), NUMBERS),
        (lightgbm.LGBMRegressor(n_estimators=1, verbosity=-1).fit(X, Y, init_model=lightgbm_booster()), X),
        (lightgbm_booster().refit(X, -Y), X),
    ]
    assert [kit.record(model, score=rows).record.resolved for model, rows in models] == [None] * 3


def test_another_custom_objective_is_another_setting():
    def squared(truth, guess):
        return guess - truth, np.ones(len(truth))

    def absolute(truth, guess):
        return np.sign(guess - truth), np.ones(len(truth))

    models = [xgboost.XGBRegressor(n_estimators=2, objective=each) for each in (squared, absolute)]
    found = kit.compare(*(kit.record(each.fit(NUMBERS, Y), score=NUMBERS) for each in models))
    assert (found.verdict, found.causes[0].cause) == ("different", "parameters")


def test_a_model_that_predicts_otherwise_than_its_trees_is_refused():
    class Renamed(xgboost.XGBClassifier):
        pass

    class Cautious(Renamed):
        def predict(self, rows):
            return self.predict_proba(rows)[:, 1] > 0.9

    plain = Renamed(n_estimators=2).fit(NUMBERS, Y > 0)
    assert kit.record(plain, score=NUMBERS).record.scorer.mismatches == 0
    hasty = lightgbm.LGBMClassifier(n_estimators=2, pred_early_stop=True, verbosity=-1)
    for model, message in ((Cautious(n_estimators=2), "own way to predict"), (hasty, "pred_early_stop")):
        model.fit(NUMBERS, Y > 0)
        with pytest.raises(KitError, match=message):
            kit.record(model, score=NUMBERS)
        with pytest.raises(KitError, match=message):
            kit.compare(model, plain)


def test_fingerprints_tell_all_that_xgboost_tells_apart():
    model, holed = booster(NUMBERS), np.where(NUMBERS == 0, np.nan, NUMBERS)
    with_zeros = scipy.sparse.csr_matrix(np.where(NUMBERS == 0, 123.0, NUMBERS))
    with_zeros.data[with_zeros.data == 123] = 0
    some_zeros = with_zeros.copy()
    some_zeros.data[np.flatnonzero(some_zeros.data == 0)[0]] = 123
    some_zeros.eliminate_zeros()
    some_zeros.data[some_zeros.data == 123] = 0

    def digest(rows, *more):
        return (
            kit.record(model, score=NUMBERS, train=(rows, Y, *more)).record.data["train"].fingerprint.row_set
        )

    assert digest(xgboost.DMatrix(NUMBERS)) != digest(xgboost.DMatrix(holed))
    assert digest(NUMBERS) == digest(with_zeros) != digest(some_zeros) != digest(holed)
    assert len({digest(NUMBERS), digest(NUMBERS, FRAME["w"]), digest(NUMBERS, FRAME["w"] + 1)}) == 3


def test_levels_that_a_model_knows_only_by_code_are_named_as_in_training():
    codes = X.assign(**{"soil type": X["soil type"].cat.codes.replace(-1, np.nan)}).to_numpy(float)
    kinds = {"feature_names": FEATURES, "feature_types": ["q", "q", "c", "q"], "enable_categorical": True}
    model = xgboost.train({}, xgboost.DMatrix(codes, Y, **kinds), 4)
    levels = X["soil type"].cat.categories
    turned = X.assign(**{"soil type": X["soil type"].cat.reorder_categories(levels[::-1])})
    right, wrong = (kit.record(model, score=rows, train=(X, Y)) for rows in (X, turned))
    assert wrong.forest().spec.features[2].levels == tuple(levels)
    assert right.record.scorer.mismatches == 0 < wrong.record.scorer.mismatches
    assert kit.compare(right, wrong).verdict == "different"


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
    model = lightgbm_booster()
    run = kit.record(model, score=X[["count", "size", "soil type", "wet"]])
    assert run.record.scorer.mismatches > 0 and "disagrees" in run.record.remarks[0]
    assert sum("disagrees" in note for note in kit.compare(run, model).notes) == 1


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
        (booster, {"score": "rows.csv"}, "not a path"),
        (booster, {"train": X}, "lacks the target"),
        (booster, {"train": (X, Y[:5])}, "5 targets"),
        (booster, {"ids": FRAME["count"]}, "repeated"),
        (booster, {"train": (X,)}, "train must be"),
        (booster, {"ids": np.r_[np.nan, 1 : len(X)]}, "missing"),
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
