import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost

from kit.errors import KitError
from kit.trees.parsing import to_float32
from kit.trees.scoring.score import margins, predict
from kit.trees.spec import Feature
from kit.trees.xgboost.reader import parse
from tests.samples import needs_level_names
from tests.trees.model_files import (
    RELEASES,
    array,
    bare_table,
    differences,
    edited_json,
    numbers,
    replaced,
    saved,
)

MODELS = [
    (release, name.removesuffix(".json"))
    for release in RELEASES
    for name in saved(f"xgboost-{release}")
    if name.endswith(".json")
]
GARBLED = [(release, "accents") for release in ("3.1", "3.2", "3.3")]
INTACT = [model for model in MODELS if model not in GARBLED]
INSTALLED = xgboost.__version__.rpartition(".")[0]
STEP = np.finfo(np.float32).eps


def model(release, case):
    return saved(f"xgboost-{release}")[f"{case}.json"]


def first_tree(learner):
    return learner["gradient_booster"]["model"]["trees"][0]


@pytest.mark.parametrize(("release", "case"), INTACT)
def test_a_file_scores_as_the_release_that_wrote_it(release, case):
    files = saved(f"xgboost-{release}")
    forest, table = parse(model(release, case)), bare_table(array(files["rows.npy"]))
    rounds = 6 if (release, case) == ("1.3", "parallel") else 3  # that file does not show its rounds
    assert forest.spec.rounds_used == rounds == forest.trees.round[-1] + 1
    expected = array(files[f"{case}.margins.npy"]).reshape(len(table), -1)
    # DART adds its weighted trees in an order of its own.
    np.testing.assert_allclose(margins(forest, table), expected, rtol=0, atol=8 * STEP * (case == "dart"))
    expected = array(files[f"{case}.predictions.npy"]).reshape(len(table), -1)
    ours = numbers(predict(forest, table))[:, -expected.shape[1] :]
    np.testing.assert_allclose(ours, expected, rtol=2 * STEP, atol=8 * STEP * (case == "dart"))


@pytest.mark.parametrize(("release", "case"), [model for model in MODELS if model[0] > "1.5"])
def test_both_encodings_give_one_model(release, case):
    assert not differences(parse(model(release, case)), parse(saved(f"xgboost-{release}")[f"{case}.ubj"]))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("release", "case"),
    # A later release sorts quantiles, forgets early parallel trees, and cannot load early vector leaves.
    [
        (r, case)
        for r, case in INTACT
        if r <= INSTALLED and case not in ("quantiles", "vector") and (r > "1.5" or "parallel" not in case)
    ],
)
def test_saving_again_with_a_later_release_changes_nothing(release, case):
    booster = xgboost.Booster(model_file=bytearray(model(release, case)))
    assert not differences(parse(model(release, case)), parse(bytes(booster.save_raw("ubj"))))


def test_the_saved_models_hold_what_they_are_meant_to():
    for release in RELEASES:
        assert (parse(model(release, "dart")).trees.weight != 1).any()
        trees = json.loads(model(release, "pruned"))["learner"]["gradient_booster"]["model"]["trees"]
        assert len(parse(model(release, "pruned")).nodes) < sum(len(tree["parents"]) for tree in trees)
    for release, case in MODELS:
        forest = parse(model(release, case))
        assert forest.nodes.categorical.any() == (case in ("categories", "names", "accents"))
        assert forest.width == (2 if case == "vector" else 1)


@pytest.mark.parametrize("release", ["3.4", "3.5"])
def test_levels_have_their_names(release):
    features = parse(model(release, "accents")).spec.features
    assert features == (Feature("x"), Feature("y"), Feature("kind", True, ("é", "a", "日本", "b")))


@pytest.mark.parametrize(("release", "case"), GARBLED)
def test_garbled_names_are_compared_but_not_trusted(release, case):
    forest = parse(model(release, case))
    assert forest.spec.features[2] == Feature("kind", True)
    assert list(forest.spec.extras["garbled levels"]) == ["2"]
    with pytest.raises(KitError, match="garbled"):
        predict(forest, pa.table({"x": [1.0], "y": [1.0], "kind": [1]}))


INTEGER_LEVELS = [np.array([200, 1], "u1"), np.array([-5, 2**62 + 1])]
if INSTALLED >= "3.5":  # XGBoost 3.2 cannot train on these
    INTEGER_LEVELS += [np.array([2**31 + 5, 3], "u4"), np.array([2**63 - 1, 3], "u8")]


