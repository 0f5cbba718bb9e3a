"""A small table with every kind of column, and plain scripts that train on it without the kit."""

import numpy as np
import pandas as pd

from kit.engines.assemble import assemble_job
from kit.engines.job import load_job
from kit.engines.parameters import to_parameters
from kit.engines.table import load_engine
from kit.runs.store import write_run

FEATURES = ["size", "count", "soil type", "wet"]
TARGETS = ["amount", "sold", "grade"]
LABELS = {"amount": None, "sold": ("no", "yes"), "grade": ("2", "7", "10")}
ROLES = {"id": "plot", "weight": "w", "exclude": ["shift", *TARGETS]}


def sample(rows=600, seed=0):
    random = np.random.default_rng(seed)
    size = random.normal(size=rows).round(3)
    soil = random.choice(["sand", "clay", "peat", "loam", "chalk"], rows)
    signal = size + (soil == "clay") - (soil == "peat") + random.normal(size=rows) / 2
    return pd.DataFrame(
        {
            "plot": [f"plot-{seed}-{row}" for row in range(rows)],
            "size": np.where(random.random(rows) < 0.1, np.nan, size),
            "count": random.integers(0, 50, rows),
            "soil type": pd.Series(soil).mask(random.random(rows) < 0.1),
            "wet": random.random(rows) < 0.3,
            "w": random.integers(1, 4, rows) / 2,
            "shift": random.integers(-2, 3, rows) / 4,
            "amount": signal.round(3),
            "sold": np.where(signal > 0, "yes", "no"),
            "grade": np.array([2, 7, 10])[np.digitize(signal, [-0.5, 0.5])],
        }
    )


def write_samples(folder):
    for name, rows, seed in (("train", 600, 0), ("valid", 200, 1), ("test", 150, 2)):
        sample(rows, seed).to_csv(folder / f"{name}.csv", index=False)
    return folder


def job_of(folder, **values):
    base = {"experiment": "sample", "data": str(folder / "train.csv"), "target": "amount", "threads": 1}
    return load_job(to_parameters(base | ROLES | values))


def train_run(engine, folder, store, **values):
    """What a notebook does, without its kernel."""
    job = job_of(folder, engine=engine, **values)
    return write_run(store, *assemble_job(job, load_engine(engine).train(job), seconds=0.0))


def plain_script(engine, folder, target, params, *, rounds, early_stopping=None, offset=None):
    """The model's file, and its outputs for test.csv."""
    frames = {name: pd.read_csv(folder / f"{name}.csv") for name in ("train", "valid", "test")}
    labels = sorted(frames["train"][target].unique()) if LABELS[target] else []
    parts = {}
    for name, frame in frames.items():
        rows = frame[FEATURES].astype({"soil type": "category"})
        outcome = frame[target].map(labels.index) if labels else frame[target]
        parts[name] = rows, outcome, frame["w"], frame[offset] if offset else None
    if len(labels) > 2:
        params = params | {"num_class": len(labels)}
    return {"xgboost": _xgboost, "lightgbm": _lightgbm}[engine](
        folder, parts, params, len(labels), rounds, early_stopping
    )


def _xgboost(folder, parts, params, classes, rounds, early_stopping):
    import xgboost

    objective = {0: "reg:squarederror", 2: "binary:logistic", 3: "multi:softprob"}[classes]
    train, valid, test = (
        xgboost.DMatrix(x, y, weight=w, base_margin=o, enable_categorical=True)
        for x, y, w, o in parts.values()
    )
    model = xgboost.train(
        {"objective": objective, "nthread": 1} | params,
        train,
        rounds,
        evals=[(valid, "valid")],
        early_stopping_rounds=early_stopping,
        verbose_eval=False,
    )
    model.save_model(folder / "plain.json")
    used = model.best_iteration + 1 if early_stopping else rounds
    return folder / "plain.json", model.predict(test, iteration_range=(0, used))


def _lightgbm(folder, parts, params, classes, rounds, early_stopping):
    import lightgbm

    objective = {0: "regression", 2: "binary", 3: "multiclass"}[classes]
    train, valid, _ = (lightgbm.Dataset(x, y, weight=w, init_score=o) for x, y, w, o in parts.values())
    model = lightgbm.train(
        {"objective": objective, "num_threads": 1, "verbosity": -1} | params,
        train,
        rounds,
        valid_sets=[valid],
        callbacks=[lightgbm.early_stopping(early_stopping, verbose=False)] if early_stopping else [],
    )
    model.save_model(folder / "plain.txt")
    rows, *_, offset = parts["test"]
    return folder / "plain.txt", model.predict(rows) + (0 if offset is None else offset.to_numpy())
