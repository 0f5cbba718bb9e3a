import json
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from click.testing import CliRunner

import kit
from kit.cli import COMMANDS, main
from kit.runs.store import new_identity, write_run
from tests import samples
from tests.samples import recorded, reprokit, reprokit_json


def contains(found, expected):
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(contains(found[key], value) for key, value in expected.items())
    return found == expected


def trouble(*arguments):
    done = reprokit(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "--traceback" not in done.stderr
    return done.stderr


def test_every_shared_pair_gives_its_expected_result(shared):
    for pair in json.loads((shared / "pairs" / "expected.json").read_text()):
        status, found = reprokit_json("compare", shared / "pairs" / pair["a"], shared / "pairs" / pair["b"])
        assert contains(found, pair["expect"]), pair["what"]
        assert status == (found["verdict"] != "identical")


def test_two_runs_name_the_machine_the_first_tree_and_the_cause(tmp_path):
    a, b = (recorded(tmp_path, subsample=0.5, seed=seed) for seed in (1, 2))
    done = reprokit("compare", a.path, b.path)
    assert done.exit_code == 1
    assert done.stdout.startswith("Different: 12 of 12 trees differ and 600 of 600 rows differ, on ")
    assert f"{a.record.environment['host.name']} (cpu)" in done.stdout.splitlines()[0]
    assert "First divergence: tree 0" in done.stdout
    assert "seed (likely)" in done.stdout


def test_tracing_is_lazy(tmp_path):
    a, b = (recorded(tmp_path, eta=eta) for eta in (0.1, 0.2))
    samples.rows()[0].to_parquet(tmp_path / "rows.parquet")
    assert reprokit_json("compare", a.path, b.path)[1]["rows"]["worst"][0]["first_tree"] is None
    traced = reprokit_json("compare", a.path, b.path, "--data", tmp_path / "rows.parquet")[1]
    assert traced["rows"]["worst"][0]["first_tree"] == 0


def test_stored_predictions_are_the_evidence(tmp_path):
    run = recorded(tmp_path)
    other = samples.with_other_predictions(run, tmp_path)
    x, _ = samples.rows()
    for data in (None, x, x[:50]):
        result = kit.compare(run, other, data=data)
        assert (result.trees.verdict, result.verdict, result.causes[0].cause) == (
            "identical",
            "different",
            "scoring",
        )


def test_runs_that_scored_other_rows_pass_only_as_partial(tmp_path):
    x, _ = samples.rows()
    a, b = recorded(tmp_path), recorded(tmp_path, score=x[::-1])
    status, found = reprokit_json("compare", a.path, b.path)
    assert (status, found["verdict"], found["rows"]) == (1, "identical", None)
    assert "same order" in found["unchecked"][0]
    assert reprokit("compare", a.path, b.path, "--accept", "partial").exit_code == 0
    assert reprokit("compare", a.path, a.path, b.path).exit_code == 1
    assert kit.compare(a, b, data=x).rows.verdict == "identical"


def test_a_run_equals_its_own_model_file(tmp_path):
    run = recorded(tmp_path)
    result = kit.compare(run, next(Path(run.path).glob("*.ubj")), data=samples.rows()[0])
    assert (result.verdict, result.rows.compared) == ("identical", 600)


def test_relaxing_changes_the_status_and_never_the_verdict(tmp_path):
    chances = np.linspace(0.05, 0.95, 10)
    for name, values in {"a": chances, "near": chances + 1e-9, "flip": np.append(chances[:-1], 0.1)}.items():
        np.save(tmp_path / name, values)
    np.save(tmp_path / "nan", np.append(np.nan, chances[1:]))

    def outcome(name, *options):
        status, found = reprokit_json("compare", tmp_path / "a.npy", tmp_path / f"{name}.npy", *options)
        return status, found["verdict"]

    assert outcome("near") == (1, "close")
    assert outcome("near", "--accept", "close") == (0, "close")
    assert outcome("flip", "--accept", "close") == outcome("flip", "--max-flips", 0.09) == (1, "different")
    assert outcome("flip", "--max-flips", 0.1) == (0, "different")
    assert outcome("nan", "--max-flips", 1) == outcome("flip", "--max-metric-change", 9) == (1, "different")


def test_selectors(tmp_path):
    runs = [
        recorded(tmp_path, eta=eta, tags={"site": site}) for eta, site in [(0.1, "x"), (0.2, "y"), (0.1, "x")]
    ]
    found = reprokit_json("compare", "trial@previous", "trial@latest", "--store", tmp_path)[1]
    assert (found["a"], found["b"]) == (runs[1].path, runs[2].path)
    assert reprokit("compare", tmp_path / "trial", "--where", "site=x", "--expect", 2).exit_code == 0
    assert reprokit("compare", tmp_path / "trial", "--where", "eta=0.1").exit_code == 0
    assert "expected 4 runs, found 3" in trouble("compare", tmp_path / "trial", "--expect", 4)
    assert "needs two" in trouble("compare", tmp_path / "trial", "--where", "site=y")
    assert "needs two" in trouble("compare", f"{tmp_path}/trial@latest", f"{tmp_path}/trial@latest")
    assert "needs two" in trouble("compare", f"{tmp_path}/trial@latest", runs[2].path)
    assert "'sight'" in trouble("compare", tmp_path / "trial", "--where", "sight=x")
    assert "no experiment" in trouble("compare", "absent", "--store", tmp_path)
    listed = reprokit_json("ls", tmp_path, "--where", "site=x")[1]["runs"]
    assert [(run["path"], run["status"]) for run in listed] == [(runs[0].path, "ok"), (runs[2].path, "ok")]


def test_a_copy_with_other_contents_is_not_taken_for_the_same_run(tmp_path):
    run, _ = recorded(tmp_path / "here"), recorded(tmp_path / "here")
    other = samples.with_other_predictions(run, tmp_path / "made")
    files = {name: other.read(name) for name in other.record.files}
    write_run(tmp_path / "there", msgspec.structs.replace(other.record, id=run.record.id), files)
    assert kit.compare(tmp_path / "there/trial", tmp_path / "here/trial").verdict == "different"


def test_a_list_of_runs_that_where_empties_is_trouble(tmp_path):
    kept, dropped = ([recorded(tmp_path, tags={"site": site}) for _ in range(2)] for site in "xy")
    with pytest.raises(kit.KitError, match="list 2"):
        kit.compare(kept, dropped, where={"site": "x"})


def test_a_failed_run_among_those_selected_is_trouble(tmp_path):
    run, _ = recorded(tmp_path), recorded(tmp_path)
    write_run(tmp_path, msgspec.structs.replace(run.record, id="x", status="crashed", error="it died"), {})
    assert "crashed (it died)" in trouble("compare", tmp_path / "trial")
    assert reprokit("compare", tmp_path / "trial", "--where", "status=ok").exit_code == 0


@pytest.mark.parametrize("name", ["trees.parquet", "predictions.parquet", "run.json"])
def test_a_damaged_file_is_named_and_gives_no_verdict(tmp_path, name):
    runs = [recorded(tmp_path) for _ in range(3)]
    assert reprokit("verify", tmp_path).exit_code == 0
    file = Path(runs[2].path, name)
    file.write_bytes(file.read_bytes()[:-9])
    assert f"{file} is damaged" in trouble("compare", runs[0].path, runs[2].path)
    assert f"{file} is damaged" in trouble("compare", tmp_path / "trial")
    done = reprokit("verify", tmp_path)
    assert (done.exit_code, str(file) in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "status": {}}, "upgrade"),
        ({"files": {"../x": {"sha256": "", "size": 0}}}, "outside its run"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(tmp_path, change, message):
    run = recorded(tmp_path)
    file = Path(shutil.copytree(run.path, tmp_path / "copy"), "run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert message in trouble("compare", run.path, file.parent)


def test_comparing_runs_needs_no_engine_and_nothing_slow(tmp_path):
    a, b = (recorded(tmp_path, eta=eta) for eta in (0.1, 0.2))
    code = f"import kit, sys; str(kit.compare({a.path!r}, {b.path!r})); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"xgboost", "h2o", "lightgbm", "pandas", "numba", "matplotlib"} & set(loaded)


def test_other_data_cannot_hide_stored_flips_from_the_gate(tmp_path):
    a, b = (recorded(tmp_path, subsample=0.5, seed=seed) for seed in (1, 2))
    flipped = kit.compare(a, b).rows.to_frame().query("flipped").row
    samples.rows()[0].drop(index=flipped).to_parquet(tmp_path / "calm.parquet")
    status, found = reprokit_json(
        "compare", a.path, b.path, "--data", tmp_path / "calm.parquet", "--max-flips", 0
    )
    assert (status, found["rows"]["label_flips"]) == (1, 0)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_matches_whatever_part_of_its_output_a_file_holds(tmp_path, classes):
    x, y = samples.rows()
    model = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True).fit(x, y % classes)
    run = kit.record(model, score=x, ids=np.arange(600) + 50, store=tmp_path)
    parts = [model.predict_proba(x), model.predict(x)] + [model.predict_proba(x)[:, 1]] * (classes == 2)
    for part in parts:
        assert kit.compare(run, part).verdict == kit.compare(part, run).verdict == "identical"
        assert kit.compare(run, part).to_dict()["unchecked"]
        assert kit.compare(run, part[::-1]).verdict == "different"
    keyed = pd.DataFrame({"id": np.arange(600) + 50, "answer": model.predict(x)})
    assert kit.compare(run, keyed[::-1]).verdict == "identical"
    assert kit.compare(run, model.predict(x[::-1]), data=x[::-1]).verdict == "identical"


def test_the_same_rows_dense_and_sparse_differ_by_scoring(tmp_path):
    x, y = samples.rows()
    dense = x[["height", "rain"]].round().to_numpy()
    model = samples.booster(dense, y)
    a, b = (kit.record(model, score=rows, store=tmp_path) for rows in (dense, scipy.sparse.csr_matrix(dense)))
    result = kit.compare(a, b)
    assert (result.verdict, result.causes[0].cause, b.record.scorer.mismatches) == ("different", "scoring", 0)


def test_category_values_are_not_taken_for_codes_in_silence():
    x, y = samples.rows()
    codes = x.assign(wood=x.wood.cat.codes)
    rows = xgboost.DMatrix(
        codes.to_numpy(), y, feature_names=list(x), feature_types=list("qqqc"), enable_categorical=True
    )
    model = xgboost.train({}, rows, 3)
    assert "wood: read as category codes" in kit.compare(model, model, data=codes).unchecked[0]
    with pytest.raises(kit.KitError, match="values start at 10"):
        kit.compare(model, model, data=codes.assign(wood=10 + codes.wood * 10))


def test_models_from_arrays_score_a_file_that_holds_an_id_and_the_target(tmp_path):
    x, y = samples.rows()
    x = x.drop(columns="wood")
    models = [samples.booster(x.to_numpy(), subsample=0.5, seed=seed) for seed in (1, 2)]
    for name, model in zip("ab", models, strict=True):
        model.save_model(tmp_path / f"{name}.ubj")
    x.assign(grade=y).set_axis(x.index + 1000).to_csv(tmp_path / "test.csv", index_label="id")
    command = "compare", tmp_path / "a.ubj", tmp_path / "b.ubj", "--data", tmp_path / "test.csv"
    assert "--exclude COLUMN" in trouble(*command)
    assert "did you mean 'grade'" in trouble(*command, "--exclude", "grades")
    assert "no --data" in trouble(*command[:3], "--exclude", "id")

    _, found = reprokit_json(*command, "--exclude", "id", "--exclude", "grade", "--key", "id")
    a, b = (model.inplace_predict(x.to_numpy()) for model in models)
    assert found["rows"]["label_flips"] == (a.argmax(1) != b.argmax(1)).sum() > 0
    assert found["rows"]["worst"][0]["key"] == abs(a - b).max(1).argmax() + 1000
    causes = {cause["cause"]: cause["evidence"] for cause in found["causes"]}
    assert list(causes)[:2] == ["unknown", "seed"]
    assert "version" not in causes
    assert "version" not in causes["unknown"]


def copied(run, store, **changes):
    identity, created = new_identity()
    record = msgspec.structs.replace(run.record, id=identity, created=created, **changes)
    return write_run(store, record, {name: run.read(name) for name in run.record.files})


def test_last_nights_matrix_against_tonights(tmp_path):
    store, trial = tmp_path / "store", tmp_path / "store" / "trial"
    runs = [
        copied(recorded(tmp_path / "made", eta=eta), store, batch=night)
        for night, eta in (("mon", 0.1), ("tue", 0.2), ("wed", 0.3))
        for _ in range(2)
    ]
    paths = [run.path for run in runs]
    nights = (f"{trial}@previous", f"{trial}@latest")
    status, found = reprokit_json("compare", *nights)
    assert (status, found["groups"]) == (1, [paths[2:4], paths[4:]])
    assert [run["path"] for run in reprokit_json("ls", f"{trial}@latest")[1]["runs"]] == paths[4:]
    lone = reprokit_json("compare", *nights, "--where", "batch=mon")[1]
    assert lone["groups"] == [paths[:2]]
    assert [text.partition(":")[0] for text in lone["unchecked"]] == ["an earlier batch"]
    assert found["unchecked"] == []
    assert "has no @previous" in trouble("compare", nights[0], paths[0], "--where", "batch=mon")

    copied(runs[0], store, batch="thu", status="timeout", error="it ran out in cell 2, at:\n  line 1")
    assert "(it ran out in cell 2)" in trouble("compare", *nights)
    assert "@latest meets status=ok" in trouble("compare", *nights, "--where", "status=ok")


def test_runs_recorded_from_a_frame_say_why_they_are_not_traced(tmp_path):
    a, b = (recorded(tmp_path, eta=eta) for eta in (0.1, 0.2))
    assert "Not traced: a run keeps no rows" in reprokit("compare", a.path, b.path, "--trace").stdout


def test_help_cuts_no_summary_short():
    summaries = CliRunner().invoke(main, ["--help"], terminal_width=78).stdout.partition("Commands:\n")[2]
    assert len(summaries.splitlines()) == len(COMMANDS)
    assert "..." not in summaries
