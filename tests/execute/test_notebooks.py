"""The packaged XGBoost and LightGBM notebooks, in each of the ways to run them."""

import functools
import json
import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nbclient
import nbformat
import pytest

import kit
from kit.errors import KitError
from kit.execute import steps
from kit.execute.packaged import packaged
from kit.runs.store import find_runs
from tests.engines.samples import ROLES, plain_script, write_samples
from tests.execute.commands import SMALL, code_cells, reprokit_run, stored_bytes, write_parameters

ENGINES = ["xgboost", "lightgbm"]


def notebook_of(engine):
    return packaged("notebooks") / f"train_{engine}.ipynb"


def papermill(engine, folder, *options):
    command = [sys.executable, "-m", "papermill", notebook_of(engine), folder / "out.ipynb", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def by_hand(engine, folder, edit):
    notebook = nbformat.read(notebook_of(engine), 4)
    next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])).source += edit
    nbclient.execute(notebook, cwd=str(folder))


@pytest.mark.parametrize("engine", ENGINES)
def test_three_ways_give_the_model_of_a_plain_script(engine, tmp_path):
    (tmp_path / "project").mkdir()
    project, store = write_samples(tmp_path / "project"), os.environ["REPROKIT_STORE"]
    params = {"colsample_bytree": 0.5, "eta": 0.5}
    asked = {
        "data": "train.csv",
        "valid": "valid.csv",
        "score": "test.csv",
        "target": "sold",
        "params": params,
    }
    asked |= ROLES | {"rounds": 40, "early_stopping": 2, "threads": 1}
    file = write_parameters(project, engine=engine, seed=1, **asked)

    done, (run,) = reprokit_run(file, "-p", "seed", "7", cwd=tmp_path)
    assert done.returncode == 0
    assert (
        papermill(engine, tmp_path, "-p", "parameters", "project/trial.yaml", "-p", "seed", "7").returncode
        == 0
    )
    edit = "".join(
        f"\n{key} = {value!r}" for key, value in (asked | {"seed": 7, "experiment": "trial"}).items()
    )
    by_hand(engine, project, edit)

    runs = find_runs(store)
    assert len(runs) == 3
    assert kit.compare(*runs).verdict == "identical"
    assert all(other.record.parameters == run.record.parameters for other in runs)
    plain, _ = plain_script(engine, project, "sold", params | {"seed": 7}, rounds=40, early_stopping=2)
    assert kit.compare(run, plain).verdict == "identical"
    assert all(cell.execution_count for cell in code_cells(run))
    assert b"plot-" not in run.read("notebook.ipynb") + json.dumps(run.record.notes).encode()
    assert b"valid.auc" in run.read("notebook.ipynb")


def test_a_notebook_left_as_it_is_trains_on_built_in_data(tmp_path):
    by_hand("xgboost", tmp_path, "")
    (run,) = find_runs(os.environ["REPROKIT_STORE"])
    assert (run.record.parameters["data"], run.forest().spec.outputs) == ("synthetic-covertype", 7)


def test_papermill_does_not_get_away_with_a_misspelt_key(tmp_path):
    done = papermill("xgboost", tmp_path, "-p", "round", "3")
    assert done.returncode != 0
    assert "did you mean 'rounds'" in done.stderr
    assert not Path(os.environ["REPROKIT_STORE"]).exists()


def test_a_notebook_on_its_own_trains_the_first_cell_of_a_matrix(tmp_path, capsys):
    file = write_parameters(tmp_path, **SMALL, matrix={"engine": ["xgboost", "lightgbm"], "seed": [4, 5]})
    asked = steps.load_settings("lightgbm", {"parameters": file, "params": "{eta: 1e-3}"}).parameters
    assert (asked.engine, asked.seed, asked.params) == ("lightgbm", 4, {"eta": 0.001})
    assert "first of 2 matrix cells" in capsys.readouterr().out
    with pytest.raises(KitError, match="asks for xgboost"):
        steps.load_settings("lightgbm", {"parameters": write_parameters(tmp_path, engine="xgboost")})


@pytest.mark.parametrize("engine", ENGINES)
def test_no_output_is_committed_and_every_key_is_declared(engine):
    cells = [cell for cell in nbformat.read(notebook_of(engine), 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    assert sorted(steps._assigned(cells[0].source)) == sorted(steps._DECLARED)


def test_credentials_reach_the_server_and_nothing_else(tmp_path):
    write_samples(tmp_path)

    class Guarded(SimpleHTTPRequestHandler):
        def send_head(self):
            return super().send_head() if self.path.endswith("?token=hunter2") else self.send_error(403)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Guarded, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/train.csv"
        matrix = {"data": [f"http://me:hunter2@{place}?token=hunter2"]}
        file = write_parameters(tmp_path, engine="xgboost", target="amount", rounds=1, matrix=matrix, **ROLES)
        done, (run,) = reprokit_run(file)
        server.shutdown()
    assert run.record.status == "ok"
    assert run.record.parameters["data"] == run.record.data["train"].location == f"http://{place}"
    assert b"hunter2" not in stored_bytes(run) + (done.stdout + done.stderr).encode()
