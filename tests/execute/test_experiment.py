"""`reprokit run`, on real kernels."""

import json
import os
import signal
import subprocess
import sys
import time

import nbformat
import pytest

import kit
from kit.errors import KitError
from kit.execute.experiment import run_experiment
from kit.execute.packaged import packaged
from kit.runs.store import find_runs
from tests.execute.commands import (
    REPROKIT,
    SMALL,
    STORE_EMPTY_RUN,
    code_cells,
    has_gpu,
    reprokit_run,
    running,
    stored_bytes,
    write_notebook,
    write_parameters,
)

# Leaves a child outside the kernel's process group, as a JVM is, and notes both process ids.
SPAWN = """\
import os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], start_new_session=True)
with open("pids", "a") as file:
    file.write(f"{os.getpid()} {child.pid} ")
print("got this far")"""
HANG = "def stuck():\n    pathlib.Path('hanging').touch()\n    time.sleep(300)\n"
RECORD = """\
import kit, numpy, xgboost
X = numpy.arange(40.0).reshape(20, 2) + 987654
model = xgboost.train({"seed": seed, "nthread": 1}, xgboost.DMatrix(X, X[:, 0] % 3), 2)
kit.record(model, score=X, store="elsewhere", experiment="other", tags={"own": "yes"})"""


def strays(folder):
    return [pid for pid in map(int, (folder / "pids").read_text().split()) if running(pid)]


def test_a_matrix_with_repeats_runs_in_order_and_quietly(tmp_path):
    spec = tmp_path / "jupyter/kernels/python3"
    spec.mkdir(parents=True)
    (spec / "kernel.json").write_text(
        json.dumps({"argv": ["false"], "display_name": "x", "language": "python"})
    )
    matrix = {"seed": [1, 2], "params.max_depth": [2, 9]}
    file = write_parameters(
        tmp_path, engine="xgboost", repeats=2, params={"subsample": 0.5}, matrix=matrix, **SMALL
    )
    options = ["-p", "params.max_depth", "3", "--tag", "box=one", "--store", tmp_path / "store"]
    done, runs = reprokit_run(file, *options, env=os.environ | {"JUPYTER_PATH": str(tmp_path / "jupyter")})

    assert done.returncode == 0
    records = [run.record for run in runs]
    assert [(r.cell["seed"], r.repeat, r.resolved["max_depth"]) for r in records] == [
        (seed, repeat, 3) for seed in (1, 2) for repeat in (0, 1)
    ]
    assert {(r.batch, r.tags["box"], r.environment["python.executable"]) for r in records} == {
        (records[0].batch, "one", sys.executable)
    }
    assert [line[:5] for line in done.stderr.splitlines()] == [f"[{n}/4]" for n in (1, 1, 2, 2, 3, 3, 4, 4)]
    assert [kit.compare(runs[0], other).verdict for other in runs[1:3]] == ["identical", "different"]

    again = run_experiment(write_parameters(tmp_path, **records[0].parameters))
    assert kit.compare(runs[0], *again).verdict == "identical"


