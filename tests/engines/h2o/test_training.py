import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import h2o
import numpy as np
import pyarrow as pa
import pytest
from h2o.estimators import H2OGradientBoostingEstimator, H2ORandomForestEstimator

import kit
from kit.engines import h2o as engine
from kit.engines.assemble import assemble_job
from kit.engines.base import Rows
from kit.engines.h2o import frames
from kit.engines.h2o.training import train_connected
from kit.engines.job import held_out
from kit.errors import KitError
from kit.runs.store import write_run
from tests.engines.h2o.tables import FEATURES, job_of, plots, unpacked_bytes


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    place = tmp_path_factory.mktemp("plots")
    plots().to_csv(place / "train.csv", index=False)
    plots(800, seed=5).to_csv(place / "valid.csv", index=False)
    return place


@pytest.fixture
def run_of(folder, tmp_path):
    def run(data, **given):
        job = job_of(data, **given)
        return write_run(tmp_path / "store", *assemble_job(job, train_connected(job, folder), seconds=1))

    return run


def plain_script(model, file, target, *, valid=None, **columns):
    train, validation = (each and h2o.import_file(str(each)) for each in (file, valid))
    for frame in (train, validation):
        if frame is not None and target == "cover":
            frame[target] = frame[target].asfactor()
    model.train(x=FEATURES, y=target, training_frame=train, validation_frame=validation, **columns)
    return kit.record(model, score=train, ids="plot")


def assert_identical(a, b):
    found = kit.compare(a, b).to_dict()
    assert found["verdict"] == "identical", found
    assert found["trees"]["compared"] and found["rows"]["compared"]


@pytest.mark.parametrize(
    ("target", "asked", "columns"),
    [
        (
            "amount",
            {"weight": "weight", "offset": "shift"},
            {"weights_column": "weight", "offset_column": "shift"},
        ),
        ("tall", {}, {}),
        ("cover", {"task": "classification", "weight": "weight"}, {"weights_column": "weight"}),
    ],
)
def test_the_model_is_that_of_a_plain_script(target, asked, columns, files, run_of):
    params = {"sample_rate": 0.7, "col_sample_rate": 0.7}
    run = run_of(files / "train.csv", target=target, params=params, **asked)
    model = H2OGradientBoostingEstimator(ntrees=4, seed=1, **params)
    assert_identical(run, plain_script(model, files / "train.csv", target, **columns))
    assert not any("clean copy" in note for note in run.record.notes)
    assert run.record.scorer.mismatches == 0
    assert (
        list(run.predictions().numbers)
        == {
            "amount": ["predict"],
            "tall": ["p_no", "p_yes"],
            "cover": ["p_1", "p_2", "p_10"],
        }[target]
    )


def test_a_random_forest_is_that_of_a_plain_script(files, run_of):
    run = run_of(files / "train.csv", params={"algorithm": "drf", "max_depth": 5})
    model = H2ORandomForestEstimator(ntrees=4, seed=1, max_depth=5)
    assert_identical(run, plain_script(model, files / "train.csv", "tall"))
    assert run.record.training.samples_rows and run.record.training.samples_columns


def test_early_stopping_goes_by_the_tree_interval(files, run_of):
    params = {"learn_rate": 0.8, "score_tree_interval": 2}
    run = run_of(
        files / "train.csv", valid=str(files / "valid.csv"), rounds=60, early_stopping=2, params=params
    )
    model = H2OGradientBoostingEstimator(ntrees=60, seed=1, stopping_rounds=2, **params)
    assert_identical(run, plain_script(model, files / "train.csv", "tall", valid=files / "valid.csv"))
    losses = run.record.history["valid.logloss"]
    assert len(losses) == run.forest().spec.rounds_used < 60
    assert set(losses[0::2]) == {None} and None not in losses[1::2]
    assert losses[-1] == pytest.approx(run.record.metrics["valid.logloss"])
    assert run.record.training.early_stopping and run.record.resolved["ntrees"] == 60


def test_the_record_holds_the_seed_used_and_nothing_volatile(files, run_of):
    settings = {"params": {"sample_rate": 0.5, "monotone_constraints": {"slope": 1}}}
    first = run_of(files / "train.csv", seed=None, **settings)
    training = first.record.training
    again = run_of(files / "train.csv", seed=training.seed, **settings)
    assert_identical(first, again)
    assert first.record.resolved == again.record.resolved
    assert (training.threads, training.uses_seed, training.samples_columns) == (2, True, False)
    layout = training.cluster["chunk_layout"]
    assert (training.cluster["nodes"], training.cluster["chunks"], layout[-1]) == (1, len(layout) - 1, 3000)
    assert first.record.environment["build.version"] == h2o.__version__
    assert first.record.environment["java.version"][0].isdigit()
    assert set(first.record.importances) == set(FEATURES)
    assert ("model.zip" in first.record.files) != any("tree API" in note for note in first.record.notes)
    assert kit.compare(first, run_of(files / "train.csv", seed=2, **settings)).verdict == "different"


