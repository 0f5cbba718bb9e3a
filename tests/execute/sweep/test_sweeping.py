import importlib
import random
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import papermill
import pytest

import kit
from kit.execute.packaged import packaged
from kit.runs.run import Run
from kit.runs.store import find_runs
from tests.execute.commands import running
from tests.execute.sweep.checks import reprokit_sweep, rows, until, write
from tests.execute.wheels import offer_wheels

EVERY_ENDING = """
    import ctypes, os, pathlib, subprocess, sys, unittest
    from kit.checks import note_path

    def stuck():
        child = subprocess.Popen(["/bin/sleep", "600"], start_new_session=True, env={})
        orphan = subprocess.check_output("sleep 600 >/dev/null & echo $!", shell=True, start_new_session=True)
        pathlib.Path("pids").write_text(f"{child.pid} {int(orphan)}")
        ctypes.PyDLL(None).sleep(600)  # holds the GIL

    def check(seed):
        print("{ not JSON")
        os.write(1, b"\\xff nor this")
        note_path("fast")
        if seed == 1: ctypes.string_at(0)
        if seed == 3: stuck()
        if seed in (5, 6): assert False, f"off by {seed / 7}"
        if seed == 7: return {"loss": [float("nan")]}
        if seed == 8: os._exit(0)
        if seed == 9: sys.exit(0)
        if seed == 10: return False
        if seed == 11: raise unittest.SkipTest("no GPU")
        if seed == 12: raise KeyboardInterrupt
        return seed
"""


def test_each_ending_costs_only_its_seed(monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    options = ["--seeds", "0:40", "--timeout", "3", "--replays", "0", "--tag", "build=a", "--experiment", "e"]
    done, found = reprokit_sweep(write(EVERY_ENDING), *options)
    assert (done.returncode, found["total"], found["passed"], found["not_run"]) == (1, 40, 30, 1)
    failures = {each["seed"]: each for each in found["failures"]}
    outcomes = {seed: each["outcome"] for seed, each in failures.items()}
    assert outcomes == {3: "hang", 7: "nonfinite"} | dict.fromkeys([1, 8, 9], "crash") | dict.fromkeys(
        [5, 6, 10, 12], "fail"
    )
    assert "in stuck" in failures[3]["stack"] and "in string_at" in failures[1]["stack"]
    until(lambda: not any(running(int(pid)) for pid in Path("pids").read_text().split()))
    assert found["groups"][0]["seeds"] == [5, 6]
    assert found["failure_rate"]["value"] == 9 / 39
    assert "[40/40]" in done.stderr

    record, stored = Run.open(found["path"]).record, rows(found["path"])
    assert (record.kind, record.status, record.experiment, record.tags) == (
        "check",
        "ok",
        "e",
        {"build": "a"},
    )
    assert [row.outcome for row in stored] == [(outcomes | {11: "not_run"}).get(n, "pass") for n in range(40)]
    assert {(row.check, row.code_path) for row in stored} == {("check.py:check", "fast")}
    assert "packages.pyarrow" not in record.environment  # only the sweep's own process imported it


def test_replays_tell_always_from_random_and_work_when_pasted(tmp_path):
    target = write(
        """
        import pathlib
        def check(seed):
            assert seed != 2, "always"
            if seed == 4 and not pathlib.Path("met").exists():
                pathlib.Path("met").touch()
                raise ValueError("once")
        """,
        "it's a $check.py",
    )
    result = kit.sweep(target, seeds=range(6), replays=2)
    assert [(each.seed, each.replayed.verdict) for each in result.failures] == [(2, "always"), (4, "random")]
    assert not result and "Seed 4 fails at random with a fixed seed" in str(result)
    pasted = subprocess.run(result.failures[0].replay, shell=True, cwd="/", capture_output=True, text=True)
    assert pasted.returncode == 1 and "1 seed: 2\n  AssertionError: always" in pasted.stdout
    assert len(find_runs(tmp_path / "default-store")) == 1


def test_generators_are_seeded_however_late_they_are_imported():
    target = write("""
        import random
        from kit.checks import note_error
        at_load = random.random()
        def check(seed):
            import numpy
            note_error(at_load + random.random() + numpy.random.rand())
    """)
    result = kit.sweep(target, seeds="5:305", jobs=2, failure_rate=0.1, timeout=300)
    at_load = random.Random(0).random()
    errors = [at_load + random.Random(n).random() + np.random.RandomState(n).rand() for n in range(5, 305)]
    assert [row.error for row in rows(result.path)] == errors
    assert result and result.varies and "below 0.994%" in str(result)
    assert 0.05 < np.mean(np.array(errors) > result.errors.tolerances[0].value) < 0.1
    assert Run.open(result.path).record.environment["packages.numpy"] == np.__version__


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts reads and writes")
@pytest.mark.parametrize(("work", "spreads"), [("pass", True), ("print(seed)", False)])
def test_only_trials_that_cannot_collide_take_more_cores(work, spreads):
    target = write(f"""
        import os, kit.checks
        def check(seed):
            kit.checks.note_path(os.getpid())
            {work}
    """)
    result = kit.sweep(target, seeds="0:60000" if spreads else "0:10000")
    cores = Run.open(result.path).record.environment["cpu.cores"]
    assert (len(result.code_paths) > 1) == (spreads and cores > 1)
    assert result and [row.seed for row in rows(result.path)] == list(range(result.total))


def test_a_failure_that_python_only_prints_is_a_failure():
    target = write("""
        import ctypes, threading, kit
        def wrong(): assert False
        async def later(): pass
        def check(seed):
            if seed == 1:
                thread = threading.Thread(target=lambda: 1 / 0)
                thread.start()
                thread.join()
            if seed == 3: ctypes.CFUNCTYPE(None)(wrong)()
            if seed == 5: later()
            if seed == 7: return later()
            if seed == 9: kit.checks.note_error(float("nan"))
    """)
    result = kit.sweep(target, seeds="0:11", replays=0)
    assert [(each.seed, each.message.partition(":")[0]) for each in result.failures] == [
        (1, "ZeroDivisionError"),
        (3, "AssertionError"),
        (5, "RuntimeWarning"),
        (9, "noted an error of NaN"),
    ]
    assert result.not_run == 1


def test_a_check_that_ignores_its_seed_is_pointed_out(monkeypatch, tmp_path):
    Path("swept_package").mkdir()
    write("VALUE = 1.0", "swept_package/__init__.py")
    write("from . import VALUE\ndef check(seed): return VALUE", "swept_package/flat.py")
    monkeypatch.syspath_prepend(tmp_path)
    result = kit.sweep(importlib.import_module("swept_package.flat").check, seeds="0:20")
    assert result.passed == 20 and result.varies is False and "never varies" in str(result)


@pytest.mark.parametrize(
    "source",
    [
        "def other(seed): pass",
        "import pytest\npytest.importorskip('no_such_library')",
        "import pytest\ndef check(seed): pytest.skip('no')",
        "import pytest\n@pytest.mark.skipif(True, reason='no')\ndef check(seed): pass",
    ],
)
def test_what_is_absent_or_skipped_is_no_pass(source):
    result = kit.sweep(write(source), seeds="0:3")
    assert (bool(result), result.passed, result.not_run, result.failure_rate) == (False, 0, 3, None)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("import no_such_library", {}, "No module named"),
        ("import os; os.abort()", {}, "cannot load .*Abort"),
        ("def check(): pass", {}, "takes the seed"),
        ("import kit; kit.sweep('check.py:check')", {}, "starts a sweep itself"),
        ("", {"check": "absent.py:check"}, "cannot read"),
        ("", {"check": "check.py"}, "FILE.py:FUNCTION"),
        ("", {"check": lambda seed: None}, "top level of a file"),
        ("", {"command": "true", "seed_env": "S"}, "either"),
        ("", {"check": None, "command": "true"}, "go together"),
        ("import time\ndef check(seed): time.sleep(600)", {"store": "check.py/store"}, "check.py/store"),
        ("", {"timeout": float("nan")}, "timeout"),
        ("", {"failure_rate": 5}, "between 0 and 1"),
    ],
)
def test_trouble(source, options, words, tmp_path):
    with pytest.raises(kit.KitError, match=words):
        kit.sweep(**{"check": write(source)} | options)
    assert not list(tmp_path.rglob("run.json"))


