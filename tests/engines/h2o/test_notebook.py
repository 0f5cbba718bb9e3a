import json
import subprocess
import sys

import h2o
import papermill
import psutil
import pytest
from h2o.estimators import H2OGradientBoostingEstimator

import kit
from kit.engines.h2o.cluster import own_cluster
from kit.runs.store import find_runs
from tests.conftest import ROOT
from tests.engines.h2o.tables import FEATURES, plots

pytestmark = pytest.mark.usefixtures("java")


@pytest.fixture
def parameter_file(tmp_path):
    plots().to_csv(tmp_path / "plots.csv", index=False)
    values = {"experiment": "plots", "engine": "h2o", "data": "plots.csv", "target": "tall", "id": "plot"}
    values |= {"features": FEATURES, "rounds": 3, "seed": 1, "threads": 1, "params": {"sample_rate": 0.5}}
    (tmp_path / "plots.yaml").write_text(json.dumps(values))
    return tmp_path / "plots.yaml"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def reprokit_run(*arguments):
    return subprocess.Popen([sys.executable, "-m", "kit.cli", "run", *map(str, arguments)])


def test_papermill_the_kit_and_a_plain_script_give_one_model(parameter_file, tmp_path, monkeypatch):
    store = tmp_path / "store"
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    with reprokit_run(parameter_file, "--store", store) as runner:
        given = {"parameters": str(parameter_file), "store": str(store)}
        papermill.execute_notebook(ROOT / "notebooks/train_h2o.ipynb", tmp_path / "out.ipynb", given)
    assert runner.returncode == 0
    with own_cluster(threads=1):
        frame = h2o.import_file(str(tmp_path / "plots.csv"))
        model = H2OGradientBoostingEstimator(ntrees=3, seed=1, sample_rate=0.5).train(FEATURES, "tall", frame)
        plain = kit.record(model, score=frame, ids="plot")
    runs = find_runs(store)
    assert [kit.compare(run, plain).verdict for run in runs] == ["identical"] * 2
    assert [run.record.training.cluster["processors"] for run in runs] == [1, 1]
    shown = (tmp_path / "out.ipynb").read_text()
    assert "3 trees" in shown and "plot-0" not in shown and "clay" not in shown


def test_a_killed_kernel_leaves_no_jvm_and_no_folder(parameter_file, temporary, tmp_path):
    with reprokit_run(parameter_file, "-p", "rounds", 100_000, "--store", tmp_path / "store") as runner:
        while not list(temporary.rglob("listening")):
            with pytest.raises(subprocess.TimeoutExpired):
                runner.wait(0.1)
        (java,) = (
            each for each in psutil.Process(runner.pid).children(recursive=True) if each.name() == "java"
        )
        watcher = java.parent()
        watcher.parent().kill()
    assert runner.returncode == 2
    psutil.wait_procs([java, watcher], timeout=5)
    assert not java.is_running()
    assert not list(temporary.rglob("reprokit-h2o-*"))
    assert [run.record.status for run in find_runs(tmp_path / "store")] == ["crashed"]
