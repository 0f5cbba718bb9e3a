import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.execute.explain.search import smallest_set


class Planted:
    """The goal needs the culprits, which first show one after another."""

    def __init__(self, culprits):
        self.culprits, self.trainings = culprits, set()

    def reaches(self, moved):
        self.trainings.add((moved, "whole"))
        return set(self.culprits) <= moved

    def gets_further(self, moved, than):
        self.trainings.add((moved, "start"))
        lacking = [key for key in self.culprits if key not in than]
        return lacking[0] in moved


@pytest.mark.parametrize("factors", range(1, 34))
def test_one_culprit_costs_few_trainings_wherever_it_is_ranked(factors):
    suspects = [f"factor {index}" for index in range(factors)]
    for culprit in suspects:
        oracle = Planted([culprit])
        assert smallest_set(suspects, oracle) == {culprit}
        assert 2 + len(oracle.trainings) <= 2 * math.log2(factors) + 3  # two go to reproducing the start


@given(st.lists(st.sampled_from("abcdefgh"), min_size=1, unique=True), st.booleans())
def test_factors_that_matter_together_are_all_found_and_no_others(culprits, only_together):
    oracle = Planted(culprits)
    if only_together:
        oracle.gets_further = lambda moved, than: oracle.reaches(moved)
    assert smallest_set(list("abcdefgh"), oracle) == set(culprits)


def test_a_goal_that_no_set_reaches_is_given_up_early():
    oracle = Planted(["elsewhere"])
    assert smallest_set(list("abcdefgh"), oracle) is None
    assert len(oracle.trainings) <= 6
