import os
from pathlib import Path
from unittest import mock

import pytest

import kit
from tests.conftest import missing_tool
from tests.execute.commands import running
from tests.execute.sweep.checks import rows, until, write


@pytest.fixture
def cluster():
    try:
        from distributed import LocalCluster
    except ImportError:
        missing_tool("Dask")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # A nanny changes this process's variables too.
    with mock.patch.dict(os.environ), LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as found:
        yield found


def test_seeds_spread_over_workers_and_outlive_one(cluster):
    target = write("""
        import ctypes, os, pathlib, random, time
        from kit.checks import note_path
        pathlib.Path(f"{os.getpid()}.pid").touch()
        def check(seed):
            note_path(str(os.getppid()))
            if seed == 7: ctypes.string_at(0)
            if seed == 150 and not os.path.exists("lost"):
                pathlib.Path("lost").touch()
                os.kill(os.getppid(), 9)
                time.sleep(600)
            assert os.environ.get("PYTHONHASHSEED") != "6640"  # as Dask's nanny sets it
            return random.random()
    """)
    spread = kit.sweep(target, seeds="0:300", scheduler=cluster.scheduler_address, replays=1)
    assert [(each.seed, each.outcome, each.replayed.verdict) for each in spread.failures] == [
        (7, "crash", "always")
    ]
    assert Path("lost").exists() and len(spread.code_paths) >= 2
    until(lambda: not any(running(int(file.stem)) for file in Path().glob("*.pid")))
    os.environ.pop("PYTHONHASHSEED", None)
    here = kit.sweep(target, seeds="0:300", replays=0)
    assert [(row.seed, row.digest) for row in rows(spread.path)] == [
        (row.seed, row.digest) for row in rows(here.path)
    ]