def test_each_way_of_failing_gets_its_status_and_the_others_still_run(tmp_path):
    endings = {
        "raise ValueError('no luck')": ("failed", "ValueError in cell 5: no luck"),
        "sys.exit(0)": ("failed", "sys.exit(0)"),
        "os._exit(3)": ("crashed", "(exit status 3) in cell 5"),
        "import ctypes; ctypes.string_at(0)": ("crashed", "in string_at"),
        "stuck()": ("timeout", "cell 4, line 3 in stuck"),
        "pass": ("failed", "recorded nothing"),
    }
    notebook = write_notebook(
        tmp_path, "params = {}", SPAWN, HANG, "exec(params['code'])", "print('the end')"
    )
    file = write_parameters(tmp_path, notebook=notebook, matrix={"params.code": list(endings)})
    done, runs = reprokit_run(file, "--timeout", 4)

    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert not strays(tmp_path)
    assert len(set((tmp_path / "pids").read_text().split())) == 2 * len(endings)
    for run, (code, (status, words)) in zip(runs, endings.items(), strict=True):
        assert (run.record.status, words in run.record.error) == (status, True), run.record.error
        cells = code_cells(run)
        assert cells[2].outputs[0].text == "got this far\n"
        assert bool(cells[-1].outputs) == (code == "pass")
    assert "4 s ran out in cell 5" in runs[4].record.error


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stores_the_current_run_and_starts_no_other(tmp_path, sign):
    file = write_parameters(
        tmp_path, notebook=write_notebook(tmp_path, "", SPAWN, HANG, "stuck()"), repeats=3
    )
    (tmp_path / "temp").mkdir()
    process = subprocess.Popen(
        [*REPROKIT, "run", file],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "temp")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "hanging").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(sign)
    _, errors = process.communicate(timeout=60)

    (run,) = find_runs(os.environ["REPROKIT_STORE"])
    assert (process.returncode, run.record.status) == (130, "failed")
    assert "interrupted in cell 5" in run.record.error
    assert run.path in errors
    assert "Traceback" not in errors
    assert not strays(tmp_path)
    assert not list((tmp_path / "temp").glob("reprokit-*"))


def test_a_model_recorded_in_the_users_notebook_lands_in_the_run_without_their_rows(tmp_path):
    listening = (
        "import psutil\nprint({c.laddr.ip for c in psutil.Process().net_connections()} - {'127.0.0.1'})"
    )
    failing = "print(X)\ndisplay(X)\nassert seed == 1, f'bad rows:\\n{X}'"
    notebook = nbformat.read(tmp_path / write_notebook(tmp_path, "seed = 0", listening, RECORD, failing), 4)
    notebook.cells[1].metadata.tags = ["keep-output"]
    nbformat.write(notebook, tmp_path / "own.ipynb")
    good, bad = run_experiment(write_parameters(tmp_path, notebook="own.ipynb", matrix={"seed": [1, 2]}))

    record = good.record
    assert (record.status, record.experiment, record.tags, record.training.seed) == (
        "ok",
        "trial",
        {"own": "yes"},
        1,
    )
    assert record.parameters["notebook"] == str((tmp_path / "own.ipynb").resolve())
    assert good.predictions().rows == 20
    assert not (tmp_path / "elsewhere").exists()
    assert code_cells(good)[2].outputs[0].text == "set()\n"
    assert "not stored" in code_cells(good)[-1].outputs[0].text
    assert (
        b"987693" not in good.read("notebook.ipynb") + bad.read("notebook.ipynb") + repr(bad.record).encode()
    )
    assert bad.record.status == "failed"  # though it had recorded its model
    assert bad.record.error == "AssertionError in cell 5: bad rows: ..."
    assert code_cells(bad)[-1].outputs[-1].traceback[0] == "Cell In[5], line 3"


def test_the_users_notebook_gets_whole_urls_and_the_run_keeps_no_credentials(tmp_path):
    urls = [f"https://me:hunter2@example.invalid/rows?part={part}" for part in (1, 2)]
    note = "with open('seen', 'a') as file:\n    print(params['url'], features, file=file)\nprint(params)"
    notebook = write_notebook(tmp_path, "params = {}", note, STORE_EMPTY_RUN)
    file = write_parameters(tmp_path, notebook=notebook, features=["a"], matrix={"params.url": urls})
    runs = run_experiment(file)
    assert (tmp_path / "seen").read_text().splitlines() == [f"{url} ['a']" for url in urls]
    assert runs[0].read("inputs.json") != runs[1].read("inputs.json")
    assert not any(text in stored_bytes(run) for run in runs for text in (b"hunter2", b"part="))


