"""Small real models and the rows behind them."""

import dataclasses
import json
from functools import cache

import msgspec
import numpy as np
import pandas as pd
import pytest
import xgboost
from click.testing import CliRunner
from packaging.version import Version

import kit
from kit.cli import main
from kit.runs.record import PREDICTIONS_FILE
from kit.runs.store import new_identity, write_run
from kit.tables.stored import write_stored

needs_level_names = pytest.mark.skipif(
    Version(xgboost.__version__) < Version("3.1"), reason="before 3.1, XGBoost keeps no names of levels"
)
LEVELS = ["ash", "birch", "cedar", "elm", "fir", "oak"]


@cache
def rows(count=600):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(count, 3)), columns=["height", "slope", "rain"])
    x["wood"] = pd.Categorical(rng.choice(LEVELS, count), LEVELS)
    signal = x.height - x.slope * x.rain + x.wood.cat.codes % 2 + rng.normal(scale=0.3, size=count)
    x.loc[rng.random(count) < 0.1, "slope"] = np.nan
    return x, pd.Series(np.digitize(signal, [0, 1]), name="grade")


def booster(x=None, y=None, *, rounds=4, **params):
    x, y = rows()[0] if x is None else x, rows()[1] if y is None else y
    params = {"objective": "multi:softprob", "num_class": 3, "max_depth": 4, "nthread": 1} | params
    return xgboost.train(params, xgboost.DMatrix(x, y, enable_categorical=True), rounds)


def recorded(store, *, experiment="trial", score=None, tags=None, **params):
    x, y = rows()
    score = x if score is None else score
    return kit.record(
        booster(**params), score=score, train=(x, y), store=store, experiment=experiment, tags=tags
    )


def reprokit(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def reprokit_json(*arguments):
    """The exit status and the document, which must be strict JSON."""

    def refuse(token):
        raise AssertionError(f"{token} is not JSON")

    done = reprokit(*arguments, "--json")
    assert done.stdout, done.stderr
    return done.exit_code, json.loads(done.stdout, parse_constant=refuse)


def with_other_predictions(run, store):
    """The same model as a new run, whose engine is said to have predicted otherwise for one row."""
    predictions = run.predictions()
    changed = {name: np.append(values[:-1], values[-1] / 2) for name, values in predictions.numbers.items()}
    files = {name: run.read(name) for name in run.record.files}
    files[PREDICTIONS_FILE] = write_stored(dataclasses.replace(predictions, numbers=changed))
    identity, created = new_identity()
    return write_run(store, msgspec.structs.replace(run.record, id=identity, created=created), files)
