"""A model or a run against a prediction file: which rows and columns meet."""

import numpy as np
import pandas as pd
import pytest
import xgboost

import kit
from tests import samples

X = samples.rows()[0][["height", "slope", "rain"]][:60]
Y = samples.rows()[1][:60]
IDS = np.arange(100, 160)


@pytest.fixture(scope="module")
def model():
    return xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(X, Y)


@pytest.fixture(scope="module")
def sides(model, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return {
        "model": model,
        "run": kit.record(model, score=X, store=store),
        "run with ids": kit.record(model, score=X.assign(id=IDS), ids="id", store=store),
    }


@pytest.mark.parametrize("side", ["model", "run", "run with ids"])
@pytest.mark.parametrize("key", ["id", "plot"])
@pytest.mark.parametrize(("rows", "ids"), [(X, IDS[::-1]), (2 * X, IDS + 1000)], ids=["scored", "new"])
def test_the_key_in_the_data_says_which_row_is_which(model, sides, side, key, rows, ids):
    right = pd.DataFrame({key: ids, "predict": model.predict(rows)})
    options = {"data": rows.assign(**{key: ids}), "key": key}
    assert kit.compare(sides[side], right[::-1], **options).verdict == "identical"
    assert kit.compare(right.assign(**{key: ids[::-1]}), sides[side], **options).verdict == "different"


def test_a_run_keeps_its_ids_where_the_data_has_none(model, sides):
    file = pd.DataFrame({"id": IDS, "predict": model.predict(X)})[::-1]
    assert kit.compare(sides["run with ids"], file, data=X, key="id").verdict == "identical"
    with pytest.raises(kit.KitError, match="no column 'id'"):
        kit.compare(sides["run"], file, data=X, key="id")


def test_a_file_that_knows_its_ids_is_matched_by_them(model, sides):
    file = f"{sides['run with ids'].path}/predictions.parquet"
    assert kit.compare(model, file, data=X.assign(id=IDS)[::-1]).verdict == "identical"
    assert kit.compare(model, file, data=X.assign(id=IDS[::-1])).verdict == "different"
    assert "matched by position" in kit.compare(model, file, data=X).to_dict()["unchecked"][0]


@pytest.mark.parametrize("name", ["p_0", "p0"])
def test_one_probability_is_of_the_class_that_it_names(name):
    model = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, Y > 0)
    first, second = (pd.DataFrame({name: column}) for column in model.predict_proba(X).T)
    assert kit.compare(model, first, data=X).verdict == "identical"
    assert kit.compare(model, second, data=X).verdict == "different"


@samples.needs_level_names
def test_levels_that_a_model_never_saw_are_noted():
    model, x = samples.booster(), samples.rows()[0]

    def noted(wood):
        notes = kit.compare(model, model, data=x.assign(wood=wood)).to_dict()["notes"]
        return any("levels of wood" in note for note in notes)

    assert noted(x.wood.astype(str).replace("ash", "Ash"))
    assert not noted(x.wood.cat.add_categories("in no row"))


def test_rounds_that_a_bare_model_is_taken_to_skip_are_noted(model):
    stopped = model.get_booster().copy()
    stopped.set_attr(best_iteration="1")
    (note,) = kit.compare(model, stopped).to_dict()["notes"]
    assert note.startswith("B was taken to predict with its first 2 rounds")


