"""The two routes to a model's trees. Only a release that exports MOJOs can show that they agree."""

from dataclasses import fields

import h2o
import msgspec
import numpy as np
import pytest
from h2o.estimators import H2OGradientBoostingEstimator as Boosted
from h2o.estimators import H2ORandomForestEstimator as Bagged

from kit.engines import h2o as engine
from kit.engines.h2o import models, tree_api
from kit.errors import KitError
from kit.trees.forest import Nodes, Trees
from kit.trees.scoring.selfcheck import check_scorer
from kit.trees.stored import read_forest, write_forest
from kit.trees.visible import as_visible
from tests.engines.h2o.tables import FEATURES, plots

CASES = {
    "numbers": (Boosted, "amount", {"x": ["depth", "slope"], "offset_column": "shift"}),
    "few levels": (Boosted, "tall", {"x": ["depth", "soil"]}),
    "many levels": (Boosted, "amount", {"x": ["town", "soil"], "max_depth": 12, "min_rows": 1}),
    "levels in bins": (Boosted, "amount", {"nbins_cats": 16}),
    "multiclass": (Boosted, "cover", {"weights_column": "weight"}),
    "balanced": (Boosted, "cover", {"balance_classes": True}),
    "calibrated": (Boosted, "tall", {"calibrate_model": True}),
    "encoded": (Boosted, "tall", {"x": ["depth", "soil"], "categorical_encoding": "one_hot_explicit"}),
    "single leaves": (Bagged, "amount", {"min_split_improvement": 0.99}),
    "forest": (Bagged, "tall", {}),
    "a class without rows": (Boosted, "cover", {}),
}


@pytest.fixture(scope="module")
def frame(folder):
    plots().to_csv(folder / "plots.csv", index=False)
    frame = h2o.import_file(str(folder / "plots.csv"))
    frame["cover"] = frame["cover"].asfactor()
    return frame


def trained(case, frame):
    kind, target, settings = CASES[case]
    settings = {"ntrees": 4, "max_depth": 8, "seed": 1} | settings
    features = settings.pop("x", FEATURES)
    model = kind(**settings, calibration_frame=frame if case == "calibrated" else None)
    rows = frame[frame["cover"] != "2", :] if case == "a class without rows" else frame
    model.train(features, target, rows)
    return model


def assert_equal(a, b):
    bare = [msgspec.json.encode(msgspec.structs.replace(each.spec, hidden=(), about={})) for each in (a, b)]
    assert bare[0] == bare[1]
    for part, kind in (("trees", Trees), ("nodes", Nodes)):
        for field in fields(kind):
            arrays = [getattr(getattr(each, part), field.name) for each in (a, b)]
            np.testing.assert_array_equal(*arrays, err_msg=field.name, strict=True)


@pytest.mark.parametrize("case", CASES)
def test_the_api_shows_the_visible_part_of_the_mojo(case, frame):
    model = trained(case, frame)
    shown = tree_api.read_forest(model)
    assert shown.spec.hidden
    assert_equal(as_visible(shown), shown)
    if case == "single leaves":
        assert (shown.trees.size == 1).all() and shown.nodes.leaf.all()
    full = engine.forest(model)
    if h2o.__version__ == "3.46.0.11":
        assert not full.spec.hidden
    assert_equal(as_visible(read_forest(write_forest(full))), shown)


@pytest.mark.parametrize(
    "case", ["numbers", "many levels", "multiclass", "single leaves", "a class without rows"]
)
def test_trees_from_the_api_predict_as_h2o_does(case, frame, folder):
    model = trained(case, frame)
    rows = frame[frame["cover"] != "2", :] if case == "a class without rows" else frame
    rows = rows[rows["weight"] > 0, :] if case == "multiclass" else rows
    checked = check_scorer(
        tree_api.read_forest(model), engine.as_table(rows), models.predict(model, rows, folder)
    )
    assert checked.rows > 100
    assert checked.mismatches == 0


def test_the_routes_agree_on_thousands_of_levels(shared, folder):
    flights = h2o.import_file(str(shared / "data/allyears2k_headers.zip"))
    model = Boosted(ntrees=8, max_depth=9, nbins_cats=300)
    model.train(["Year", "UniqueCarrier", "TailNum", "Origin", "Dest"], "IsDepDelayed", flights)
    assert_equal(as_visible(engine.forest(model)), tree_api.read_forest(model))


def test_half_a_forest_is_refused(frame):
    model = Bagged(ntrees=1, max_depth=2, binomial_double_trees=True)
    model.train(FEATURES, "tall", frame)
    with pytest.raises(KitError, match="half the trees"):
        tree_api.read_forest(model)
