import pytest

from kit.checks.seeds.ranges import parse_seeds, spell_seeds
from kit.errors import KitError


@pytest.mark.parametrize(
    ("asked", "seeds"),
    [("2:5", [2, 3, 4]), ("0", [0]), ("9, 3,2:5", [2, 3, 4, 9]), (7, [7]), (range(4, 0, -2), [2, 4])],
)
def test_seeds(asked, seeds):
    assert list(parse_seeds(asked)) == list(parse_seeds(spell_seeds(seeds))) == seeds


@pytest.mark.parametrize("asked", ["", "5:5", "5:2", "-1", "a", "1:2:3", f"0:{10**19}", 2**32, [], [1.5], -1])
def test_bad_seeds(asked):
    with pytest.raises(KitError):
        parse_seeds(asked)
