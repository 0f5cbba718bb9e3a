"""One suite for XGBoost and LightGBM."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import kit
from kit.engines.table import load_engine
from kit.errors import KitError
from kit.runs.sources import scored_rows
from tests.engines.samples import LABELS, TARGETS, job_of, plain_script, sample, train_run, write_samples

SAMPLING = {
    "xgboost": {"subsample": 0.7, "colsample_bytree": 0.8, "eta": 0.6},
    "lightgbm": {"subsample": 0.7, "bagging_freq": 1, "feature_fraction": 0.8, "eta": 0.6},
}


@pytest.fixture(params=["xgboost", "lightgbm"])
def engine(request):
    return request.param


@pytest.fixture
def folder(tmp_path):
    return write_samples(tmp_path)


def held_out(folder):
    return {"valid": str(folder / "valid.csv"), "score": str(folder / "test.csv")}


def outputs_of(run):
    return np.column_stack(list(run.predictions().numbers.values()))


@pytest.mark.parametrize("target", TARGETS)
def test_a_run_is_what_a_plain_script_gives(engine, folder, target):
    task = "classification" if LABELS[target] else "regression"
    asked = {"target": target, "task": task, "rounds": 60, "early_stopping": 3, "seed": 5}
    run = train_run(engine, folder, folder / "store", params=SAMPLING[engine], **asked, **held_out(folder))
    file, outputs = plain_script(
        engine, folder, target, SAMPLING[engine] | {"seed": 5}, rounds=60, early_stopping=3
    )

    assert kit.compare(run, file).verdict == "identical"
    assert np.array_equal(outputs_of(run)[:, -1] if outputs.ndim == 1 else outputs_of(run), outputs)
    assert outputs_of(run).dtype == outputs.dtype
    spec, record = run.forest().spec, run.record
    assert spec.classes == LABELS[target]
    assert np.isnan(spec.missing_value)
    assert spec.rounds_used + 3 == len(next(iter(record.history.values()))) < 60
    assert {name.partition(".")[0] for name in record.history} == {"train", "valid"}
    assert (record.scorer.rows, record.scorer.mismatches, record.notes) == (150, 0, [])
    assert run.predictions().keys.to_pylist() == list(sample(150, 2)["plot"])
    assert list(record.data["score"].fingerprint.columns) == ["size", "count", "soil type", "wet"]
    assert len(scored_rows(record)) == 150
    training = record.training
    assert (training.device, training.threads, training.seed) == ("cpu", 1, 5)
    assert (
        training.samples_rows and training.samples_columns and training.uses_seed and training.early_stopping
    )
    assert not {"seed", "nthread", "num_threads", "device", "rng_state", "bagging_seed"} & set(
        record.resolved
    )
    assert record.environment["build.distribution"].startswith(engine)
    assert max(record.importances, key=record.importances.get) == "size"


def test_another_seed_is_another_model(engine, folder):
    runs = [
        train_run(engine, folder, folder / "store", params=SAMPLING[engine], seed=n, rounds=3) for n in (1, 2)
    ]
    assert kit.compare(*runs).verdict == "different"
    assert runs[0].record.resolved == runs[1].record.resolved


def test_lightgbm_tells_no_seed_from_seed_zero(folder):
    runs = [
        train_run("lightgbm", folder, folder / "store", params=SAMPLING["lightgbm"], seed=seed, rounds=3)
        for seed in (None, 0)
    ]
    assert kit.compare(*runs).verdict == "different"
    assert runs[0].record.resolved != runs[1].record.resolved


def test_an_offset_is_trained_from_and_predicted_with(engine, folder):
    run = train_run(engine, folder, folder / "store", offset="shift", rounds=4, **held_out(folder))
    file, outputs = plain_script(engine, folder, "amount", {}, rounds=4, offset="shift")
    assert kit.compare(run, file).verdict == "identical"
    assert np.array_equal(outputs_of(run)[:, 0], outputs)
    assert run.record.scorer.mismatches == 0
    assert run.record.training.uses_seed is False


def test_metrics_agree_with_scikit_learn(engine, folder):
    test = pd.read_csv(folder / "test.csv")
    run = train_run(engine, folder, folder / "store", target="sold", rounds=2, **held_out(folder))
    chance, sold, weight = (
        outputs_of(run)[:, 1].astype(float),
        test["sold"] == "yes",
        {"sample_weight": test["w"]},
    )
    found = run.record.metrics
    assert found["score.auc"] == pytest.approx(metrics.roc_auc_score(sold, chance, **weight))
    assert found["score.logloss"] == pytest.approx(metrics.log_loss(sold, chance, **weight))
    assert found["score.error"] == pytest.approx(1 - metrics.accuracy_score(sold, chance > 0.5, **weight))

    run = train_run(engine, folder, folder / "store", rounds=2, **held_out(folder))
    expected = metrics.root_mean_squared_error(test["amount"], outputs_of(run)[:, 0], **weight)
    assert run.record.metrics["score.rmse"] == pytest.approx(expected)


def test_a_copy_of_the_training_file_is_not_held_out(engine, folder):
    pd.read_csv(folder / "train.csv")[::-1].to_csv(folder / "copy.csv", index=False)
    run = train_run(engine, folder, folder / "store", rounds=1, valid=0.25, score=str(folder / "copy.csv"))
    assert set(run.record.metrics) == {"valid.rmse", "valid.mae"}


def test_scored_levels_keep_their_training_codes_and_new_ones_are_missing(engine, folder):
    rows = sample(4).assign(**{"size": 0.0, "count": 1, "wet": True})
    rows["soil type"] = ["peat", "clay", "tar", None]
    rows.to_csv(folder / "all.csv", index=False)
    rows[:1].to_csv(folder / "one.csv", index=False)
    every, one = (
        train_run(engine, folder, folder / "store", rounds=8, score=str(folder / name))
        for name in ("all.csv", "one.csv")
    )
    peat, clay, tar, missing = outputs_of(every)[:, 0]
    assert outputs_of(one)[0, 0] == peat < clay
    assert tar == missing
    assert every.record.scorer.mismatches == 0
    assert "never saw" in every.record.notes[0]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("xgboost", {"objective": "multi:softmax"}),
        ("xgboost", {"rate_drop": 0.5, "booster": "dart"}),
        ("xgboost", {"missing": 7, "num_parallel_tree": 2, "eval_metric": ["merror", "mlogloss"]}),
        ("lightgbm", {"objective": "multiclassova", "categorical_feature": ["soil type"]}),
        ("lightgbm", {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1, "metric": "multi_error"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_other_kinds_of_model_store_probabilities_that_the_scorer_confirms(folder, name, params):
    run = train_run(
        name, folder, folder / "store", target="grade", task="classification", rounds=3, params=params
    )
    assert list(run.predictions().numbers) == ["p_2", "p_7", "p_10"]
    assert run.record.scorer.mismatches == 0


def test_the_engines_own_spellings_set_the_kits_keys(engine, folder):
    params = {"random_state": 4, "n_jobs": 1, "n_estimators": 2}
    run = train_run(engine, folder, folder / "store", threads=None, params=params)
    assert (run.record.training.seed, run.record.training.threads, run.forest().spec.rounds_used) == (4, 1, 2)
    assert run.record.parameters["params"] == params


def test_a_rare_count_target_passes_the_trial(engine, folder):
    sample(2500).assign(amount=[0] * 2400 + [3] * 100).to_csv(folder / "train.csv", index=False)
    objective = {"xgboost": "count:poisson", "lightgbm": "poisson"}[engine]
    run = train_run(
        engine, folder, folder / "store", task="regression", rounds=2, params={"objective": objective}
    )
    assert (outputs_of(run) > 0).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"params": {"max_dept": 3}}, "would ignore params.max_dept: did you mean 'max_depth'"),
        ({"params": {"max_dept": 3, "verbosity": 0}}, "would ignore params.max_dept"),
        ({"params": {"max_depth": "deep"}}, "max_depth"),
        ({"params": {"subsample": "0,5"}}, "0,5"),
        ({"params": {"seed": 1}, "seed": 2}, "params.seed is 1, but seed is 2"),
        ({"params": {"n_jobs": 2}}, "params.n_jobs is 2, but threads is 1"),
        ({"params": {"n_estimators": 2}, "rounds": 3}, "but rounds is 3"),
        ({"params": {"device": "cuda"}, "device": "cpu"}, "but device is 'cpu'"),
        ({"params": {"early_stopping_rounds": 2}}, "needs a validation set"),
        ({"params": {"eta": 0.1, "learning_rate": 0.2}}, "two values"),
        ({"params": {"num_class": 4}, "target": "grade", "task": "classification"}, "3 labels"),
        ({"params": {"objective": "reg:gamma"}, "target": "sold"}, "does not suit classification"),
    ],
)
def test_what_the_engine_would_ignore_is_refused_before_training(engine, folder, capfd, values, message):
    with pytest.raises(KitError, match=message):
        load_engine(engine).check(job_of(folder, **values))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("xgboost", {"tree_method": "gpu_hist"}, "write device: cuda"),
        ("xgboost", {"gpu_id": 0}, "write device: cuda"),
        ("xgboost", {"booster": "gblinear"}, "no trees"),
        ("xgboost", {"eval_metric": "rsme"}, "rsme"),
        ("lightgbm", {"metric": ["l1", "rsme"]}, "rsme"),
        ("lightgbm", {"linear_tree": True}, "linear trees"),
        ("lightgbm", {"weight_column": "w"}, "set weight instead"),
    ],
)
def test_refusals_of_one_engine(folder, name, params, message):
    with pytest.raises(KitError, match=message):
        load_engine(name).check(job_of(folder, params=params))


@pytest.mark.parametrize(
    ("file", "values"),
    [
        ("covtype_100k.csv.gz", {"target": "Cover_Type", "task": "classification"}),
        ("adult.gz", {"target": "C15"}),
        ("allyears2k_headers.zip", {"target": "IsDepDelayed"}),
    ],
)
def test_real_data(engine, shared, tmp_path, file, values):
    roles = {"data": str(shared / "data" / file), "id": None, "weight": None, "exclude": None}
    run = train_run(engine, tmp_path, tmp_path, rounds=2, valid=0.2, **roles, **values)
    assert run.record.scorer.mismatches == 0
    assert run.record.metrics["valid.error"] < 0.45
