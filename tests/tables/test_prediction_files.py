import csv
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from kit.errors import KitError
from kit.tables.prediction_files import read_predictions
from kit.tables.predictions import Predictions
from kit.tables.read import read_table
from kit.tables.stored import write_stored


@pytest.fixture
def read(tmp_path):
    def read(text, key=None):
        (tmp_path / "p.csv").write_text(text)
        return read_predictions(tmp_path / "p.csv", key)

    return read


def test_h2o_text_is_exact(shared):
    path = shared / "pairs/h2o.one-node-a.csv"
    header, *rows = csv.reader(path.read_text().splitlines())
    predictions = read_predictions(path)
    assert (predictions.label, predictions.named, predictions.from_text) == ("predict", True, True)
    assert list(predictions.numbers) == header
    assert np.column_stack(list(predictions.numbers.values())).tolist() == [list(map(float, r)) for r in rows]


def test_arrays_keep_their_precision(tmp_path):
    values = np.float32([[0.1, 0.9], [0.3, 0.7]])
    np.save(tmp_path / "p.npy", values)
    for source in (values, list(values), tmp_path / "p.npy", pd.DataFrame(values)):
        predictions = read_predictions(source)
        assert (predictions.rows, predictions.named, predictions.from_text) == (2, False, False)
        assert predictions.numbers["1"].tobytes() == values[:, 1].tobytes()


def test_a_blank_row_is_a_missing_prediction(read):
    predictions = read("0.5\n\n0.25\n")
    assert not predictions.named
    np.testing.assert_array_equal(predictions.numbers["0"], [0.5, np.nan, 0.25])
    np.testing.assert_array_equal(read("a,b\n1,2\n,\n3,4\n").numbers["b"], [2, np.nan, 4])
    assert read("id,p\n1,2\n,\n3,4\n,\n", "id").rows == 2
    with pytest.raises(KitError, match="line 3 is blank"):
        read("a,b\n1,2\n,\n")


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"Prediction": [1, 0], "p": [0.9, 0.2]}, "Prediction"),
        ({"class": [1.0, 0.0], "p": [0.9, 0.2]}, "class"),
        ({"LABEL": [True, False], "note": ["a", "b"]}, "LABEL"),
        ({"species": ["a", "b"], "p": [0.9, 0.2]}, "species"),
        ({"label": ["a", "a"], "predict": ["a", "b"]}, "predict"),
        ({"predict": [1.5, 0.0], "p": [0.9, 0.2]}, None),
        ({"predict": [210, 220]}, None),
        ({"predict": [210, 220], "id": [0, 1]}, None),
        ({"a": ["a", "b"], "b": ["a", "b"]}, None),
    ],
)
def test_label(columns, label):
    predictions = read_predictions(pa.table(columns))
    assert predictions.label == label
    assert {*predictions.numbers, *predictions.texts} == set(columns)


def test_text_stays_as_written(read):
    predictions = read("ID,code,predict\n007,01,None\n7,02,NA\n7.0,03,Mild\n", "id")
    assert (predictions.key_name, predictions.keys.to_pylist()) == ("ID", ["007", "7", "7.0"])
    assert predictions.texts["code"].to_pylist() == ["01", "02", "03"]
    assert predictions.texts["predict"].to_pylist() == ["None", "NA", "Mild"]


def test_an_index_stays_unless_it_counts_the_rows(read):
    assert list(read(",p\n0,0.5\n1,0.25\n").numbers) == ["p"]
    assert read(",p\n1,0.5\n0,0.25\n").numbers["Unnamed: 0"].tolist() == [1, 0]
    series = pd.Series([0.5, 0.25], pd.Index([8, 3], name="id"), name="p")
    assert read_predictions(series, "id").keys.to_pylist() == [8, 3]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (pa.array([2**53 + 1, None]), ["9007199254740993", None]),
        (pa.array([Decimal("0.10000000000000000001")]), ["0.10000000000000000001"]),
        (pa.array([1], pa.timestamp("ns")), ["1970-01-01 00:00:00.000000001"]),
        (pa.array([1], pa.duration("ms")), ["1 ms"]),
        (pd.Series(["b", "a"], dtype="category"), ["b", "a"]),
        ([True, False], ["True", "False"]),
    ],
)
def test_other_types_stay_exact(values, texts):
    assert read_predictions(values).texts["0"].to_pylist() == texts


def test_what_would_be_rounded_is_refused():
    with pytest.raises(KitError, match="give each value its own column"):
        read_predictions(pa.array([[0.1, 0.9]]))
    if np.finfo(np.longdouble).eps < np.finfo(np.float64).eps:
        with pytest.raises(KitError, match="more precise than float64"):
            read_predictions(np.array([1 + np.finfo(np.longdouble).eps]))


def test_a_stored_file_keeps_its_roles(tmp_path):
    texts = {"guess": pa.array(["x", "y"]), "plot": pa.array(["p", "q"])}
    stored = Predictions(2, {"p_x": np.float32([1, 0])}, texts, "guess", pa.array([4, 2]), "id")
    path = tmp_path / "predictions.parquet"
    path.write_bytes(write_stored(stored))
    predictions = read_predictions(path)
    assert (predictions.label, predictions.keys.to_pylist()) == ("guess", [4, 2])
    assert read_predictions(path, "Plot").keys.to_pylist() == ["p", "q"]
    with pytest.raises(KitError, match=r"predictions\.parquet: there is no column 'row'"):
        read_predictions(path, "row")


def test_evenly_spaced_ids_come_back_from_a_parquet_index(tmp_path):
    path = tmp_path / "p.parquet"
    pd.DataFrame({"p": [0.5, 0.25]}, pd.RangeIndex(9, 5, -2, name="id")).to_parquet(path)
    assert read_predictions(path).numbers["id"].tolist() == [9, 7]
    assert read_predictions(path, "id").keys.to_pylist() == [9, 7]
    assert read_table(path, identifiers=["id"])["id"].to_pylist() == [9, 7]
    assert read_table(path).column_names == ["p"]


@pytest.mark.parametrize("earlier", ["id,p\nu1,0.5\n", "user,share\nu1,0.5\nu2,0.1\n", "id\nu1\n"])
def test_the_narrower_rows_at_the_start_of_a_file_that_grew_are_no_titles(read, earlier):
    later = "id,p,q\n" + "".join(f"u{row},0.{row},0.5\n" for row in range(3, 9))
    with pytest.raises(KitError, match="lines 1 and 2 do not fit"):
        read(earlier + later)
    assert read("Predictions, nightly\nSecond try\n" + later).rows == 6


def test_a_title_above_nothing_but_words_needs_a_header_that_is_certain(read):
    with pytest.raises(KitError, match="a title or a row"):
        read("u1,\nu2,cat\nu3,dog\nu4,eel\n")
    assert read("Pets,\nid,predict\nu3,dog\nu4,eel\n").rows == 2
    assert read("Pets,\nid,animal\nu3,dog\nu4,eel\n", key="id").rows == 2