@needs_level_names
@pytest.mark.parametrize("levels", INTEGER_LEVELS)
@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_integer_levels_are_decimal_text(levels, encoding):
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes([0, 1] * 5, levels)})
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(frame, [0, 1] * 5, enable_categorical=True), 1)
    assert parse(bytes(booster.save_raw(encoding))).spec.features[0].levels == tuple(map(str, levels))


OBJECTIVES = {
    **{
        f"reg:{name}": {} for name in ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror")
    },
    **{f"reg:{name}": {} for name in ("logistic", "gamma", "tweedie")},
    **{f"binary:{name}": {} for name in ("logistic", "logitraw", "hinge")},
    **{
        name: {}
        for name in (
            "count:poisson",
            "survival:cox",
            "survival:aft",
            "rank:pairwise",
            "rank:ndcg",
            "rank:map",
        )
    },
    **{f"multi:{name}": {"num_class": 3} for name in ("softprob", "softmax")},
    "reg:quantileerror": {"quantile_alpha": [0.49, 0.5, 0.51]},
}
if INSTALLED >= "3.5":
    OBJECTIVES |= {
        "reg:expectileerror": {"expectile_alpha": [0.2, 0.5, 0.8]},
        "reg:normal": {},
        "reg:squaredlog1perror": {},
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_predicts_as_the_engine(objective):
    rows = np.random.default_rng(0).random((150, 3))
    label = rows[:, 0] * 0.9 + 0.05
    if objective.startswith(("binary", "rank", "multi")):
        label = np.floor(label * (3 if objective.startswith("multi") else 2))
    data = xgboost.DMatrix(rows, label, label_lower_bound=label, label_upper_bound=label)
    booster = xgboost.train({"objective": objective, "nthread": 1} | OBJECTIVES[objective], data, 4)
    ours, expected = predict(parse(bytes(booster.save_raw())), bare_table(rows)), booster.predict(data)
    if objective in ("multi:softmax", "binary:hinge"):
        assert ours.texts["predict"].to_pylist() == [str(int(value)) for value in expected]
    else:
        expected = expected.reshape(len(rows), -1)
        assert numbers(ours).dtype == np.float32
        np.testing.assert_allclose(numbers(ours)[:, -expected.shape[1] :], expected, rtol=4 * STEP, atol=STEP)
    assert (ours.label is not None) == (objective.startswith(("multi", "binary:logis", "binary:hinge")))


def test_a_model_without_trees():
    booster = xgboost.train({"base_score": 2}, xgboost.DMatrix(np.eye(2), [1, 2]), 0)
    for encoding in ("json", "ubj"):
        forest = parse(bytes(booster.save_raw(encoding)))
        assert (len(forest.trees), forest.spec.rounds_used, forest.spec.intercept) == (0, 0, (2.0,))


def test_what_belongs_to_no_tree_is_noticed():
    content = model("1.7", "binary")

    def changed(change):
        return differences(parse(content), parse(edited_json(content, change)))

    def attributes(**values):
        return changed(lambda learner: learner["attributes"].update(values))

    assert attributes(best_iteration="1") == {"rounds_used"}
    assert attributes(best_iteration="9", note="anything") == set()
    assert attributes(scikit_learn='{"classes_": [0, 1], "missing": NaN}') == set()
    assert attributes(scikit_learn='{"classes_": ["no", "yes"], "missing": -1}') == {
        "classes",
        "missing_value",
    }
    assert changed(lambda learner: learner["objective"].update(name="reg:logistic")) == {"link"}
    assert changed(lambda learner: learner["learner_model_param"].update(base_score="[3E-1]")) == set()


def test_intercepts_that_convert_to_one_margin_stay_apart():
    a, b = (replaced(model("3.0", "binary"), b'"3E-1"', score) for score in (b'"1E-7"', b'"2E-7"'))
    assert differences(parse(a), parse(b)) == {"stored_intercept"}


def test_json_floats_are_rounded_once():
    assert float(np.float32(7.038531e-26)) == 7.038531308148791e-26
    for sign in (1, -1):
        content = edited_json(
            model("3.5", "binary"),
            lambda learner, s=sign: first_tree(learner)["split_conditions"].__setitem__(0, s * 7.038531e-26),
        )
        assert parse(content).nodes.threshold[0] == sign * 7.038530691851209e-26
    values = np.random.default_rng(0).integers(0, 0x7F800000, 20_000, np.uint32).view(np.float32)
    assert (to_float32(np.array([float(str(value)) for value in values])) == values).all()


def test_bare_infinity_and_odd_names_in_json():
    rows = np.array([[np.nan, 0], [1, 0]] * 10)
    names = ["C:\\users\\\\u NaN", "-Infinity"]
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(rows, [0, 1] * 10, feature_names=names), 1)
    text = bytes(booster.save_raw("json"))
    assert not differences(parse(text), parse(bytes(booster.save_raw("ubj"))))
    content = edited_json(
        model("3.5", "binary"),
        lambda learner: first_tree(learner)["split_conditions"].__setitem__(0, -np.inf),
    )
    assert parse(content).nodes.threshold[0] == -np.inf