def test_a_command():
    write("""
        import ctypes, os, sys, time
        def stuck(): time.sleep(600)
        seed = int(os.environ["SEED"])
        if seed == 1: sys.exit("it's wrong")
        if seed == 2: ctypes.string_at(0)
        if seed == 3: stuck()
        print(seed)
    """)
    command = f"{shlex.quote(sys.executable)} -S 'check.py' && true"
    result = kit.sweep(command=command, seed_env="SEED", seeds="0:5", timeout=3, replays=0)
    wrong, crash, hang = result.failures
    assert (result.passed, wrong.message, crash.outcome) == (2, "exit status 1: it's wrong", "crash")
    assert hang.outcome == "hang" and "in stuck" in hang.stack
    pasted = subprocess.run(
        f"{wrong.replay} --timeout 60", shell=True, cwd="/", capture_output=True, text=True
    )
    assert pasted.returncode == 1 and "it's wrong" in pasted.stdout
    assert "python.version" not in Run.open(result.path).record.environment
    assert kit.sweep(command="echo $MISSPELT.", seed_env="SEED", seeds="0:3").varies is False
    assert kit.sweep(command="no-such-program", seed_env="SEED", seeds="0:2").not_run == 2


def test_pytest_as_the_command():
    source = """
        import pytest
        def test_it(repro_seed):
            if repro_seed == 1: pytest.skip()
            assert repro_seed < 2
    """
    write(source, "test_it.py")
    command = shlex.join([sys.executable, "-m", "pytest", "test_it.py"])
    result = kit.sweep(command=command, seed_env="REPROKIT_SEED", seeds="0:3", replays=0, timeout=300)
    assert [row.outcome for row in rows(result.path)] == ["pass", "not_run", "fail"]
    assert result.failures[0].message == "exit status 1: assert 2 < 2"


def test_pinned_packages(tmp_path, monkeypatch):
    offer_wheels(tmp_path, monkeypatch)("tiny", "1.5")
    Path("elsewhere").mkdir()
    write("import tiny\ndef check(seed): assert tiny.__version__ == '1.5'", "elsewhere/check.py")
    result = kit.sweep("check.py:check", seeds=0, folder="elsewhere", packages="tiny==1.5")
    assert result and Run.open(result.path).record.environment["packages.tiny"] == "1.5"


def test_the_notebook(tmp_path):
    parameters = {"check": write("def check(seed): assert seed != 3"), "seeds": "0:10", "replays": 0}
    papermill.execute_notebook(
        packaged("notebooks") / "sweep.ipynb", "out.ipynb", parameters, progress_bar=False
    )
    (run,) = find_runs(tmp_path / "default-store")
    assert [row.seed for row in rows(run.path) if row.outcome == "fail"] == [3]
    assert "10 seeds, 9 passed, 1 failed" in Path("out.ipynb").read_text()
