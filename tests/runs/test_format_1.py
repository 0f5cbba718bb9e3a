"""Runs of format 1, as the first release wrote them. Every later release must read them whole."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import kit
from kit.runs.store import find_runs
from kit.runs.verify import verify_runs
from tests.samples import with_other_predictions

SAVED = Path(__file__).parent / "saved/format-1.zip"


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "h2o"])
def test_a_saved_run_opens_verifies_and_compares_whole(engine, tmp_path):
    shutil.unpack_archive(SAVED, tmp_path)
    (run,) = find_runs(tmp_path / engine)
    assert (run.record.format, run.record.engine, run.record.status) == (1, engine, "ok")
    assert holds(msgspec.to_builtins(run.record), json.loads(run.fetch("run.json")))
    assert verify_runs(run.path) == {run.path: []}

    (zipped,) = (each for each in find_runs(SAVED) if each.record.engine == engine)
    same = kit.compare(run, zipped).to_dict()
    assert (same["verdict"], same["unchecked"]) == ("identical", [])
    assert (same["trees"]["compared"], same["rows"]["compared"]) == (14, 200)
    (model,) = Path(run.path).glob("model.*")
    assert kit.compare(run, model).to_dict()["trees"]["verdict"] == "identical"
    changed = kit.compare(run, with_other_predictions(run, tmp_path / "changed")).to_dict()
    assert (changed["verdict"], changed["rows"]["differing"]) == ("different", 1)
