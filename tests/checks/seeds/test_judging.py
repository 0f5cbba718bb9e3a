import pytest
from scipy.stats import binomtest

from kit.checks.seeds.command import judge_command
from kit.checks.seeds.protocol import Batch, Facts, Trial
from kit.checks.seeds.ranges import parse_seeds, spell_seeds
from kit.checks.seeds.result import Rate
from kit.checks.seeds.tally import Tally, pattern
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


@pytest.mark.parametrize(("failed", "ran"), [(0, 1000), (1, 1), (3, 10), (422, 90_000), (10, 10)])
def test_the_interval_is_exact(failed, ran):
    rate = Rate.of(failed, ran)
    assert (rate.low, rate.high) == pytest.approx(tuple(binomtest(failed, ran).proportion_ci()))
    assert rate.bound == pytest.approx(binomtest(failed, ran, alternative="less").proportion_ci().high)


def test_only_numbers_are_masked():
    assert pattern("got -1.5e-07 at [3, 4] of 0x7f\nmore") == pattern("got 2 at [10, 0, 1] of 0xa1")
    assert pattern("float32 is off") != pattern("float64 is off")


@pytest.mark.parametrize(
    ("status", "out", "outcome"),
    [
        (0, "== 2 passed, 1 skipped in 0.1s ==", "pass"),
        (0, "3 skipped, 1 warning in 0.1s", "not_run"),
        (0, "1 xfailed in 0.1s", "not_run"),
        (0, "ss      [100%]\n", "not_run"),
        (5, "=== no tests ran in 0.01s ===", "not_run"),
        (5, "4 deselected in 0.01s", "not_run"),
        (4, "ERROR: file or directory not found: x.py", "not_run"),
        (1, "1 failed in 0.1s", "fail"),
        (0, "No tests were found!!!", "not_run"),
        (0, "Ran 2 tests in 0.0s\n\nOK (skipped=2)", "not_run"),
        (0, "Ran 2 tests in 0.0s\n\nOK (skipped=1)", "pass"),
        (0, "[  PASSED  ] 0 tests.", "not_run"),
        (0, "500 steps in 0.3s", "pass"),
        (77, "", "not_run"),
        (5, "", "fail"),
        (255, "", "fail"),
        (139, "", "crash"),
    ],
)
def test_commands(status, out, outcome):
    assert judge_command(0, status, out, "", None).outcome == outcome


def test_environments_that_differ_are_unknown():
    tally = Tally(range(2))
    for seed, version in enumerate(["1", "2"]):
        tally.add(Batch([Trial(seed, "pass")], [Facts({"packages.numpy": version, "os.name": "Linux"}, {})]))
    assert tally.environment == {"packages.numpy": None, "os.name": "Linux"}
    assert "packages.numpy" in tally.result("check", str, failure_rate=None).notes[-1]


def test_code_that_changes_is_refused():
    tally = Tally(range(2))
    tally.add(Batch([], [Facts({}, {"helper.py": "a"})]))
    with pytest.raises(KitError, match="changed during the sweep"):
        tally.add(Batch([], [Facts({}, {"helper.py": "b"})]))
