"""`reprokit gate` and `kit.assert_same`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import kit
from kit.cli import main
from kit.execute.experiment import run_experiment
from kit.runs.store import find_runs
from tests.execute.commands import SMALL, write_parameters
from tests.samples import reprokit


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    file = write_parameters(folder, engine="xgboost", **SMALL, seed=0, valid=0.25, params={"subsample": 0.5})
    (run,) = run_experiment(file, store=folder / "store", tags={"role": "baseline"})
    return file, folder / "store", run


def gate(baseline, *arguments):
    file, store, _ = baseline
    return CliRunner().invoke(main, ["gate", str(file), *map(str, arguments), "--store", str(store)])


def test_the_same_result_passes_and_where_selects_only_the_baseline(baseline):
    done = gate(baseline, "trial", "--where", "role=baseline", "--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["verdict"], found["passed"]) == (0, "identical", True)
    assert "Both sides are the same run." not in found["notes"]


def test_a_change_fails_with_its_cause_and_never_becomes_the_baseline(baseline, tmp_path):
    done = gate(baseline, "trial@latest", "-p", "seed", 1, "--html", tmp_path / "report.html")
    assert done.exit_code == 1
    assert "seed (likely)" in done.stdout
    assert (tmp_path / "report.html").stat().st_size

    again = gate(baseline, "trial@latest", "-p", "seed", 1, "--max-metric-change", 1e9, "--redact", "--json")
    assert (again.exit_code, json.loads(again.stdout)["verdict"]) == (0, "different")
    assert str(baseline[1]) not in again.output


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere@latest"],
        ["trial@previous"],
        ["trial", "--where", "role=x"],
        ["trial", "--max-flips", 2],
        ["trial", "--tol", -1],
        ["trial", "--data", "absent.csv"],
        ["trial", "--data", "synthetic-covertype:50", "--exclude", "absent"],
    ],
)
def test_bad_input_is_trouble_before_any_training(baseline, arguments):
    before = len(find_runs(baseline[1]))
    assert gate(baseline, *arguments).exit_code == 2
    assert len(find_runs(baseline[1])) == before


def test_a_run_of_checks_is_no_baseline(baseline, tmp_path):
    (tmp_path / "junit.xml").write_text('<testsuite><testcase classname="c" name="t"/></testsuite>')
    reprokit("record", tmp_path / "junit.xml", "--experiment", "checks", "--store", tmp_path)
    done = gate(baseline, tmp_path / "checks")
    assert done.exit_code == 2 and "cannot be a baseline" in done.stderr


def test_a_fresh_run_that_fails_is_trouble(baseline):
    done = gate(baseline, "trial", "-p", "timeout", 0.001)
    assert done.exit_code == 2
    assert "time limit" in done.stderr


def test_assert_same_trains_a_parameter_file_afresh(baseline, tmp_path):
    file, _, run = baseline
    kit.assert_same(file, run, store=tmp_path / "store")
    other = write_parameters(tmp_path, **json.loads(file.read_text()) | {"seed": 1})
    with pytest.raises(AssertionError, match=r"(?s)Different.*seed is 0 in A and 1 in B") as failure:
        kit.assert_same(other, run.path, store=tmp_path / "store")
    assert failure.traceback[-1].ishidden(failure)
    assert len(find_runs(tmp_path / "store")) == 2


def test_assert_same_accepts_only_what_it_is_told_to():
    a = np.array([1.0, 2.0, 3.0])
    with pytest.raises(AssertionError, match="the verdict is close"):
        kit.assert_same(a, a + 1e-9)
    kit.assert_same(a, a + 1e-9, accept="close")
    with pytest.raises(AssertionError, match="the verdict is different"):
        kit.assert_same(a, a + 1e-9, accept=["close"], tol=1e-12)
    with pytest.raises(kit.KitError, match="two runs or files"):
        kit.assert_same(a)
