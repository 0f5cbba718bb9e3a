import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kit.errors import KitError
from kit.runs.fingerprint import fingerprint, ordered_digest

TABLE = pa.table({"n": [3, 1, 2, 1], "x": [0.5, None, -1.5, 2.0], "city": ["b", "a", None, "é"]})
NO_CODE = pa.array([None], pa.int8())
DAY = datetime.datetime(2024, 1, 31)


def of(column):
    return fingerprint(pa.table({"c": column}))


def test_digests_never_change():
    # Stored runs hold these.
    assert fingerprint(TABLE).row_set == "3458808ab1741828fc831c7e1c054a2cf940308ebceb98ca2b473de2b310940c"
    assert ordered_digest(TABLE["city"]) == "e57af571ae224a8ecbde5d25fe03d2babb4993b0bd2be70bb35582cf6eb497e4"


@pytest.mark.parametrize(
    "alike",
    [
        [[1, 0], [1.0, -0.0], [True, False], pa.array([1, 0], pa.uint8()), np.float16([1, 0])],
        [[0.5, None, 0.0], [0.5, np.nan, -0.0], np.float32([0.5, -np.nan, 0])],
        [[2**60, None], [2.0**60, np.nan], pa.array([2**60, None], pa.uint64())],
        [[None], [np.nan], pa.array([None], pa.string()), pa.DictionaryArray.from_arrays(NO_CODE, ["a"])],
        [[1, 2, None], pa.chunked_array([[1], [], [2, None]], pa.int8()), pa.array([9, 1, 2, None])[1:]],
        [[7, 5], pa.array([7, 5]).dictionary_encode()],
        [
            ["b", None, "a"],
            pa.array(["b", None, "a"], pa.large_string()),
            pa.array(["b", None, "a"], pa.string_view()),
            pa.DictionaryArray.from_arrays([2, None, 1], ["unused", "a", "b"]),
            pa.DictionaryArray.from_arrays([1, None, 0], pa.array(["a", "b"], pa.string_view())),
            pa.chunked_array([pa.array(part).dictionary_encode() for part in (["b", None], ["a"])]),
        ],
        [pa.array([DAY], pa.timestamp(unit)) for unit in ("s", "us", "ns")],
        [pa.array([DAY.date()], kind) for kind in (pa.date32(), pa.date64())],
        [[Decimal("1.50"), Decimal("10")], [Decimal("1.5000"), Decimal("10")]],
    ],
)
def test_storage_does_not_matter(alike):
    assert all(of(column) == of(alike[0]) for column in alike[1:])


def test_different_values_differ():
    columns = [
        *([0, 1], [None, 1], [0, 257], [0, 255], [0, -1], [0, np.inf], [0, -np.inf], [0, 5e-324]),
        *([0, 2**53], [0, 2**53 + 1], [None, 2**53], [None, 2**53 + 1], [0.0, 2.0**64]),
        *(pa.array([0, 2**64 - 1], pa.uint64()), pa.array([0, 1], pa.timestamp("s"))),
        *(pa.array([0, 1], pa.timestamp("ns")), pa.array([0, 1], pa.duration("s"))),
        *([0] * 8 + [0.5], [0] * 9),
        *([0, 0.1], np.float32([0, 0.1]), [1, 4], [2, 3], [1, 1], [2, 2], [0, 0], [None, None]),
        *(["0", "1"], ["a", "bc"], ["ab", "c"], ["", "a"], [None, "a"], ["a", "a"], ["", ""]),
        *([Decimal("1"), Decimal("1")], [Decimal("10"), Decimal("1")]),
    ]
    prints = [of(column) for column in columns]
    assert len({found.row_set for found in prints}) == len(columns)
    assert len({found.columns["c"].values for found in prints}) == len(columns)
    assert len({found.columns["c"].ordered for found in prints}) == len(columns)


def test_order_stands_apart_from_values():
    before = fingerprint(TABLE)
    shuffled = fingerprint(TABLE.take([2, 0, 3, 1]))
    assert shuffled.row_set == before.row_set
    for name, digest in before.columns.items():
        assert shuffled.columns[name].values == digest.values
        assert shuffled.columns[name].ordered != digest.ordered == ordered_digest(TABLE[name])
    turned = fingerprint(TABLE.select(["x", "city", "n"]))
    assert turned == before
    assert list(turned.columns) == ["x", "city", "n"]
    assert fingerprint(TABLE.rename_columns(["x", "n", "city"])).row_set != before.row_set


@settings(max_examples=100)
@given(st.data())
def test_row_set_is_equal_only_for_the_same_rows(data):
    row = st.tuples(*(st.sampled_from([None, 0, value]) for value in (1, 300, 0.5, 2**40)))
    rows = data.draw(st.lists(row, min_size=2, max_size=4))
    columns = list(zip(*rows, strict=True))
    moved = list(columns)
    place = data.draw(st.integers(0, 3))
    moved[place] = data.draw(st.permutations(columns[place]))
    a, b = (fingerprint(pa.table(dict(zip("abcd", side, strict=True)))) for side in (columns, moved))
    same_rows = sorted(map(repr, rows)) == sorted(map(repr, zip(*moved, strict=True)))
    assert (a.row_set == b.row_set) == same_rows


def test_another_tables_digests_change_nothing():
    for other in (TABLE, TABLE.take([2, 0, 3, 1]), TABLE.rename_columns(["x", "n", "city"])):
        assert fingerprint(TABLE, like=fingerprint(other)) == fingerprint(TABLE)


def test_no_rows_and_nested_values():
    assert fingerprint(TABLE[:0]).rows == 0
    with pytest.raises(KitError, match="its own column"):
        of([[1], [2]])


def test_digests_are_the_same_when_columns_are_shared_among_threads(monkeypatch):
    table = pa.table({name: [index, None, 0.5 * index] for index, name in enumerate("edcba")})
    alone = fingerprint(table)
    monkeypatch.setattr("kit.runs.fingerprint._CELLS_PER_TASK", 1)
    assert fingerprint(table) == alone
