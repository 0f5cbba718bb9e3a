"""For many runs: the groups against each other, and the pair that each cell opens."""

from __future__ import annotations

from itertools import combinations_with_replacement

from kit.diff.study import Study

MOST_GROUPS = 12  # so that the pairs to compare have a bound, however many runs there are

Sides = tuple[int, int]


def matrix_groups(study: Study) -> list[int]:
    """The groups in the matrix: those of the lead pair, and the largest of the others."""

    def rank(position: int) -> tuple[bool, int]:
        members = study.groups[position]
        return set(study.lead).isdisjoint(members), -len(members)

    return sorted(sorted(range(len(study.groups)), key=rank)[:MOST_GROUPS])


def matrix_pairs(study: Study) -> dict[tuple[int, int], Sides]:
    """By two groups, a member of each. A group meets itself if it has two members."""
    pairs = {}
    for first, second in combinations_with_replacement(matrix_groups(study), 2):
        members = study.groups[first]
        if first != second:
            pairs[first, second] = study.nearest(first, second)
        elif len(members) > 1:
            pairs[first, second] = study.lead if len(study.groups) == 1 else (members[0], members[-1])
    return pairs