def test_the_binary_model_loads_and_gives_the_stored_bits(files, run_of):
    run = run_of(files / "train.csv", target="amount")
    model = h2o.upload_model(f"{run.path}/model.bin")
    _, *lines = model.predict(h2o.import_file(str(files / "train.csv"))).get_frame_data().split()
    assert run.predictions().numbers["predict"].tolist() == [float(line) for line in lines]


def test_other_ways_to_save_a_table_give_the_same_model(files, run_of, tmp_path):
    clean = run_of(files / "train.csv")
    plots().to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",")
    plots().to_parquet(tmp_path / "plots.parquet")
    (tmp_path / "titled.csv").write_text("Forest plots\n\n" + (files / "train.csv").read_text())
    for other in ("german.csv", "plots.parquet", "titled.csv"):
        assert_identical(clean, run_of(tmp_path / other))
    assert_identical(clean, run_of((files / "train.csv").as_uri()))


def test_a_share_split_off_is_as_two_files(files, run_of, tmp_path):
    chosen = held_out(3000, 0.25, 0)
    plots()[~chosen].to_csv(tmp_path / "kept.csv", index=False)
    plots()[chosen].to_csv(tmp_path / "held.csv", index=False)
    by_hand = run_of(tmp_path / "kept.csv", valid=str(tmp_path / "held.csv"), score=str(files / "train.csv"))
    assert_identical(run_of(files / "train.csv", valid=0.25), by_hand)


@pytest.mark.parametrize(
    ("task", "columns"), [("classification", ["p_False", "p_True"]), ("regression", ["predict"])]
)
def test_true_and_false_serve_as_features_and_targets(task, columns, run_of, tmp_path):
    table = plots(400).assign(tall=lambda t: t.tall == "yes", slope=lambda t: t.slope > 30, town="here")
    table.to_csv(tmp_path / "flags.csv", index=False)
    run = run_of(tmp_path / "flags.csv", task=task)
    assert list(run.predictions().numbers) == columns
    assert run.record.scorer.mismatches == 0
    assert any("left out town" in note for note in run.record.notes)


@pytest.mark.parametrize(
    "columns",
    [
        {
            "#a b": [
                " x",
                "y ",
                'q"r',
                "a,b",
                "NA",
                "é☃",
                "1",
                "01",
                "1.0",
                "back\\",
                "'s'",
                "5%",
                "a\nb",
                None,
            ]
        },
        {"alone": [1.5, None, 3.0]},
        {"x": [1e-7, 1e22, 0.5], "whole": [2**62, None, -1], "nothing": pa.nulls(3, pa.string())},
    ],
)
def test_awkward_cells_reach_h2o_as_they_are(columns, folder):
    table = pa.table(columns)
    held = frames.load(Rows(table, "cells", False), table.column_names, folder).held
    assert held.to_pydict() == table.to_pydict()


@pytest.mark.parametrize("spelling", [("FALSE", "TRUE"), (0, 1)])
def test_true_is_true_however_each_file_spells_it(spelling, run_of, tmp_path):
    table = plots(400).assign(slope=lambda t: t.amount > 5)
    table.to_parquet(tmp_path / "flags.parquet")
    table.assign(slope=np.take(spelling, table.slope)).to_csv(tmp_path / "flags.csv", index=False)
    for data, other in (("flags.csv", "flags.parquet"), ("flags.parquet", "flags.csv")):
        own, across = (run_of(tmp_path / data, score=str(tmp_path / score)) for score in (data, other))
        np.testing.assert_array_equal(*(run.predictions().numbers["p_yes"] for run in (own, across)))


def test_fractions_serve_as_labels(run_of, tmp_path):
    plots(300).assign(cover=lambda t: t.cover / 2).to_csv(tmp_path / "halves.csv", index=False)
    run = run_of(tmp_path / "halves.csv", target="cover", task="classification", valid=0.3)
    assert list(run.predictions().numbers) == ["p_0.5", "p_1", "p_5"]
    assert run.record.metrics["valid.logloss"] == pytest.approx(run.record.history["valid.logloss"][-1])


def test_what_h2o_would_change_is_refused(folder):
    with pytest.raises(KitError, match="other values in 'x', which may be infinite"):
        frames.load(Rows(pa.table({"x": [1.0, np.inf]}), "cells", False), ["x"], folder)


def test_no_row_is_printed(files, run_of, tmp_path, capfd, recwarn):
    plots(50).assign(soil="classified").to_csv(tmp_path / "new.csv", index=False)
    run = run_of(files / "train.csv", score=str(tmp_path / "new.csv"))
    assert capfd.readouterr() == ("", "")
    assert "classified" not in str([run.record, *(warning.message for warning in recwarn)])


