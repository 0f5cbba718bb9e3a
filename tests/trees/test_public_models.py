"""Models that other projects published, against the predictions published with them."""

import lightgbm
import numpy as np
import pyarrow.csv
import pytest
from sklearn.datasets import load_svmlight_file

from kit.errors import KitError
from kit.trees.read import read_model
from kit.trees.scoring.score import margins, predict
from tests.trees.model_files import bare_table, numbers


@pytest.fixture
def public(shared):
    return shared / "public-models"


def assert_close(ours, expected, tolerance):
    expected = expected.reshape(len(ours), -1)
    np.testing.assert_allclose(ours[:, -expected.shape[1] :], expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "name", ["binary-logistic", "binary-logitraw", "categorical", "neg-inf-split", "small-model"]
)
def test_xgboost(public, name):
    folder = public / "xgboost" / "xgb2code" / name
    forest = read_model(folder / "model.json")
    rows = np.genfromtxt(folder / "xtest.csv", delimiter=",")[:, : len(forest.spec.features)]
    assert_close(numbers(predict(forest, bare_table(rows))), np.loadtxt(folder / "preds.csv"), 1e-6)


@pytest.mark.parametrize(
    ("model", "data", "predictions", "raw"),
    [
        (
            "leaves/genlin_fmtp_poisson_Frequency.model",
            "genlin_fmtp_poisson_Frequency_features.tsv",
            "genlin_fmtp_poisson_Frequency_true_predictions.txt",
            False,
        ),
        (
            "leaves/lg_dart_breast_cancer.model",
            "breast_cancer_test.tsv",
            "lg_dart_breast_cancer_true_predictions.txt",
            False,
        ),
        ("leaves/lg_kddcup99.model", "kddcup99_test.tsv", "lg_kddcup99_true_predictions.txt", True),
        ("leaves/lg_rf_iris.model", "iris_test.libsvm", "lg_rf_iris_true_predictions.txt", True),
        ("leaves/lgmulticlass.model", "multiclass_test.tsv", "lgmulticlass_true_predictions.txt", False),
        ("leaves/lgmulticlass.model", "multiclass_test.tsv", "lgmulticlass_true_raw_predictions.txt", True),
        ("treelite/toy_categorical_model.txt", "toy_categorical.test", "toy_categorical.test.pred", False),
    ],
)
def test_lightgbm(public, model, data, predictions, raw):
    path = public / "lightgbm" / model
    forest, source = read_model(path), path.with_name(data)
    if source.suffix == ".tsv":
        rows = np.loadtxt(source)[:, -len(forest.spec.features) :]
    else:
        rows = load_svmlight_file(source, zero_based=True)[0].toarray()
    ours = margins(forest, bare_table(rows)) if raw else numbers(predict(forest, bare_table(rows)))
    assert_close(ours, np.loadtxt(path.with_name(predictions)), 1e-14)


@pytest.mark.parametrize(
    "name",
    [
        *(
            f"lleaves/{name}/model.txt"
            for name in ("mixed_categorical", "multiclass", "pure_categorical", "single_tree")
        ),
        "leaves/lg_rf_iris.model",  # its published predictions omit the sigmoid that LightGBM applies
    ],
)
def test_lightgbm_against_the_engine(public, name):
    path = public / "lightgbm" / name
    forest = read_model(path)
    rows = np.random.default_rng(0).normal(size=(300, len(forest.spec.features))) * 4
    expected = lightgbm.Booster(model_file=path).predict(rows, num_threads=1)
    assert_close(numbers(predict(forest, bare_table(rows))), expected, 1e-14)


@pytest.mark.parametrize(
    ("name", "trees"),
    [
        ("h2o-3/gbm/calibrated", 10),
        ("h2o-3/gbm/gbm_variable_importance.zip", 50),
        ("h2o-3/mojo.zip", 20),
        ("sparkling-water/binom_model_prostate.mojo", 2),
        ("sparkling-water/gbm_cv.mojo", 2),
        ("sparkling-water/multi_model_iris.mojo", 6),
        ("sparkling-water/regre_model_prostate.mojo", 2),
    ],
)
def test_mojos_load(public, name, trees):
    forest = read_model(public / "h2o" / name)
    assert len(forest.trees) == trees
    assert "unknown settings" not in forest.spec.extras


def test_a_mojo_gives_the_label_threshold_that_it_chose_in_training(public):
    """H2O picks it among its own training predictions, which stands in for published ones that are stale."""
    folder = public / "h2o" / "sparkling-water"
    forest = read_model(folder / "binom_model_prostate.mojo")
    shares = predict(forest, pyarrow.csv.read_csv(folder / "prostate.csv")).numbers["p_1"]
    assert np.abs(shares - forest.spec.extras["label threshold"]).min() < 1e-7
    assert forest.spec.about["importances"]["GLEASON"] > 0


@pytest.mark.parametrize(
    ("pattern", "count", "message"),
    [
        ("h2o/h2o-3/ensemble/*", 1, "stacked ensemble"),
        ("h2o/h2o-3/xgboost/*", 4, "H2O XGBoost model"),
        ("xgboost/leaves-old-binary/*.model", 4, "old binary format"),
    ],
)
def test_the_rest_are_refused_by_name(public, pattern, count, message):
    paths = list(public.glob(pattern))
    assert len(paths) == count
    for path in paths:
        with pytest.raises(KitError, match=f"{path.name}: .*{message}"):
            read_model(path)
