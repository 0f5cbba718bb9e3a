from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from kit.errors import KitError
from kit.trees.scoring.habits import UNSEEN
from kit.trees.scoring.inputs import Encoder
from kit.trees.spec import Arithmetic, Feature, Spec

NAN = np.nan


def encode(spec, table):
    return Encoder(spec, table).matrix(slice(None)).T


def spec_of(*features, inputs="float64", engine="xgboost", **fields):
    return Spec(
        engine=engine,
        arithmetic=Arithmetic(inputs, inputs, inputs, False, True),
        positional=True,
        features=tuple(f if isinstance(f, Feature) else Feature(f) for f in features),
        intercept=(0.0,),
        link="identity",
        rounds_used=1,
        **fields,
    )


def one_row(*columns):
    return pa.Table.from_arrays([pa.array([index]) for index in range(len(columns))], names=list(columns))


@pytest.mark.parametrize(
    ("features", "columns", "expected"),
    [
        (["a", "b"], ["target", "b", "a"], [2, 1]),
        (["body_mass"], ["id", "body mass"], [1]),
        (["Age"], ["id", " AGE "], [1]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["a"], ["A", "a", "id", "id"], [1]),
        (["a", "b"], ["0", "1"], [0, 1]),
        (["1", "0"], ["0", "1"], [1, 0]),
        ([None, None], ["b", "a"], [0, 1]),
    ],
)
def test_columns_are_found(features, columns, expected):
    assert encode(spec_of(*features), one_row(*columns)).tolist() == [expected]


@pytest.mark.parametrize(
    ("features", "columns", "message"),
    [
        (["a", "b"], ["a", "c"], "lacks the model's feature 'b'"),
        (["a", "A"], ["a"], "lacks the model's feature 'A'"),
        (["age"], ["Age", "AGE"], "unclear which of the columns 'Age' and 'AGE'"),
        (["a"], ["a", "a"], "unclear"),
        ([None, None], ["a", "b", "target"], "model has 2 features and the data 3 columns"),
        (["a", "b"], ["0"], "The data has no feature names"),
    ],
)
def test_columns_are_never_guessed(features, columns, message):
    with pytest.raises(KitError, match=message):
        encode(spec_of(*features), one_row(*columns))


def coded(values, levels, *, name="x", engine="xgboost"):
    spec = spec_of(Feature("x", True, levels), engine=engine)
    return encode(spec, pa.table({name: values}))[:, 0]


@pytest.mark.parametrize(
    ("values", "levels", "expected"),
    [
        (["b", "new", None, "a", "B"], ("a", "b"), [1, UNSEEN, NAN, 0, UNSEEN]),
        (pa.array(["b", None, "a"]).dictionary_encode(), ("a", "b"), [1, NAN, 0]),
        (pa.chunked_array([pa.array([v]).dictionary_encode() for v in "ba"]), ("a", "b"), [1, 0]),
        (pa.array(["b", None], pa.large_string()), ("a", "b"), [1, NAN]),
        ([3, 7, None, 4], ("7", "3"), [1, 0, NAN, UNSEEN]),
        ([3.0, NAN, 3.5], ("7", "3"), [1, NAN, UNSEEN]),
        ([3], ("7.0", "3.0"), [1]),
        (pa.array([0.1], pa.float32()), ("7", "0.1"), [1]),
        ([2**53 + 1], (str(2**53), str(2**53 + 1)), [1]),
        ([True, False], ("FALSE", "TRUE"), [1, 0]),
        ([True, False], ("1", "0"), [0, 1]),
        ([None, None], ("a", "b"), [NAN, NAN]),
        ([NAN], ("a", "b"), [NAN]),
        (pa.chunked_array([], pa.string()), ("a", "b"), []),
        ([2.7, -0.5, -4, None], None, [2, UNSEEN, UNSEEN, NAN]),
        (pa.DictionaryArray.from_arrays([1, None, 0], ["z", "y"]), None, [1, NAN, 0]),
    ],
)
def test_levels_become_the_models_codes(values, levels, expected):
    np.testing.assert_array_equal(coded(values, levels, engine="h2o"), expected)


def test_a_name_that_xgboost_never_saw_is_missing_as_in_a_pandas_frame():
    np.testing.assert_array_equal(coded(["b", "new"], ("a", "b")), [1, NAN])


def test_an_array_holds_codes_even_where_the_levels_are_numbers():
    assert coded([1, 0], ("1", "0"), name="0").tolist() == [1, 0]
    assert coded([1, 0], ("a", "b"), name="0").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "levels", "message"),
    [
        (["a"], None, "holds no names for its levels"),
        ([1], ("1", "01"), "could be any of the model's levels '1' and '01'"),
        ([1], ("a", "b"), "Give the levels by name"),
        ([[1]], ("a", "b"), "one level per row"),
    ],
)
def test_levels_are_never_guessed(values, levels, message):
    with pytest.raises(KitError, match=message):
        coded(values, levels)


@pytest.mark.parametrize("values", [["1", "x"], pa.array(["1", "x"]).dictionary_encode()])
def test_text_is_no_number(values):
    with pytest.raises(KitError, match="'x' holds text"):
        encode(spec_of("x"), pa.table({"x": values}))


def test_numbers_of_every_type_take_the_models_precision():
    columns = {
        "flag": [True, None],
        "whole": [2**24 + 1, -999],
        "huge": [1e300, -999.00001],
        "money": [Decimal("0.10"), None],
        "packed": pa.array([5, 6]).dictionary_encode(),
    }
    matrix = encode(spec_of(*columns, inputs="float32", missing_value=-999.0), pa.table(columns))
    assert matrix.dtype == np.float32
    np.testing.assert_array_equal(matrix, np.float32([[1, 2**24, np.inf, 0.1, 5], [NAN, NAN, NAN, NAN, 6]]))
