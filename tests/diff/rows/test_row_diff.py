import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kit

VALUES = st.sampled_from([0.0, -0.0, 1e-9, 2e-9, 3.0, 3.000001, 3.00001, -7e8, np.nan, np.inf, -np.inf])


def by_the_contract(a, b, tol):
    differing, beyond = set(), set()
    for column in range(a.shape[1]):
        finite = [abs(value) for value in (*a[:, column], *b[:, column]) if np.isfinite(value)]
        floor = min(1, max(finite, default=0))
        for row, (x, y) in enumerate(zip(a[:, column], b[:, column], strict=True)):
            if not (x == y or (np.isnan(x) and np.isnan(y))):
                differing.add(row)
                if not (np.isfinite(x) and np.isfinite(y) and abs(x - y) <= tol * max(abs(x), abs(y), floor)):
                    beyond.add(row)
    return sorted(differing), len(beyond)


@given(arrays(float, (4, 2), elements=VALUES), arrays(float, (4, 2), elements=VALUES), arrays(bool, (4, 2)))
def test_counts_follow_the_contract(a, other, replaced):
    b = np.where(replaced, other, a)
    differing, beyond = by_the_contract(a, b, 1e-6)
    rows = kit.compare(a, b).rows
    assert (rows.to_frame().row.tolist(), rows.beyond_tolerance) == (differing, beyond)
    assert rows.verdict == ("different" if beyond else "close" if differing else "identical")


def test_tiny_predictions_are_judged_on_their_own_scale():
    assert kit.compare(np.array([1e-9, 2e-9]), np.array([2e-9, 1e-9])).verdict == "different"


def test_the_passing_tolerance_is_the_smallest_that_passes():
    a, b = np.array([[5.0, 70.0], [5.1, 70.3]])
    needed = kit.compare(a, b).rows.passing_tolerance
    assert kit.compare(a, b, tol=needed).verdict == "close"
    assert kit.compare(a, b, tol=np.nextafter(needed, 0)).verdict == "different"


@pytest.mark.parametrize("a", [np.array([[0.5 + 1e-9, 0.5 - 1e-9]]), np.array([0.5 + 1e-9])])
def test_a_flipped_label_is_never_close(a):
    rows = kit.compare(a, 1 - a).rows
    assert (rows.verdict, rows.label_flips, rows.beyond_tolerance) == ("different", 1, 0)


def test_whole_number_labels_are_never_close():
    assert kit.compare(np.array([10_000_000]), np.array([10_000_001])).rows.label_flips == 1


def test_float32_equals_its_shortest_text_and_no_other(tmp_path):
    values = np.random.default_rng(0).normal(size=500).astype(np.float32)
    pd.DataFrame({"score": values}).to_csv(tmp_path / "own.csv", index=False)
    pd.DataFrame({"score": values.astype(float) * (1 + 1e-12)}).to_csv(tmp_path / "near.csv", index=False)
    assert kit.compare(values, tmp_path / "own.csv").verdict == "identical"
    assert kit.compare(tmp_path / "near.csv", values).rows.differing == 500
    assert kit.compare(values, values.astype(str).astype(float)).verdict == "close"
    for order in itertools.permutations([values, tmp_path / "own.csv", values.astype(str).astype(float)]):
        assert kit.compare(*order).verdict == "close"


@pytest.mark.parametrize(
    "beside",
    [{"id": ["x", "y"]}, {"id": [7, 8]}, {"label": [0, 1]}, {"actual": ["no", "yes"], "weight": [2.5, 1.0]}],
)
def test_ids_and_true_labels_do_not_hide_flips(beside):
    a = pd.DataFrame(beside | {"chance": [0.4999999, 0.9]})
    rows = kit.compare(a, a.assign(chance=[0.5000001, 0.9])).rows
    assert (rows.verdict, rows.label_flips) == ("different", 1)


FRAME = pd.DataFrame({"plot": ["n", "s", "e", "w"], "score": [1.5, 2.5, 3.5, 4.5]})


def test_rows_match_by_key():
    assert kit.compare(FRAME, FRAME[::-1], key="plot").verdict == "identical"
    assert kit.compare(FRAME, FRAME[::-1]).verdict == "different"
    changed = FRAME.assign(score=[1.5, 2.5, 9.0, 4.5])[:0:-1]
    rows = kit.compare(FRAME, changed, key="plot").rows
    assert (rows.compared, rows.only_a, rows.only_b) == (3, 1, 0)
    assert rows.to_frame()[["row", "key", "a", "b"]].values.tolist() == [[2, "e", 3.5, 9.0]]


def test_rows_or_columns_on_one_side_are_different():
    assert kit.compare(FRAME, FRAME[:3]).to_dict()["rows"]["only_a"] == 1
    assert kit.compare(FRAME, FRAME[:3]).verdict == "different"
    found = kit.compare(FRAME, FRAME.assign(extra=1.0)).to_dict()
    assert (found["verdict"], found["rows"]["columns_only_b"]) == ("different", ["extra"])


