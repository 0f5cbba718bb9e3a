"""Train tiny H2O models, and save their MOJOs with their rows and the cluster's predictions.

Run it with a release that exports MOJOs: python tests/trees/saved/make_h2o.py
"""

import io
import tempfile
import zipfile
from pathlib import Path

import h2o
import numpy as np
import pandas as pd
from h2o.backend import H2OLocalServer
from h2o.estimators import H2OGradientBoostingEstimator as GBM
from h2o.estimators import H2ORandomForestEstimator as DRF

CALIBRATED = {"calibrate_model": True}
# name: the estimator, the target, the parameters
CASES = {
    "gaussian": (GBM, "number", {"max_depth": 4}),
    "binned-levels": (GBM, "number", {"nbins_cats": 4, "max_depth": 4}),
    "sorted-levels": (GBM, "number", {"categorical_encoding": "sort_by_response"}),
    "poisson-offset": (GBM, "count", {"distribution": "poisson", "offset_column": "shift"}),
    "single-leaf": (GBM, "number", {"min_split_improvement": 0.99}),
    "bernoulli-offset": (GBM, "binary", {"offset_column": "shift"}),
    "quasibinomial": (GBM, "flag", {"distribution": "quasibinomial"}),
    "two-class-multinomial": (GBM, "binary", {"distribution": "multinomial"}),
    "balanced": (GBM, "classes", {"balance_classes": True}),
    "platt": (GBM, "binary", CALIBRATED | {"balance_classes": True}),
    "isotonic": (GBM, "binary", CALIBRATED | {"calibration_method": "IsotonicRegression"}),
    "forest": (DRF, "number", {"max_depth": 12, "min_rows": 1}),
    "forest-binary": (DRF, "binary", {}),
    "forest-double": (DRF, "binary", {"binomial_double_trees": True}),
    "forest-classes": (DRF, "classes", {}),
    "one-hot": (GBM, "number", {"categorical_encoding": "one_hot_explicit"}),
    "eigen": (GBM, "number", {"categorical_encoding": "eigen"}),
}


def table(count, seed):
    """Eighths survive H2O's parser unchanged."""
    random = np.random.default_rng(seed)
    x, gap, shift = random.integers(-40, 40, (3, count)) / 8
    few, many = random.integers(0, 4 + seed, count), random.integers(0, 90 + 9 * seed, count)
    absent = random.random((3, count)) < 0.15
    number = x / 2 + few % 2 + np.sin(many) * 2 + 3 * absent[0] - 3 * absent[1] + random.normal(size=count)
    return pd.DataFrame(
        {
            "x": x,
            "gap": np.where(absent[0], np.nan, gap),
            "few": np.where(absent[1], None, np.array(["é", "a\\b", "c c", "日本", "new"])[few]),
            "many": np.where(absent[2], None, [f"m{level:02d}" for level in many]),
            "shift": shift / 8,
            "number": number,
            "count": np.abs(number).round(),
            "flag": (number > 1) * 1,
            "binary": np.where(number > 1, "yes", "no"),
            "classes": np.array(["low", "mid", "top"])[np.digitize(number, [0, 3])],
        }
    )


def without_details(path):
    """The details describe the machine that trained the model."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            if not name.startswith("experimental"):
                copy.writestr(name, source.read(name))
    return content.getvalue()


def main():
    server = H2OLocalServer.start(nthreads=1, max_mem_size=2**29, verbose=False)
    h2o.connect(server=server, verbose=False)
    h2o.no_progress()
    path = Path(__file__).with_name("h2o-3.46.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as folder:
        scored = table(100, 1).iloc[:, :5]
        archive.writestr("rows.csv", scored.to_csv(index=False))
        kinds = {"few": "enum", "many": "enum"}
        train, rows = (
            h2o.H2OFrame(frame, column_types=kinds, na_strings=["", "nan"])
            for frame in (table(400, 0), scored)
        )
        for case, (estimator, target, parameters) in CASES.items():
            if "calibrate_model" in parameters:
                parameters = parameters | {"calibration_frame": train}
            model = estimator(**{"ntrees": 3, "max_depth": 3, "seed": 1} | parameters)
            model.train(["x", "gap", "few", "many"], target, train)
            archive.writestr(f"{case}.mojo", without_details(model.download_mojo(f"{folder}/model.zip")))
            predictions = model.predict(rows)
            if case == "quasibinomial":  # H2O cannot export its labels
                predictions = predictions.drop("predict")
            archive.writestr(f"{case}.csv", predictions.get_frame_data())
        with Path(h2o.download_model(model, folder)).open("rb") as binary:
            archive.writestr("binary-model-start", binary.read(64))
    server.shutdown()


if __name__ == "__main__":
    main()
