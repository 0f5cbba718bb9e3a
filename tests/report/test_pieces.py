from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kit
from kit.diff.trees.nodes import Kind
from kit.report.histograms import Bin, absolute_histogram, beyond, tolerance_steps, ulp_histogram
from kit.report.overview import share
from kit.report.privacy import Privacy
from kit.report.tree_layout import COLUMNS, TreeLayout
from kit.report.tree_map import tree_map
from tests.report.models import comb, full, named_runs, other_leaves, shifted


def seen(a, b):
    comparison = kit.compare(a, b)
    return comparison.trees, Privacy(comparison.study, redact=False)


def boxes(a, b, **options):
    diff, privacy = seen(a, b)
    return TreeLayout(diff, 0, privacy).boxes(**options)


def test_equal_subtrees_fold():
    a = full(3)
    found = boxes(a, shifted(a, "leaf", [8]))
    assert [(box.path, box.kind, box.folded) for box in found] == [
        ("", Kind.SAME, ""),
        ("L", Kind.SAME, ""),
        ("R", Kind.SAME, "equal below"),
        ("LL", Kind.SAME, ""),
        ("LR", Kind.SAME, "equal below"),
        ("LLL", Kind.SAME, ""),
        ("LLR", Kind.LEAF, ""),
    ]


paths = st.text("LR", min_size=6, max_size=6)


@given(st.sets(st.integers(0, 62)), st.sets(st.integers(63, 126), min_size=1), paths, paths, paths)
def test_boxes_never_overlap_and_hide_no_difference_unsaid(splits, leaves, path_a, path_b, focus):
    a = full(6)
    b = shifted(shifted(a, "threshold", list(splits)), "leaf", list(leaves))
    found = boxes(a, b, row_paths=(path_a, path_b), focus=focus)
    for _, level in groupby(found, lambda box: box.level):
        centres = [-(COLUMNS + 1) / 2, *(box.x for box in level), (COLUMNS + 1) / 2]
        assert all(right - left > 0.999 for left, right in pairwise(centres))
    assert {path_a, path_b, focus} <= {box.path for box in found}
    folded = sum(int(box.folded.split()[0]) for box in found if "difference" in box.folded)
    assert folded + sum(box.kind != Kind.SAME for box in found) == len(splits) + len(leaves)


def test_a_long_run_of_equal_splits_is_left_out_and_counted():
    a = comb(500)
    found = boxes(a, shifted(a, "leaf", [-1]))
    assert len(found) < 10 and found[-1].path == "R" * 500
    assert sum(box.skipped for box in found) + found[-1].level == 500


def test_differing_levels_are_named_before_shared_ones(tmp_path):
    levels = [f"level{index}" for index in range(40)]
    runs, _ = named_runs(
        tmp_path, features=["c", "n"], classes=["u", "v"], levels=levels, ids=np.arange(4000)
    )
    diff, privacy = seen(*runs)
    first = next(
        found for tree in range(3) for found in diff.differences(tree) if found.kind == Kind.CATEGORIES
    )
    a, b = set(diff.a.level_names(first.node_a)), set(diff.b.level_names(first.node_b))
    drawn = TreeLayout(diff, first.tree, privacy).boxes(focus=first.path)
    (box,) = (box for box in drawn if box.path == first.path)
    named = {node.text.partition("{")[2].split(",")[0] for node in (box.a, box.b)}
    assert len(a & b) > 8 and named & (a ^ b)


def test_the_map_gives_each_parallel_tree_a_lane():
    a = full(1, classes=("u", "v"), rounds=2, parallel=2)
    found = tree_map(*seen(a, other_leaves(a)))
    assert found.lanes == [f"class {label}, parallel {index}" for label in "uv" for index in (0, 1)]
    assert found.grid().tolist() == [[0, 4], [1, 5], [2, 6], [3, 7]]


def test_a_gap_on_an_edge_falls_in_the_bin_that_starts_there():
    rows = kit.compare(np.zeros(5), np.array([0.001, 0.005, 0.1, np.inf, 0])).rows
    assert absolute_histogram(rows) == [Bin("0.001", 2), Bin("0.01", 0), Bin("0.1", 1), Bin("NaN or ∞", 1)]


@given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1))
def test_histograms_and_tolerances_count_every_row(cells):
    rows = kit.compare(*np.array(cells).T).rows
    for histogram in (absolute_histogram(rows), ulp_histogram(rows)):
        assert sum(found.rows for found in histogram) == rows.differing and len(histogram) <= 16
    steps = tolerance_steps(rows)
    assert beyond(rows, steps) == [np.count_nonzero(rows.needed > step) for step in steps]


@pytest.mark.parametrize(("part", "text"), [(0, "0%"), (1, "<0.1%"), (99_999, ">99.9%"), (100_000, "100%")])
def test_a_share_never_rounds_a_difference_away(part, text):
    assert share(part, 100_000) == text