def test_columns_match_by_name():
    frame = pd.DataFrame({"low": [0.25], "high": [0.75]})
    assert kit.compare(frame, frame[["high", "low"]]).verdict == "identical"
    assert kit.compare(frame, frame.set_axis(["high", "low"], axis=1)).verdict == "different"


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (FRAME.assign(plot=list("nnew")), {"key": "plot"}, "duplicates, first in rows 0 and 1"),
        (FRAME.assign(plot=["n", None, "e", "w"]), {"key": "plot"}, "empty in row 1"),
        (FRAME.assign(plot=list("abcd")), {"key": "plot"}, "no value of the key"),
        (FRAME[:0], {}, "rows"),
        (pd.DataFrame({"other": [1.0]}), {}, "no column is on both sides"),
        (FRAME, {"tol": float("nan")}, "tolerance"),
    ],
)
def test_no_verdict_from_nothing(other, options, message):
    with pytest.raises(kit.KitError, match=message):
        kit.compare(FRAME, other, **options)


def test_the_worst_of_many_rows_are_found_wherever_they_lie():
    a = np.random.default_rng(0).normal(size=200_001)
    b = a + np.random.default_rng(1).normal(size=len(a))
    worst = kit.compare(a, b).to_dict()["rows"]["worst"]
    assert [row["row"] for row in worst] == np.argsort(-np.abs(a - b))[:10].tolist()


def test_classes_named_by_number_match_by_name():
    frame = pd.DataFrame([[0.25, 0.75]])
    assert kit.compare(frame, frame[[1, 0]]).verdict == "identical"
    assert kit.compare(frame, frame.set_axis([1, 0], axis=1)).verdict == "different"


@pytest.mark.parametrize("first", ["bird", "Cat"])
def test_first_labels_that_differ_do_not_pass_for_headers(tmp_path, first):
    a, b = tmp_path / "a.txt", tmp_path / "b.txt"
    a.write_text("cat\ndog\ndog\n")
    b.write_text(f"{first}\ndog\ndog\n")
    with pytest.raises(kit.KitError, match="a header with the same names"):
        kit.compare(a, b)
    a.write_text("predict\ndog\ndog\n")
    assert kit.compare(a, b).verdict == "identical"


def test_a_label_of_minus_zero_is_zero():
    frame = pd.DataFrame({"predict": [0.0, 1.0], "p": [0.2, 0.7]})
    assert kit.compare(frame, frame.assign(predict=[-0.0, 1.0])).verdict == "identical"


def test_no_id_is_close_to_another():
    a = pd.DataFrame({"item": 10**8 + np.arange(3), "score": [0.9, 0.8, 0.7]})
    rows = kit.compare(a, a.assign(item=a.item.to_numpy()[::-1])).rows
    assert (rows.verdict, rows.beyond_tolerance, rows.passing_tolerance) == ("different", 2, None)


@pytest.mark.parametrize(
    "names",
    ["p_0 p_1", "p1 p2", "0 1", "p_-1 p_1", "p_0.0 p_1.0", "p_False p_True", "no yes", "p9 p10", "p10 p9"],
)
def test_an_array_meets_numbered_classes_in_their_order(names):
    array = np.array([[0.1, 0.9], [0.7, 0.3]])
    frame = pd.DataFrame(array, columns=names.split())
    assert kit.compare(array, frame).verdict == "identical"
    if "p10" not in names:  # whose two orders both ascend: one as numbers, and one as text
        assert kit.compare(array, frame.iloc[:, ::-1]).verdict == "identical"
        assert kit.compare(array, frame.set_axis(frame.columns[::-1], axis=1)).verdict == "different"


@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=4)] * 2)
def test_a_duplicate_key_is_refused_wherever_it_is(ours, theirs):
    a, b = (pd.DataFrame({"id": keys, "p": 0.5}) for keys in (ours, theirs))
    doubled = [side for side, keys in (("A", ours), ("B", theirs)) if len(set(keys)) < len(keys)]
    if doubled:
        with pytest.raises(kit.KitError, match=f"of {doubled[0]} has duplicates"):
            kit.compare(a, b, key="id")
    elif common := set(ours) & set(theirs):
        assert kit.compare(a, b, key="id").rows.compared == len(common)


@pytest.mark.parametrize(
    ("names", "row"), [("p50 p10 p90", [0.5, 0.2, 0.9]), ("low mid high", [0.5, 0.2, 0.3])]
)
def test_other_columns_meet_an_array_as_they_stand_and_that_is_said(names, row):
    found = kit.compare(pd.DataFrame([row], columns=names.split()), np.array([row]))
    assert found.verdict == "identical" and found.unchecked[0].startswith("column names")
