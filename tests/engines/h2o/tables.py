import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from kit.engines.job import load_job
from kit.engines.parameters import to_parameters
from tests.execute.commands import stored_bytes

FEATURES = ["depth", "slope", "soil", "town"]


def job_of(data, **given):
    values = {"experiment": "plots", "data": str(data), "features": FEATURES, "target": "tall", "id": "plot"}
    return load_job(to_parameters(values | {"rounds": 4, "seed": 1} | given))


def unpacked_bytes(run):
    """All that a run holds, with its MOJO unpacked."""
    content = stored_bytes(run)
    for mojo in Path(run.path).glob("model.zip"):
        with zipfile.ZipFile(mojo) as archive:
            content += b"".join(map(archive.read, archive.namelist()))
    return content


def plots(rows=3000, *, seed=0):
    """Numbers with all their digits, few and many levels, and missing values that carry signal."""
    random = np.random.default_rng(seed)
    depth, slope = random.normal(size=rows), random.integers(0, 60, rows)
    soil, town = random.integers(0, 6, rows), random.integers(0, 90, rows)
    no_depth, no_soil, no_town = random.random((3, rows)) < 0.08
    effect = np.random.default_rng(1).normal(size=90) + np.arange(90) / 20
    amount = np.where(no_depth, 3, depth) + slope / 30 + np.where(no_soil, 6, soil % 3)
    amount += np.where(no_town, -4, effect[town]) + random.normal(size=rows)
    return pd.DataFrame(
        {
            "plot": [f"plot-{seed}-{row}" for row in range(rows)],
            "depth": np.where(no_depth, np.nan, depth),
            "slope": slope,
            "soil": np.where(no_soil, None, np.array(["clay", "loam", "peat", "sand", "silt", "till"])[soil]),
            "town": np.where(no_town, None, [f"town {code:02d}" for code in town]),
            "weight": random.integers(0, 4, rows) / 2,
            "shift": random.normal(size=rows).round(2) / 4,
            "amount": amount,
            "tall": np.where(amount > 5.5, "yes", "no"),
            "cover": np.array([1, 2, 10])[np.digitize(amount, [3, 6])],
        }
    )
