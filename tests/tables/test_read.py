import gzip
import io
import pickle
import random
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from kit.errors import KitError
from kit.locations import write_bytes
from kit.tables import archives
from kit.tables.read import as_table, find_column, has_names, read_table

CSV = b"a,b\n1,0.5\n2,0.25\n"
TABLE = {"a": [1, 2], "b": [0.5, 0.25]}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def read(content):
    write_bytes("memory://tables/data", content)
    return read_table("memory://tables/data")


FORMS = {
    "gzip": gzip.compress(CSV, mtime=0),
    "zip": zipped({"in/data.csv": CSV, "__MACOSX/in/._data.csv": b"\0"}),
    "parquet": pd.DataFrame(TABLE, index=[5, 3]).to_parquet(index=True),
    "npy": npy(np.array([(1, 0.5), (2, 0.25)], [("a", "<i8"), ("b", ">f4")])),
}


@pytest.mark.parametrize("form", FORMS)
def test_content_decides_the_format(form):
    assert read(FORMS[form]).to_pydict() == TABLE


@pytest.mark.parametrize("order", "CF")
def test_npy_columns(order):
    table = read(npy(np.array([[1, 2, 3], [4, 5, 6]], np.float32, order=order)))
    assert table.to_pydict() == {"0": [1, 4], "1": [2, 5], "2": [3, 6]}
    assert table["0"].type == pa.float32()
    assert not has_names(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(TABLE), "a pickle"),
        (npy(np.array([{}], object)), "pickled objects"),
        (npy(np.zeros((2, 2, 2))), "reshape"),
        (npy(np.zeros(3)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }"), "holds 3 values"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), r"2 files \(a.csv and b.csv\)"),
        (zipped({"[Content_Types].xml": b""}), "Excel"),
        (b'{"a": [1, 2]}', "JSON"),
        (FORMS["gzip"][:-9], "cannot be unpacked"),
        (FORMS["parquet"][:-9], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, message):
    with pytest.raises(KitError, match=message):
        read(content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_expansion_is_limited(monkeypatch, pack):
    monkeypatch.setattr(archives, "MAX_BYTES", 100_000)
    assert len(read(pack(b"a\n" + b"1\n" * 49_999))) == 49_999
    with pytest.raises(KitError, match="limit of 100,000 bytes"):
        read(pack(b"a\n" + b"1\n" * 50_000))


@pytest.mark.parametrize("form", FORMS)
def test_damage_gives_a_table_or_a_message(form):
    chance, survived = random.Random(0), 0
    for _ in range(150):
        content = bytearray(FORMS[form])
        content[chance.randrange(len(content))] = chance.randrange(256)
        with suppress(KitError):
            read(bytes(content[: chance.choice([None, chance.randrange(len(content))])]))
            survived += 1
    assert survived < 100


def test_real_files_agree_with_pandas(shared):
    adult = read_table(shared / "data/adult.gz")
    expected = pd.read_csv(shared / "data/adult.gz", sep=" ", header=None, na_values="?")
    assert adult.column_names == [f"C{number}" for number in range(1, 16)]
    assert (
        adult.rename_columns(as_table(expected).column_names).to_pandas().equals(expected.rename(columns=str))
    )
    assert not has_names(adult.select(["C2"]))

    path = shared / "data/allyears2k_headers.zip"
    expected = pd.read_csv(path, encoding_errors="backslashreplace", low_memory=False)
    pd.testing.assert_frame_equal(read_table(path).to_pandas(), expected, check_dtype=False)


def test_reading_does_not_import_pandas(tmp_path):
    for form, content in (FORMS | {"text": b"a;b;c\n007;0,5; x\n7;NA;y\n"}).items():
        (tmp_path / form).write_bytes(content)
    script = """
import sys
from kit.runs.fingerprint import fingerprint
from kit.tables.prediction_files import read_predictions
from kit.tables.read import read_table
for path in sys.argv[1:]:
    fingerprint(read_table(path)), read_predictions(path, "a")
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()]).returncode == 0


def test_find_column():
    table = pa.table({"Age": [1], "age": [1], " Cover_Type": [1]})
    assert find_column(table, "age") == "age"
    assert find_column(table, "cover_type") == " Cover_Type"
    with pytest.raises(KitError, match="could be 'Age' or 'age'"):
        find_column(table, "AGE")
    with pytest.raises(KitError, match="did you mean ' Cover_Type'"):
        find_column(table, "covertype")
    with pytest.raises(KitError, match="no header, so its columns are called C1 to C2"):
        find_column(read(b"1.5,2\n"), "target")


def test_pandas_keeps_types_and_category_order():
    size = pd.Categorical(["S", None], ["S", "M", "L"])
    count = pd.array([2**60 + 1, None], "Int64")
    table = as_table(pd.DataFrame({"size": size, 7: np.float32([0.1, 1]), "count": count}, index=[4, 2]))
    assert table.column_names == ["size", "7", "count"]
    assert table["size"].chunk(0).dictionary.to_pylist() == ["S", "M", "L"]
    assert table["7"].type == pa.float32()
    assert table["count"].to_pylist() == [2**60 + 1, None]
    assert as_table(pd.Series(["x"], name="y")).to_pydict() == {"y": ["x"]}
    assert not has_names(as_table(pd.Series([1])))


def test_bins_are_categories():
    column = as_table(pd.Series(pd.cut([15, 1, 99], [0, 5, 20])))["0"]
    assert column.to_pylist() == ["(5, 20]", "(0, 5]", None]
    assert column.chunk(0).dictionary.to_pylist() == ["(0, 5]", "(5, 20]"]


def test_polars():
    polars = pytest.importorskip("polars")
    assert as_table(polars.DataFrame(TABLE)).to_pydict() == TABLE
    assert as_table(polars.Series([1, 2])).to_pydict() == {"0": [1, 2]}


def test_absent_and_masked_entries_are_missing():
    matrix = sparse.coo_array(([0.0, 1.0, 2.0], ([0, 1, 1], [0, 1, 1])), shape=(2, 2))
    assert as_table(matrix).to_pydict() == {"0": [0.0, None], "1": [None, 3.0]}
    assert as_table(np.ma.array([1, 2], mask=[True, False])).to_pydict() == {"0": [None, 2]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (sparse.coo_array((10**6, 10**6)), "past the limit"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "2 columns are named '1'"),
        ([1, "a"], "cannot be held exactly"),
        ([0.5, 2**53 + 1], "cannot be held exactly"),
        (np.array([1j]), "cannot be held exactly"),
        (object(), "not a table"),
    ],
)
def test_what_is_no_table(rows, message):
    with pytest.raises(KitError, match=message):
        as_table(rows)