def test_a_note_of_one_run_says_which(model):
    loaded = xgboost.Booster(model_file=model.get_booster().save_raw())
    trained, read = (kit.record(each, score=X) for each in (model, loaded))
    (note,) = read.record.notes
    assert f"B: {note}" in kit.compare(trained, read).to_dict()["notes"]
    assert note in kit.compare(kit.record(loaded, score=X), read).to_dict()["notes"]


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
@pytest.mark.parametrize(
    "index", [range(800, 860), range(59, -1, -1), IDS**2], ids=["later", "back", "uneven"]
)
def test_a_saved_index_counts_wherever_the_other_side_can_have_one(model, sides, tmp_path, save, index):
    frame = pd.DataFrame({"predict": model.predict(X)})
    save(frame.set_axis(index), file := tmp_path / "file")
    for other, verdict in ((index, "identical"), (range(60), "different"), (range(900, 960), "different")):
        frame.set_axis(other).to_parquet(tmp_path / "other")
        assert kit.compare(file, tmp_path / "other").verdict == verdict
    for without in (sides["run"], model.predict(X)):
        found = kit.compare(without, file)
        assert found.verdict == "identical" and found.unchecked[0].startswith("the index")
    assert kit.compare(file, model.predict(X)[::-1]).verdict == "different"


@pytest.mark.parametrize("name", ["p0", "P0", "prob_0", "Probability0", "P(0)", "prob_class_0"])
def test_a_lone_probability_is_of_the_class_that_it_names(name):
    classifier = xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(X, Y > 0)
    run = kit.record(classifier, score=X)
    verdicts = [
        kit.compare(run, pd.DataFrame({name: each})).verdict for each in classifier.predict_proba(X).T
    ]
    assert verdicts == ["identical", "different"]


@samples.needs_level_names
@pytest.mark.parametrize("missing", [0, 2])
def test_a_missing_value_meets_the_codes_of_the_scored_frame(missing):
    x = samples.rows()[0][["wood"]]
    fitted = xgboost.XGBRegressor(n_estimators=3, missing=missing, enable_categorical=True, n_jobs=1)
    fitted.fit(x, x.wood.cat.codes)
    turned = x.assign(wood=x.wood.cat.reorder_categories(samples.LEVELS[::-1]))
    for given, scored, verdict in (
        (turned, turned, "identical"),
        (turned, x, "different"),
        (x.astype(str), x, "identical"),
    ):
        assert kit.compare(fitted, fitted.predict(scored), data=given).verdict == verdict


@pytest.mark.parametrize(
    ("name", "position"), [("bad_prob", 0), ("P(Bad)", 0), ("p_not bad", 1), ("proba", 1)]
)
@pytest.mark.parametrize("with_labels", [False, True])
def test_one_probability_with_or_without_the_labels_meets_a_run(name, position, with_labels):
    lightgbm = pytest.importorskip("lightgbm")
    classifier = lightgbm.LGBMClassifier(n_estimators=2, min_child_samples=5, n_jobs=1, verbose=-1)
    run = kit.record(classifier.fit(X, np.where(Y > 0, "bad", "not bad")), score=X)
    labels, shares = {"prediction": classifier.predict(X)} if with_labels else {}, classifier.predict_proba(X)
    assert kit.compare(run, pd.DataFrame(labels | {name: shares[:, position]})).verdict == "identical"
    assert kit.compare(run, pd.DataFrame(labels | {name: shares[:, 1 - position]})).verdict == "different"


def test_a_saved_index_meets_the_ids_or_the_row_numbers_of_the_other_side(model, sides, tmp_path):
    def saved(name, values, index):
        pd.DataFrame(values, index=index).to_csv(tmp_path / name)
        return tmp_path / name

    right, run = model.predict(X), sides["run with ids"]
    assert kit.compare(run, saved("a", right[::-1], IDS[::-1])).verdict == "identical"
    assert kit.compare(run, saved("b", right, IDS[::-1])).verdict == "different"
    assert (
        kit.compare(saved("c", right, range(60)), saved("d", right, range(59, -1, -1))).verdict == "different"
    )


def test_not_every_number_in_a_name_is_a_class():
    classifier = xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(X, Y > 0)
    run = kit.record(classifier, score=X)
    for file in ({"seed_0": classifier.predict_proba(X)[:, 1]}, {"class_v0": classifier.predict(X)}):
        assert kit.compare(run, pd.DataFrame(file)).verdict == "identical"
