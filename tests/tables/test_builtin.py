import hashlib
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from kit.errors import KitError
from kit.tables.builtin import is_builtin, load_builtin
from kit.tables.read import read_table


@pytest.fixture(scope="module")
def table():
    return load_builtin("synthetic-covertype")


def test_every_machine_gets_the_same_bytes(table):
    content = np.column_stack(table.columns).astype("<i8").tobytes()
    assert (
        hashlib.sha256(content).hexdigest()
        == "3230bb31e416d333a109126d5bbb5cbd324bef3040be20b968673a5c90972922"
    )
    assert load_builtin("synthetic-covertype:500").equals(table[:500])


def test_it_is_learnable_but_noisy(table):
    values = np.column_stack(table.columns)
    features, cover = values[:, :54], values[:, 54]
    assert values.shape == (20_000, 55)
    assert set(cover) == set(range(1, 8))
    assert (features[:, 10:14].sum(axis=1) == 1).all() and (features[:, 14:].sum(axis=1) == 1).all()
    tree = DecisionTreeClassifier(max_depth=7, random_state=0).fit(features[:8000], cover[:8000])
    assert 0.55 < tree.score(features[8000:], cover[8000:]) < 0.9


def test_it_has_the_real_columns(table, shared):
    assert table.schema == read_table(shared / "data/covtype_100k.csv.gz").schema


def test_names():
    assert is_builtin("covertype") and is_builtin("synthetic-covertype:9")
    assert not any(map(is_builtin, ["./covertype", Path("covertype"), "synthetic-covertype.csv"]))


@pytest.mark.parametrize("rows", ["", "0", "-5", "many", "99999999999"])
def test_bad_row_counts(rows):
    with pytest.raises(KitError, match="needs a row count"):
        load_builtin(f"synthetic-covertype:{rows}")


def test_a_failed_download_names_the_way_forward(monkeypatch):
    def offline(**_):
        raise OSError("no network")

    monkeypatch.setattr("sklearn.datasets.fetch_covtype", offline)
    with pytest.raises(KitError, match=r"no network.*synthetic-covertype"):
        load_builtin("covertype")
