import os
import shutil
import signal
import subprocess
from pathlib import Path

import msgspec
import pytest

import kit
from kit.execute.sweep.sources import command_code
from tests.execute.commands import REPROKIT, running
from tests.execute.sweep.checks import PATIENCE, rows, until, write

WAITS_ONCE = """
    import ctypes, os, pathlib
    def check(seed):
        import helper
        with open("ran", "a") as ran:
            print(seed, file=ran)
        if seed == 50 and not os.path.exists("pid"):
            pathlib.Path("pid").write_text(f"{os.getpid()}\\n")
            ctypes.PyDLL(None).sleep(600)
        assert seed != helper.BAD
"""


def interrupted(how, source=WAITS_ONCE):
    write("BAD = 2", "helper.py")
    command = [*REPROKIT, "sweep", write(source), "--seeds", "0:100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        until(lambda: Path("pid").exists() and Path("pid").read_text().endswith("\n"))
        process.send_signal(how)
        printed, _ = process.communicate(timeout=PATIENCE)
    assert not printed and process.returncode in (130, -signal.SIGKILL)
    assert not list(Path().rglob("run.json"))
    until(lambda: not running(int(Path("pid").read_text())))
    Path("ran").unlink()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_resuming(how):
    interrupted(how)
    (journal,) = Path(".cache/sweeps").iterdir()
    journal.write_bytes(journal.read_bytes() + b"\0\0\0\x50\x82torn")
    result = kit.sweep("check.py:check", seeds="0:100", resume=True, replays=0)
    assert 2 < result.resumed <= 50
    assert Path("ran").read_text().split() == list(map(str, range(result.resumed, 100)))
    assert [(row.seed, row.outcome == "fail") for row in rows(result.path)] == [
        (n, n == 2) for n in range(100)
    ]
    assert not journal.exists()


def test_only_the_same_sweep_is_resumed(monkeypatch):
    def sweep(seeds="0:100"):
        return kit.sweep("check.py:check", seeds=seeds, resume=True, replays=0)

    interrupted(signal.SIGTERM)
    assert sweep("0:99").resumed == 0
    with monkeypatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "7")
        assert sweep().resumed == 0
    write("BAD = 11", "helper.py")
    result = sweep()
    assert (result.resumed, [each.seed for each in result.failures]) == (0, [11])


def test_a_function_is_not_resumed_once_what_it_runs_has_changed():
    uses = """
    import runpy, subprocess
    runpy.run_path("script.py")
    subprocess.run("./solver --quick", shell=True)
    ctypes.CDLL("./native.so")
    """
    write("", "script.py")
    write("#!/bin/sh", "solver")
    Path("solver").chmod(0o755)
    shutil.copy(msgspec._core.__file__, "native.so")
    interrupted(signal.SIGTERM, WAITS_ONCE + uses)
    (journal,) = Path(".cache/sweeps").iterdir()
    kept = journal.read_bytes()
    for changed in ("script.py", "solver", "native.so", "check.py"):
        before = Path(changed).stat()
        os.utime(changed, (0, 0))
        journal.write_bytes(kept)
        resumed = kit.sweep("check.py:check", seeds="0:100", resume=True, replays=0).resumed
        assert bool(resumed) == (changed == "check.py")  # which goes by its content
        os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_the_code_of_a_command_is_not_its_output(tmp_path):
    write("", "test_it.py")
    before = command_code("pytest > log.txt", str(tmp_path))
    write("passed", "log.txt")
    assert command_code("pytest > log.txt", str(tmp_path)) == before
    write("assert False", "test_it.py")
    assert command_code("pytest > log.txt", str(tmp_path)) != before