def test_h2os_own_objection_is_one_sentence(files, run_of):
    with pytest.raises(KitError, match=r"^H2O refused: learn_rate: [^\n]*$"):
        run_of(files / "train.csv", params={"learn_rate": 7})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"params": {"max_dept": 3}}, "did you mean 'max_depth'"),
        ({"params": {"max_depth": "deep"}}, "max_depth cannot be 'deep'"),
        ({"params": {"algorithm": "drf", "learn_rate": 0.1}}, "not a parameter of H2O's DRF"),
        ({"params": {"algorithm": "glm"}}, "gbm or drf"),
        ({"params": {"max_runtime_secs": 10}}, "clock"),
        ({"params": {"score_tree_interval": 0}}, "clock"),
        ({"params": {"ntrees": 9}}, "set rounds alone"),
        ({"params": {"stopping_rounds": 2}}, "needs a validation set"),
        ({"device": "cuda"}, "CPU only"),
    ],
)
def test_bad_settings_are_refused_before_a_jvm_starts(given, message, files, java, monkeypatch):
    monkeypatch.setattr("kit.engines.h2o.training.own_cluster", None)
    with pytest.raises(KitError, match=message):
        engine.train(job_of(files / "train.csv", **given))


def test_chunks_alone_are_blamed_on_the_cluster_and_the_fix_makes_the_runs_agree(run_of, files):
    a, b = (run_of(files / "train.csv", target="amount", chunk_size=size) for size in (None, 5000))
    found = kit.compare(a, b)
    assert found.verdict != "identical"
    assert (found.causes[0].cause, found.causes[0].confidence) == ("cluster", "likely")
    ((key, value),) = re.findall(r"`(\w+): (\w+)`", found.causes[0].fix)
    assert_identical(a, run_of(files / "train.csv", target="amount", **{key: value}))


def test_a_chunk_size_keeps_h2o_from_cutting_the_rows_anew(run_of, files):
    assert run_of(files / "train.csv", rounds=1, chunk_size=10**6).record.training.cluster["chunks"] == 1


@pytest.fixture(scope="module")
def frame(files, folder):
    frame = h2o.import_file(str(files / "train.csv"))
    frame["slope"] = frame["slope"].asfactor()
    return frame


@pytest.fixture(scope="module")
def model(frame):
    return H2OGradientBoostingEstimator(ntrees=3).train(FEATURES, "tall", frame, weights_column="weight")


def test_a_live_model_takes_frames_or_pandas_and_leaves_no_frame(model, frame):
    def frame_ids():
        return [each["frame_id"]["name"] for each in h2o.frames()["frames"]]

    before = set(frame_ids())
    table = plots().astype({"slope": float, "soil": "category"})
    from_frame = kit.record(model, score=frame, train=frame)
    from_pandas = kit.record(model, score=table, train=(table[FEATURES], table["tall"]))
    assert set(frame_ids()) == before
    assert frame.nrows == 3000 and h2o.get_model(model.model_id)
    assert from_frame.record.scorer.mismatches == from_pandas.record.scorer.mismatches == 0
    np.testing.assert_array_equal(*(run.predictions().numbers["p_yes"] for run in (from_frame, from_pandas)))


@pytest.mark.parametrize("calibrated", [False, True])
def test_the_token_of_a_url_that_h2o_imported_is_not_stored(calibrated, files, folder):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=files)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        frame = h2o.import_file(f"http://127.0.0.1:{server.server_port}/valid.csv?sig=hunter2")
        server.shutdown()
    calibration = {"calibrate_model": True, "calibration_frame": frame} if calibrated else {}
    model = H2OGradientBoostingEstimator(ntrees=2, **calibration).train(FEATURES, "tall", frame)
    run = kit.record(model, score=frame)
    assert b"hunter2" not in unpacked_bytes(run)
    assert "model.bin" in run.record.files or calibrated
    for mojo in Path(run.path).glob("model.zip"):
        assert kit.compare(run, mojo).verdict == "identical"
        assert h2o.upload_mojo(str(mojo)).varimp()[0][0] == model.varimp()[0][0]


def test_live_models_are_compared(model, frame):
    deeper = H2OGradientBoostingEstimator(ntrees=3, max_depth=6).train(FEATURES, "tall", frame)
    assert kit.compare(model, deeper, data=plots()).verdict == "different"


def test_what_cannot_be_recorded_is_refused(model, frame):
    with pytest.raises(KitError, match="lack depth"):
        kit.record(model, score=frame.drop("depth"))
    with pytest.raises(KitError, match="not been trained"):
        kit.record(H2OGradientBoostingEstimator(), score=frame)
    with pytest.raises(KitError, match="numbers in 'depth'"):
        kit.record(model, score=plots(5).assign(depth="deep"))