def test_runs_that_ended_together_are_all_stored_though_progress_cannot_be_printed(tmp_path):
    wait = "import os, time\nopen(f'began-{seed}', 'w').close()\ntime.sleep(300 * seed)"
    ready = "while not all(os.path.exists(f'began-{n}') for n in (1, 2)):\n    time.sleep(0.05)"
    notebook = write_notebook(tmp_path, "seed = 0", wait, ready)

    def closed_terminal(progress):
        if progress.run:
            raise OSError("closed")

    with pytest.raises(OSError, match="closed"):
        file = write_parameters(tmp_path, notebook=notebook, matrix={"seed": [0, 1, 2]})
        run_experiment(file, jobs=3, progress=closed_terminal)
    assert len(find_runs(os.environ["REPROKIT_STORE"])) == 3


def test_an_edited_copy_is_run_and_a_run_that_the_store_refuses_is_kept(tmp_path):
    store = tmp_path / "store"
    notebook = nbformat.read(packaged("notebooks") / "train_xgboost.ipynb", 4)
    notebook.cells[1].source += "\nseed = 11"
    notebook.cells.append(
        nbformat.v4.new_code_cell(f"import shutil\nshutil.rmtree('{store}')\nopen('{store}', 'w').close()")
    )
    nbformat.write(notebook, tmp_path / "copy.ipynb")
    done, (run,) = reprokit_run(
        write_parameters(tmp_path, notebook="copy.ipynb", **SMALL), "--store", store, cwd=tmp_path
    )

    assert (done.returncode, run.record.status, run.record.parameters["seed"]) == (2, "ok", 11)
    assert f"kept at {tmp_path.resolve()}/reprokit-unsent/trial/" in done.stderr
    assert len(run.forest().trees) == 2


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_fails_with_the_reason_and_the_cpu_cell_still_runs(tmp_path):
    file = write_parameters(tmp_path, engine="xgboost", matrix={"device": ["cuda", "cpu"]}, **SMALL)
    done, (cuda, cpu) = reprokit_run(file)
    assert (done.returncode, cuda.record.status, cpu.record.status) == (2, "failed", "ok")
    assert cuda.record.error.startswith("device is cuda, but")
    assert (cuda.record.training.device, cpu.record.training.device) == (None, "cpu")
    assert list(cuda.record.files) == ["notebook.ipynb", "inputs.json"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"matrix": {"params.max_depth": [2, "deep"]}}, r"max_depth.*\(in the cell params.max_depth=deep\)"),
        ({"matrix": {"target": ["Elevation", "Hight"]}}, "no column 'Hight'"),
        ({"engine": None}, "lack engine"),
        ({"notebook": "trial.yaml"}, "not a Jupyter notebook"),
        ({"notebook": "own.ipynb", "data": "gone.csv"}, "gone.csv does not exist"),
        ({"notebook": "own.ipynb", "matrix": {"seed": [1, 2]}}, "would ignore seed"),
        ({"notebook": "own.ipynb", "matrix": {"rounds": [1, 2]}}, "would ignore rounds"),
        ({"notebook": "own.ipynb", "matrix": {"threads": [1, 2]}}, "would ignore threads"),
        ({"notebook": "own.ipynb", "matrix": {"engine": ["xgboost", "h2o"]}}, "would ignore the axis engine"),
    ],
)
def test_bad_input_in_any_cell_stops_everything_before_it_starts(tmp_path, values, message):
    write_notebook(tmp_path, "rounds = threads = 1\nhow = [rounds]", "%time 1\nthreads = 4\nprint(threads)")
    with pytest.raises(KitError, match=message):
        run_experiment(
            write_parameters(tmp_path, **{"engine": "xgboost"} | SMALL | values), store=tmp_path / "s"
        )
    assert not (tmp_path / "s").exists()


def test_a_store_that_cannot_be_written_to_is_one_message_before_training(tmp_path):
    file = write_parameters(tmp_path, engine="xgboost", **SMALL)
    done, runs = reprokit_run(file, "--store", file)
    assert (done.returncode, runs, len(done.stderr.splitlines())) == (2, [], 1)
    assert f"cannot use {file}" in done.stderr
