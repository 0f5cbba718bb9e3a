"""Runs that were copied by hand: as folders and as zips."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from kit.runs.store import find_runs
from tests.samples import recorded, reprokit, reprokit_json


@pytest.fixture
def run(tmp_path):
    return recorded(tmp_path / "far")


def zipped(run, file, *, prefix="", changes=None):
    files = {path.name: path.read_bytes() for path in Path(run.path).iterdir()} | (changes or {})
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return file


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("prefix", [None, "", "outputs/trial/copy/", "../../"])
def test_a_copy_is_compared_verified_and_added_once(run, tmp_path, prefix):
    if prefix is None:
        copy = shutil.copytree(run.path, tmp_path / "renamed")
    else:
        copy = zipped(run, tmp_path / "copy.zip", prefix=prefix, changes={"../outside": b"x"})
    assert reprokit_json("compare", copy, recorded(tmp_path / "near").path)[1]["verdict"] == "identical"
    assert (
        reprokit_json("compare", copy, recorded(tmp_path / "near", eta=1).path)[1]["verdict"] == "different"
    )
    assert reprokit("verify", copy).exit_code == 0
    before = contents(tmp_path)
    for new in (True, False):
        status, document = reprokit_json("add", copy, "--store", tmp_path / "store")
        assert (status, [each["added"] for each in document["runs"]]) == (0, [new])
    assert contents(tmp_path) == before | {
        "store" / name: it for name, it in contents(tmp_path / "far").items()
    }


def test_a_zip_of_an_experiment_is_that_experiment(run, tmp_path):
    recorded(tmp_path / "far", eta=1)
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "far")
    assert reprokit_json("compare", archive)[1]["verdict"] == "different"
    assert reprokit("add", archive, "--store", tmp_path / "store").exit_code == 0
    assert len(find_runs(tmp_path / "store")) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "../../out"}, "cannot be a run's id"),
        ({"experiment": "../out"}, "cannot name an experiment"),
        ({"files": {"../out": {"sha256": "", "size": 0}}}, "outside its run"),
        ({"files": {"trees.parquet": {"sha256": "", "size": 0}}}, "trees.parquet is damaged"),
        ({"files": {"gone": {"sha256": "", "size": 0}}}, "gone does not exist"),
        ({"format": 2}, "upgrade"),
    ],
)
def test_one_bad_run_stops_all_from_being_added(run, tmp_path, change, message):
    record = json.dumps(json.loads(run.fetch("run.json")) | change)
    bad = zipped(run, tmp_path / "bad.zip", changes={"run.json": record})
    before = contents(tmp_path)
    done = reprokit("add", run.path, bad, "--store", tmp_path / "deep/store")
    assert (done.exit_code, message in done.stderr, contents(tmp_path)) == (2, True, before), done.stderr


def test_a_zip_that_expands_without_measure_or_is_cut_short_is_refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr("kit.tables.archives.MAX_BYTES", 1 << 20)
    bomb = zipped(run, tmp_path / "bomb.zip", changes={"trees.parquet": bytes(20 << 20)})
    for command in (["add", bomb], ["verify", bomb], ["compare", bomb, run.path]):
        assert "expands past the limit" in reprokit(*command).stderr
    bomb.write_bytes(bomb.read_bytes()[:-50])
    assert "holds no run" in reprokit("add", bomb).stderr
    assert reprokit("compare", bomb, run.path).exit_code == 2


def test_a_stored_run_is_never_replaced(run, tmp_path):
    record = json.dumps(json.loads(run.fetch("run.json")) | {"tags": {"new": "tag"}})
    changed = zipped(run, tmp_path / "changed.zip", changes={"run.json": record})
    assert "runs never change" in reprokit("add", changed, "--store", tmp_path / "far").stderr
    same = zipped(run, tmp_path / "same.zip")
    Path(run.path, "trees.parquet").write_bytes(b"")
    assert "has this run already, but" in reprokit("add", same, "--store", tmp_path / "far").stderr