def chain(depth):
    """Each split has a leaf on its left."""

    def change(learner):
        size = 2 * depth + 1
        left = [node + 1 if node % 2 == 0 and node < size - 1 else -1 for node in range(size)]
        tree = first_tree(learner)
        tree.update(
            {
                name: [0] * size
                for name in ("default_left", "split_indices", "split_type", "loss_changes", "sum_hessian")
            }
        )
        tree.update(
            left_children=left,
            right_children=[child + (child > 0) for child in left],
            split_conditions=list(range(size)),
        )
        tree["tree_param"]["num_nodes"] = str(size)

    return edited_json(model("3.5", "binary"), change)


def test_a_tree_hundreds_of_levels_deep():
    forest = parse(chain(900))
    assert forest.nodes.leaf[forest.find(0, "R" * 899 + "L"), 0] == 1799


@pytest.mark.parametrize(
    ("field", "node", "value", "message"),
    [
        ("left_children", 2, 0, "at its root"),
        ("right_children", 2, 2, "cycle"),
        ("left_children", 2, 1, "two parents"),
        ("left_children", 0, 7, "outside its tree"),
        ("left_children", 0, -2, "outside its tree"),
        ("split_indices", 0, 3, "feature"),
        ("split_type", 0, 2, "kinds of split"),
        ("split_type", 0, 1, "categories are damaged"),
    ],
)
def test_broken_trees_are_refused(field, node, value, message):
    with pytest.raises(KitError, match=message):
        parse(edited_json(chain(3), lambda learner: first_tree(learner)[field].__setitem__(node, value)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda learner: learner["objective"].update(name="reg:novel"), "objective 'reg:novel'"),
        (lambda learner: learner["learner_model_param"].update(scale="2"), "field 'scale'"),
        (lambda learner: learner["gradient_booster"]["model"].update(bias=[1]), "field 'bias'"),
        (lambda learner: learner["gradient_booster"].update(name="forest"), "booster 'forest'"),
        (lambda learner: first_tree(learner).update(slopes=[1]), "field 'slopes'"),
        (lambda learner: first_tree(learner).update(id=1), "out of order"),
        (lambda learner: learner["gradient_booster"].update(weight_drop=[1.0]), "differ in length"),
        (lambda learner: learner["gradient_booster"].update(name="dart"), "DART weights"),
        (lambda learner: learner["learner_model_param"].update(num_feature=str(10**12)), "limit"),
        (lambda learner: learner["learner_model_param"].update(num_class=str(10**12)), "limit"),
    ],
)
def test_nothing_is_ignored_in_silence(change, message):
    with pytest.raises(KitError, match=message):
        parse(edited_json(model("3.5", "binary"), change))


@pytest.mark.parametrize("field", [b"trees[#L", b"left_children[$l#L", b"tree_info[#L", b"num_nodesSL"])
@pytest.mark.parametrize("length", [-1, 2**31, 2**62, 2**63 - 1])
def test_absurd_lengths_are_refused(field, length):
    content = saved("xgboost-3.5")["binary.ubj"]
    at = content.rindex(field) + len(field)
    with pytest.raises(KitError, match="length does not fit"):
        parse(content[:at] + length.to_bytes(8, signed=True) + content[at + 8 :])


def test_hundreds_of_trees_of_many_sizes():
    random = np.random.default_rng(0)
    data = xgboost.DMatrix(random.random((300, 2)), random.random(300))
    booster = xgboost.train({"nthread": 1, "max_depth": 9, "gamma": 0.02, "subsample": 0.5}, data, 300)
    forest = parse(bytes(booster.save_raw("ubj")))
    assert len(set(forest.trees.size)) > 20
    assert not differences(forest, parse(bytes(booster.save_raw("json"))))
