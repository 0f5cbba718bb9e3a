"""CUDA against the CPU: live where there is a GPU, and from kept runs. See docs/many-machines.md."""

import os
import subprocess
from pathlib import Path

import msgspec
import pytest

import kit
from kit.execute.experiment import run_experiment
from kit.runs.record import NOTEBOOK_FILE
from kit.runs.store import find_runs, write_run
from tests.conftest import ROOT
from tests.execute.commands import has_gpu, stored_bytes, write_parameters

KEEP = "REPROKIT_KEEP_GPU_RUNS"
KEPT = sorted({record.parents[1] for record in Path(__file__).parent.glob("gpu_runs/*/*/run.json")})
# The devices draw rows from other random streams, so sampling makes sure that they differ.
SETTINGS = {"engine": "xgboost", "data": "synthetic-covertype:2000", "target": "Elevation", "rounds": 4}
SETTINGS |= {"seed": 1, "threads": 1, "params": {"subsample": 0.5, "max_depth": 4}}
_NEUTRAL = {"host.name": "host", "python.executable": "python", "git.commit": None, "git.dirty": None}


def train(folder, device, repeats):
    file = write_parameters(folder, device=device, repeats=repeats, **SETTINGS)
    runs = run_experiment(file, store=folder / "store")
    assert [run.record.error for run in runs] == [None] * repeats
    return runs


def keep(runs, folder):
    """Copies under one experiment, less the notebook and what names the machine."""
    for run in runs:
        environment = run.record.environment | _NEUTRAL
        record = msgspec.structs.replace(run.record, experiment=folder.name, environment=environment)
        files = {name: run.read(name) for name in record.files if name != NOTEBOOK_FILE}
        write_run(folder.parent, record, files)


def check(runs):
    first, again, cpu = runs
    assert [run.record.training.device for run in runs] == ["cuda", "cuda", "cpu"]
    assert [run.record.scorer.mismatches for run in runs] == [0, 0, 0]
    for key in ("gpu.name", "gpu.driver", "gpu.driver_cuda", "build.cuda", "build.distribution"):
        assert first.record.environment[key] not in (None, "none"), key
    assert kit.compare(first, again).verdict == "identical"
    for pair in ((first, cpu), (cpu, again)):
        found = kit.compare(*pair)
        assert found.verdict == "different"
        assert (found.causes[0].cause, found.causes[0].confidence) == ("device", "likely")


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    if not has_gpu():
        pytest.skip("needs a GPU")
    folder = tmp_path_factory.mktemp("cuda")
    runs = [*train(folder, "cuda", 2), *train(folder, "cpu", 1)]
    if KEEP in os.environ:
        keep(runs, Path(os.environ[KEEP]).absolute())
    return runs


@pytest.mark.gpu
def test_cuda_repeats_and_differs_from_the_cpu_by_its_device(live):
    check(live)


@pytest.mark.gpu
def test_the_gpu_the_driver_and_the_build_on_record_are_the_machines(live):
    import xgboost

    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    name, driver = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    environment = live[0].record.environment
    assert name in environment["gpu.name"].split(", ")
    assert environment["gpu.driver"] == driver
    assert environment["build.cuda"] == ".".join(map(str, xgboost.build_info()["CUDA_VERSION"]))


@pytest.mark.parametrize("folder", KEPT, ids=[folder.name for folder in KEPT])
def test_kept_gpu_runs(folder):
    check(find_runs(folder))


def test_a_kept_run_is_the_same_model_and_names_no_machine(tmp_path):
    (run,) = train(tmp_path, "cpu", 1)
    keep([run], tmp_path / "kept" / "card")
    (kept,) = find_runs(tmp_path / "kept" / "card")
    assert kit.compare(run, kept).verdict == "identical"
    assert kept.record.environment["host.name"] == "host"
    assert not any(os.fsencode(path) in stored_bytes(kept) for path in (tmp_path, ROOT))
    assert not any("/" in str(value) for value in kept.record.environment.values())
