"""Real model files for the readers' tests, and ways to edit them."""

import dataclasses
import io
import json
import zipfile
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

SAVED = Path(__file__).with_name("saved")
RELEASES = ["1.3", "1.5", "1.7", "2.1", "3.0", "3.1", "3.2", "3.3", "3.4", "3.5"]


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def zipped(files, *, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


@cache
def saved(name):
    """The files that a release wrote; see the scripts in `saved`."""
    return unzipped((SAVED / f"{name}.zip").read_bytes())


def array(content):
    return np.load(io.BytesIO(content))


def bare_table(rows):
    return pa.table({str(index): column for index, column in enumerate(rows.T)})


def edited_json(content, change):
    document = json.loads(content)
    change(document["learner"])
    return json.dumps(document).encode()


def replaced(content, old, new):
    assert old in content
    return content.replace(old, new, 1)


def edited_mojo(case, old, new, *, name="model.ini"):
    files = unzipped(saved("h2o-3.46")[f"{case}.mojo"])
    return zipped(files | {name: replaced(files[name], old, new)})


def differences(a, b, *, statistics=True):
    """The names of the fields that differ, but for `about`."""
    specs = [msgspec.to_builtins(forest.spec) | {"about": None} for forest in (a, b)]
    names = {name for name in specs[0] if repr(specs[0][name]) != repr(specs[1][name])}
    for first, second in ((a.trees, b.trees), (a.nodes, b.nodes)):
        for field in dataclasses.fields(first):
            if not np.array_equal(getattr(first, field.name), getattr(second, field.name), equal_nan=True):
                names.add(field.name)
    return names if statistics else names - {"gain", "cover"}


def numbers(predictions):
    return np.column_stack(list(predictions.numbers.values()))


@cache
def lightgbm_text():
    from tests.trees.scoring.models import lightgbm_model, training_data

    booster, _ = lightgbm_model(*training_data(rows=200), rounds=3, num_leaves=5)
    return booster.model_to_string().encode()
