import numpy as np
import pyarrow as pa

from kit.runs.fingerprint import fingerprint
from kit.runs.record import Data, Record
from kit.runs.sources import load_data, matches, scored_rows
from kit.tables.read import as_table


def record_of(table, location):
    data = {"score": Data(fingerprint=fingerprint(table), location=location)}
    return Record(experiment="e", id="1", created="", status="ok", data=data)


def test_rows_are_found_only_while_they_match(tmp_path):
    path = tmp_path / "score.csv"
    record = record_of(pa.table({"a": [1.0, 2.0], "b": ["x", "y"]}), str(path))
    assert scored_rows(record) is None
    path.write_text("b,target,a\nx,0,1\ny,1,2\n")
    assert scored_rows(record)["a"].to_pylist() == [1, 2]
    for changed in ("a,b\n2,y\n1,x\n", "a,b\n1,x\n2,z\n", "a\n1\n2\n", "a,b\n1,x\n", "a,b\n1\n2,y\n"):
        path.write_text(changed)
        assert scored_rows(record) is None


def test_built_in_and_live_rows():
    table = load_data("synthetic-covertype:50")
    assert scored_rows(record_of(table.select([0, 1]), "synthetic-covertype:50")).equals(table)
    assert scored_rows(record_of(table, None)) is None


def test_unnamed_columns_match_by_position():
    unnamed = fingerprint(as_table(np.array([[1, 2], [3, 4]])))
    assert matches(pa.table({"a": [1, 3], "b": [2, 4]}), unnamed)
    assert not matches(pa.table({"b": [2, 4], "a": [1, 3]}), unnamed)
    assert not matches(pa.table({"a": [1, 3]}), unnamed)
