import pytest
from scipy.stats import binomtest

from kit.checks.seeds.trial import Trial
from kit.errors import KitError
from kit.execute.sweep.protocol import Batch, Facts
from kit.execute.sweep.result import Rate
from kit.execute.sweep.tally import Tally, pattern


@pytest.mark.parametrize(("failed", "ran"), [(0, 1000), (1, 1), (3, 10), (422, 90_000), (10, 10)])
def test_the_interval_is_exact(failed, ran):
    rate = Rate.of(failed, ran)
    assert (rate.low, rate.high) == pytest.approx(tuple(binomtest(failed, ran).proportion_ci()))
    assert rate.bound == pytest.approx(binomtest(failed, ran, alternative="less").proportion_ci().high)


def test_only_numbers_are_masked():
    assert pattern("got -1.5e-07 at [3, 4] of 0x7f\nmore") == pattern("got 2 at [10, 0, 1] of 0xa1")
    assert pattern("float32 is off") != pattern("float64 is off")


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
