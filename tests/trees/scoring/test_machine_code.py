"""The machine code is kept between processes, and a cache that is damaged or closed costs only time."""

import os
import subprocess
import sys

import numpy as np
import pytest

from kit.trees.scoring import plan, walk
from kit.trees.scoring.inputs import Encoder
from kit.trees.scoring.score import margins
from tests.trees.scoring.models import as_table, lightgbm_model, training_data, xgboost_model

ADD_ONE = """
import sys, numpy
from kit.trees.scoring.machine_code import call
sums, zero = numpy.zeros((1, 1)), numpy.zeros(1, int)
call("add_leaves", sums, numpy.ones((1, 1)), zero, zero, zero, 1, 1, 1, 1)
assert sums == 1
print("numba" in sys.modules)
"""


def compiles(cache):
    environment = os.environ | {"REPROKIT_CACHE": str(cache)}
    return subprocess.check_output([sys.executable, "-c", ADD_ONE], env=environment, text=True) == "True\n"


def test_only_the_first_process_compiles_and_damaged_code_is_made_again(tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    (file,) = (tmp_path / "scoring").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "a file").touch()
    assert compiles(tmp_path / "a file")


@pytest.mark.parametrize("most_swept", [0, 20, 10_000])
@pytest.mark.parametrize("rows", [1, 15, 2048, 5001])
@pytest.mark.parametrize("engine", ["xgboost", "lightgbm"])
def test_sweeping_and_partitioning_find_the_engines_leaves(monkeypatch, engine, rows, most_swept):
    monkeypatch.setattr(plan, "MOST_SWEPT", most_swept)
    monkeypatch.setattr(walk, "NUMPY_STEPS", -1)
    (x, y), (scored, _) = training_data(), training_data(seed=1, rows=rows)
    if engine == "xgboost":
        booster, forest = xgboost_model(x, y, categorical=False, max_depth=7, gamma=1)
        expected = booster.inplace_predict(scored)
    else:
        booster, forest = lightgbm_model(x, y, categorical=False, num_leaves=60, min_gain_to_split=3)
        expected = booster.predict(scored)
    walker, trees = walk.Walker(forest), np.arange(len(forest.trees))
    sums = walker.start(rows)
    walker.add(sums, trees, walker.leaves(Encoder(forest.spec, as_table(scored)).matrix(slice(None)), trees))
    assert np.array_equal(sums[0], expected)


@pytest.mark.parametrize("setting", ["NUMBA_DISABLE_JIT=1", "NUMBA_BOUNDSCHECK=1", "NUMBA_OPT=0"])
def test_numba_set_up_for_debugging_leaves_the_work_to_numpy(monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    monkeypatch.setattr(walk, "NUMPY_STEPS", -1)
    monkeypatch.delattr(walk, "_compiled")
    x, y = training_data()
    booster, forest = lightgbm_model(x, y)
    assert np.array_equal(margins(forest, as_table(x))[:, 0], booster.predict(x))
