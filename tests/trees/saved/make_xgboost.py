"""Train tiny models with the importable XGBoost release, and save them with their rows and its predictions.

Run it once per release: python tests/trees/saved/make_xgboost.py
"""

import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

RELEASE = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
BINARY, CLASSES = {"objective": "binary:logistic"}, {"objective": "multi:softprob", "num_class": 3}
QUANTILES = {"objective": "reg:quantileerror", "quantile_alpha": np.array([0.49, 0.5, 0.51])}

# name: the first release that can train it, the target, the parameters
CASES = {
    "binary": ((1, 3), "binary", BINARY | {"base_score": 0.3}),
    "dart": ((1, 3), "number", {"booster": "dart", "rate_drop": 0.6, "one_drop": 1}),
    "pruned": ((1, 3), "number", {"tree_method": "exact", "gamma": 3, "max_depth": 4}),
    "parallel": ((1, 3), "number", {"num_parallel_tree": 2, "subsample": 0.7}),
    "parallel-classes": ((1, 3), "classes", CLASSES | {"num_parallel_tree": 2, "max_depth": 1}),
    "categories": ((1, 7), "number", {}),
    "targets": ((1, 7), "pair", {}),
    "vector": ((2, 0), "pair", {"multi_strategy": "multi_output_tree"}),
    "quantiles": ((2, 0), "number", QUANTILES),
    "names": ((3, 1), "number", {}),
    "accents": ((3, 1), "number", {}),
}
LEVELS = {"names": ["dd", "a", "c c", "b"], "accents": ["é", "a", "日本", "b"]}


def matrix(case, rows, label=None):
    if case in LEVELS:
        frame = pd.DataFrame({"x": rows[:, 0], "y": rows[:, 1]})
        codes = np.nan_to_num(rows[:, 2], nan=-1).astype(int)
        frame["kind"] = pd.Categorical.from_codes(codes, pd.Index(LEVELS[case], dtype=object))
        return xgboost.DMatrix(frame, label, enable_categorical=True)
    if case == "categories":
        return xgboost.DMatrix(rows, label, feature_types=["q", "q", "c"], enable_categorical=True)
    return xgboost.DMatrix(rows, label)


def main():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.normal(size=(80, 2)), random.integers(0, 4, 80)]).astype(np.float32)
    number = rows[:, 0] + 2 * (rows[:, 2] % 2) + random.normal(size=80) / 2
    rows[random.random(rows.shape) < 0.1] = np.nan
    pair = np.column_stack([number, number**2])
    targets = {"number": number, "binary": number > 1, "classes": np.digitize(number, [0, 2]), "pair": pair}
    path = Path(__file__).with_name("xgboost-{}.{}.zip".format(*RELEASE))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as folder:

        def keep(name, values):
            np.save(content := io.BytesIO(), values)
            archive.writestr(f"{name}.npy", content.getvalue())

        keep("rows", rows)
        for case, (since, target, parameters) in CASES.items():
            if since > RELEASE:
                continue
            common = {"max_depth": 2, "nthread": 1, "tree_method": "hist"}
            booster = xgboost.train(common | parameters, matrix(case, rows, targets[target] * 1.0), 3)
            for suffix in ["json", "ubj"][: 1 + (RELEASE >= (1, 6))]:
                booster.save_model(f"{folder}/model.{suffix}")
                archive.writestr(f"{case}.{suffix}", Path(folder, f"model.{suffix}").read_bytes())
            keep(f"{case}.margins", booster.predict(matrix(case, rows), output_margin=True))
            keep(f"{case}.predictions", booster.predict(matrix(case, rows)))


if __name__ == "__main__":
    main()
