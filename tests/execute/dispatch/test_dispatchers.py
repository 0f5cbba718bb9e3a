"""`reprokit run` side by side and on a real Dask scheduler, with real workers on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

import kit
from benchmarks.s3_server import HOST, free_ports
from kit.engines.h2o.jvm import find_java
from kit.errors import KitError
from kit.execute.dispatch.scheduler import connected
from kit.execute.experiment import run_experiment
from kit.runs.store import find_runs
from tests.conftest import missing_tool
from tests.execute.commands import (
    REPROKIT,
    SMALL,
    STORE_EMPTY_RUN,
    reprokit_run,
    running,
    write_notebook,
    write_parameters,
)

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED")
HANG = """\
import os, pathlib, time
def stuck():
    pathlib.Path(f"hanging-{os.getpid()}").touch()
    time.sleep(300)
"""
JVM = """\
import psutil
from kit.engines.h2o import jvm
port = jvm.free_port()
node = jvm.Node("test", port, [port])
while len(children := psutil.Process().children(recursive=True)) < 2:
    time.sleep(0.05)
for child in children:
    pathlib.Path(f"child-{child.pid}").touch()"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two workers under nannies. One declares a GPU, and its owner chose a thread count."""
    folder = tmp_path_factory.mktemp("fleet")
    file, processes = folder / "scheduler.json", []
    bare = {name: value for name, value in os.environ.items() if name not in THREADS} | {
        "TMPDIR": str(folder)
    }

    def start(*command, **variables):
        options = [*LOOPBACK, "--scheduler-file", file]
        how = {
            "cwd": folder,
            "env": bare | variables,
            "stderr": subprocess.DEVNULL,
            "start_new_session": True,
        }
        processes.append(subprocess.Popen([*DASK, *command, *options], **how))

    try:
        start("scheduler", "--port", "0")
        start("worker", "--nthreads", "1", "--resources", "GPU=0", WORKER="plain")
        start("worker", "--nthreads", "1", "--resources", "GPU=1", WORKER="gpu", OMP_NUM_THREADS="3")
        until(lambda: file.exists() and file.stat().st_size)
        with connected(str(file)) as client:
            client.wait_for_workers(2, timeout=60)
            yield SimpleNamespace(file=file, client=client, processes=processes, folder=folder)
    finally:
        for process in processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def scheduler(fleet):
    fleet.client.wait_for_workers(2, timeout=60)
    return json.loads(fleet.file.read_text())["address"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def noted(folder, kind):
    return [int(path.name.partition("-")[2]) for path in folder.glob(f"{kind}-*")]


def own_notebook(folder, *sources, **values):
    notebook = write_notebook(folder, "seed = 0\ndevice = None", f"{HANG}seed, device", *sources)
    return write_parameters(folder, notebook=notebook, **values)


def test_workers_and_jobs_give_the_models_and_threads_of_a_plain_run(fleet, scheduler, tmp_path):
    asked = SMALL | {"threads": None, "params": {"subsample": 0.5}, "matrix": {"seed": [1, 2]}}
    file = write_parameters(tmp_path, engine="xgboost", **asked)
    done, far = reprokit_run(file, "--scheduler", fleet.file, "--store", tmp_path / "far")
    near = run_experiment(file, jobs=2)

    assert done.returncode == 0, done.stderr
    assert [run.record.cell["seed"] for run in (*far, *near)] == [1, 2, 1, 2]
    assert [kit.compare(far[0], run).verdict for run in near] == ["identical", "different"]
    assert far[0].record.training.threads == near[0].record.training.threads > (os.cpu_count() > 1)
    family = [psutil.Process(process.pid) for process in fleet.processes]
    family += [child for process in family for child in process.children(recursive=True)]
    assert {link.laddr.ip for process in family for link in process.net_connections()} == {HOST}


def test_each_worker_runs_it_in_its_owners_environment_and_cuda_goes_to_gpus(fleet, scheduler, tmp_path):
    file = own_notebook(tmp_path, STORE_EMPTY_RUN, matrix={"device": ["cpu", "cuda"]})
    options = ["--scheduler", scheduler, "--each-worker", "--store", "relative"]
    done = subprocess.run([*REPROKIT, "run", file, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    runs = find_runs(tmp_path / "relative")
    assert sorted((run.record.cell["device"], *run.record.tags.values()) for run in runs) == [
        ("cpu", "gpu", "3", ""),
        ("cpu", "plain", "", ""),
        ("cuda", "gpu", "3", ""),
    ]
    assert not (fleet.folder / "relative").exists()

    again = run_experiment(
        file, store=tmp_path / "relative", scheduler=scheduler, each_worker=True, resume=True
    )
    assert sorted(run.path for run in again) == sorted(run.path for run in runs)


@pytest.mark.parametrize("each_worker", [False, True])
def test_a_lost_worker_costs_no_cell_and_leaves_no_kernel(scheduler, tmp_path, each_worker):
    lose = "if os.environ['WORKER'] == 'plain' and not list(pathlib.Path().glob('hanging-*')):\n"
    lose += "    pathlib.Path(f'hanging-{os.getpid()}').touch()\n    os.kill(os.getppid(), 9)\n    stuck()"
    file = own_notebook(tmp_path, lose, STORE_EMPTY_RUN, matrix={"seed": [1] if each_worker else [1, 2]})
    runs = run_experiment(file, scheduler=scheduler, each_worker=each_worker)

    assert len(find_runs(os.environ["REPROKIT_STORE"])) == 2
    endings = sorted((run.record.status, run.record.cell["seed"]) for run in runs)
    assert endings == ([("crashed", 1), ("ok", 1)] if each_worker else [("ok", 1), ("ok", 2)])
    assert all("was lost" in run.record.error for run in runs if run.record.status != "ok")
    (kernel,) = noted(tmp_path, "hanging")
    until(lambda: not running(kernel))


@pytest.mark.parametrize("on_workers", [False, True])
def test_a_hang_and_a_dead_kernel_get_their_status_side_by_side(scheduler, tmp_path, on_workers):
    file = own_notebook(tmp_path, "stuck() if seed == 1 else os._exit(3)", matrix={"seed": [1, 2]})
    spread = {"scheduler": scheduler} if on_workers else {"jobs": 2}
    hung, dead = run_experiment(file, timeout=1.5, **spread)
    assert (hung.record.status, dead.record.status) == ("timeout", "crashed")
    assert "line 4 in stuck" in hung.record.error
    assert not any(map(running, noted(tmp_path, "hanging")))


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("on_workers", [False, True])
def test_a_stopped_command_leaves_no_kernel_and_no_jvm(fleet, scheduler, tmp_path, on_workers, sign):
    find_java() or missing_tool("Java")
    file = own_notebook(tmp_path, JVM, "stuck()", repeats=3)
    process = subprocess.Popen(
        [*REPROKIT, "run", file, *(["--scheduler", scheduler] if on_workers else ["--jobs", "2"])],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(fleet.folder)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    until(lambda: len(noted(tmp_path, "hanging")) == 2)  # so both run at once
    process.send_signal(sign)
    errors = process.communicate(timeout=60)[1]

    started = noted(tmp_path, "hanging") + noted(tmp_path, "child")
    assert len(started) == 6
    until(lambda: not any(map(running, started)) and not list(fleet.folder.glob("reprokit-*")))
    runs = find_runs(os.environ["REPROKIT_STORE"])
    if sign == signal.SIGINT:
        assert (process.returncode, "Traceback" in errors) == (130, False), errors
        assert ["interrupted in cell 5" in run.record.error for run in runs] == [True, True]
    else:
        assert runs == []


def test_cuda_fails_clearly_where_no_worker_has_a_gpu_and_a_lost_scheduler_ends_the_command(fleet, tmp_path):
    os.killpg(fleet.processes[2].pid, signal.SIGKILL)
    until(lambda: len(fleet.client.nthreads()) == 1)
    stop = f"os.kill({fleet.processes[0].pid}, 9)\nstuck()"
    done, _ = reprokit_run(
        own_notebook(tmp_path, stop, matrix={"device": ["cuda", "cpu"]}), "--scheduler", fleet.file
    )

    (cuda,) = find_runs(os.environ["REPROKIT_STORE"])
    assert (cuda.record.status, "no GPU among its 1 worker" in cuda.record.error) == ("failed", True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "distributed.client" not in done.stderr
    assert "the scheduler went away" in done.stderr.splitlines()[-1]


def test_a_scheduler_that_is_not_there_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("kit.execute.dispatch.scheduler.CONNECT_SECONDS", 0.3)
    address = f"tcp://{HOST}:{free_ports(1)[0]}"
    for scheduler, message in {
        address: "cannot reach the scheduler",
        "gone.json": "is no scheduler file",
    }.items():
        with pytest.raises(KitError, match=message):
            run_experiment(own_notebook(tmp_path), scheduler=scheduler)
