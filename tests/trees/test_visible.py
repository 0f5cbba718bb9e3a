from dataclasses import replace

import msgspec
import numpy as np
import pytest

from kit.trees.assemble import assemble
from kit.trees.mojo.spec import ARITHMETIC
from kit.trees.spec import Feature, Spec
from kit.trees.visible import BITSET_RANGES, as_visible

SPEC = Spec(
    engine="h2o",
    arithmetic=ARITHMETIC,
    positional=False,
    features=(Feature("soil", True, tuple("abcdef")),),
    intercept=(0.0,),
    link="identity",
    rounds_used=1,
)


def two_splits(root, below, *, ranges=None):
    """A split is (the levels that go left, whether missing values do). `below` is left of the root."""
    missing = np.array([root[1], below[1], 0, 0, 0], bool)
    listed = [[code for code in range(6) if ("abcdef"[code] in left) != way] for left, way in (root, below)]
    left = np.array([1, 3, -1, -1, -1])
    return assemble(
        msgspec.structs.replace(SPEC, about={BITSET_RANGES: ranges} if ranges else {}),
        roots=np.array([0]),
        rounds=np.array([0]),
        outputs=np.array([0]),
        left=left,
        right=left + 1,
        feature=np.zeros(5, int),
        threshold=np.zeros(5),
        leaf=np.arange(5.0),
        missing_left=missing,
        categorical=left > 0,
        unseen_left=missing,
        category_count=np.array([*map(len, listed), 0, 0, 0]),
        categories=np.array([code for codes in listed for code in codes], int),
    )


def lower_split(forest):
    return "".join(forest.level_names(1)), bool(forest.nodes.missing_left[1])


@pytest.mark.parametrize(
    ("root", "below", "ranges", "shown"),
    [
        (("abc", True), ("a", True), None, ("bc", True)),
        (("abc", True), ("aef", True), None, ("bc", True)),  # e and f cannot come this far
        (("abc", True), ("ab", True), None, ("c", True)),
        (("abc", True), ("a", False), None, ("a", False)),
        (("abc", False), ("ae", True), None, ("a", False)),  # nor can missing values
        (("abc", False), ("a", False), None, ("a", False)),
        (
            ("abc", False),
            ("ac", True),
            [[0, 0], [6, 2], [-1, -1]],
            ("a", False),
        ),  # c lies outside the lower bitset
        (("abc", True), ("ab", False), [[1, 0], [6, 6], [-1, -1]], ("b", False)),  # a lies outside the root's
        (("abc", True), ("ab", False), [[0, 0], [0, 6], [0, -1]], ("b", False)),  # a is the root's threshold
    ],
)
def test_only_what_can_reach_a_split_is_shown(root, below, ranges, shown):
    forest = two_splits(root, below, ranges=ranges)
    visible = as_visible(forest)
    assert lower_split(visible) == lower_split(as_visible(visible)) == shown
    assert visible.level_names(0) == forest.level_names(0)
    assert visible.nodes.missing_left[0] == root[1]
    assert (visible.nodes.leaf == forest.nodes.leaf).all()


def test_hidden_numbers_go_and_the_fact_that_they_exist_stays():
    def extras(**given):
        forest = two_splits(("a", True), ("a", True))
        return as_visible(replace(forest, spec=msgspec.structs.replace(SPEC, extras=given))).spec.extras

    assert extras(priors=[0.1, 0.9], offset="shift") == {"offset": "shift"}
    one, other = (extras(**{"priors": [p, 1 - p], "balanced priors": [0.5, 0.5]}) for p in (0.1, 0.2))
    assert one == other != extras()


def test_other_engines_hide_nothing():
    forest = two_splits(("abc", False), ("ae", True))
    forest = replace(forest, spec=msgspec.structs.replace(SPEC, engine="xgboost"))
    assert lower_split(as_visible(forest)) == lower_split(forest)
