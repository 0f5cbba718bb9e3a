"""The scorer against H2O's own Java scorer for MOJOs."""

import csv
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from kit.engines.h2o.cluster import own_cluster
from kit.engines.h2o.jvm import find_java
from kit.numeric import absolute_gap
from kit.trees.mojo.reader import parse
from kit.trees.scoring.score import predict
from tests.conftest import missing_tool
from tests.trees.scoring.models import training_data

ROWS = 3000


def edge_columns(forest):
    """Each cell is a threshold of its feature, a step from one, a level, or something odd."""
    random, nodes, columns = np.random.default_rng(0), forest.nodes, {}
    for index, feature in enumerate(forest.spec.features):
        at = nodes.threshold[nodes.feature == index]
        near = np.concatenate([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf), [0]])
        usual = feature.levels or near[np.isfinite(near)].tolist()
        odd = [None, "unseen"] if feature.levels else [None, np.inf, -np.inf]
        pools = [odd if chance < 0.1 else usual for chance in random.random(ROWS)]
        columns[feature.name] = [pool[random.integers(len(pool))] for pool in pools]
    return columns


def scored_in_java(model, columns, folder):
    jar = Path(find_spec("h2o").origin).parent / "backend" / "bin" / "h2o.jar"
    spelled = {None: "NA", np.inf: "Infinity", -np.inf: "-Infinity"}
    with (folder / "in.csv").open("w", newline="") as file:
        rows = ([spelled.get(cell, cell) for cell in row] for row in zip(*columns.values(), strict=True))
        csv.writer(file).writerows([columns, *rows])
    options = ["--mojo", model, "--input", folder / "in.csv", "--output", folder / "out.csv", "--decimal"]
    subprocess.run(
        [find_java(), "-cp", jar, "hex.genmodel.tools.PredictCsv", *options], check=True, timeout=120
    )
    with (folder / "out.csv").open() as file:
        return list(csv.reader(file))[1:]


@pytest.fixture(scope="module")
def training_frame():
    import h2o

    if not find_java():
        missing_tool("Java")
    if h2o.__version__ != "3.46.0.11":
        pytest.skip("later releases of H2O do not export MOJOs without a licence")
    x, y = training_data()
    many = np.random.default_rng(0).integers(0, 150, len(y))
    columns = {
        "plain": x[:, 0].tolist(),
        "gappy": [None if np.isnan(value) else value for value in x[:, 2].tolist()],
        "few": ["NA" if np.isnan(code) else f"k{code % 6:.0f}" for code in x[:, 4]],
        "many": [f"m{code:03}" for code in many],
        "amount": (y + many % 4 + many / 30 + 3 * np.isnan(x[:, 2])).tolist(),
        "kind": np.where(y + many % 4 > 2, "high", "low").tolist(),
    }
    with own_cluster(threads=1):
        yield h2o.H2OFrame(
            columns, na_strings=["NA"], column_types=dict.fromkeys(["few", "many", "kind"], "enum")
        )


@pytest.mark.parametrize(
    ("estimator", "target", "params"),
    [
        ("H2OGradientBoostingEstimator", "amount", {}),
        ("H2OGradientBoostingEstimator", "kind", {"nbins_cats": 8}),
        ("H2ORandomForestEstimator", "kind", {}),
    ],
)
def test_predictions_match_at_every_kind_of_edge(training_frame, tmp_path, estimator, target, params):
    import h2o.estimators

    model = getattr(h2o.estimators, estimator)(ntrees=8, max_depth=7, min_rows=2, seed=1, **params)
    model.train(x=["plain", "gappy", "few", "many"], y=target, training_frame=training_frame)
    path = Path(model.download_mojo(str(tmp_path)))
    forest = parse(path.read_bytes())
    assert set(forest.nodes.feature[forest.nodes.categorical]) == {2, 3}
    columns = edge_columns(forest)
    ours = predict(forest, pa.table(columns))
    theirs = scored_in_java(path, columns, tmp_path)
    numbers = np.column_stack(list(ours.numbers.values()))
    expected = np.array([row[bool(ours.label) :] for row in theirs], float)
    if ours.label:
        assert ours.texts["predict"].to_pylist() == [row[0] for row in theirs]
        assert absolute_gap(numbers, expected).max() <= 4 * np.finfo(float).eps
    else:
        np.testing.assert_array_equal(numbers, expected)
