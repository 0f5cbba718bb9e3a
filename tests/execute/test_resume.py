"""`reprokit run --resume`."""

from pathlib import Path

import pytest

import kit
from kit.execute.experiment import run_experiment
from tests.execute.commands import SMALL, STORE_EMPTY_RUN, reprokit_run, write_notebook, write_parameters
from tests.samples import rows


class Started(Exception):
    pass


def stop_at_first_start(progress):
    if progress.run is None:
        raise Started


def is_done(file, **how):
    try:
        return bool(run_experiment(file, resume=True, progress=stop_at_first_start, **how))
    except Started:
        return False


def test_only_the_missing_failed_and_damaged_cells_run_again_in_the_same_batch(tmp_path):
    fail_once = "import os\nassert seed != 2 or os.path.exists('mended')"
    notebook = write_notebook(tmp_path, "seed = 0", fail_once, STORE_EMPTY_RUN)
    file = write_parameters(tmp_path, notebook=notebook, matrix={"seed": [1, 2, 3, 4]})
    first = run_experiment(file)
    (tmp_path / "mended").touch()
    Path(first[2].path, "run.json").unlink()
    Path(first[3].path, "notebook.ipynb").write_text("")
    done, second = reprokit_run(file, "--resume")

    assert done.returncode == 0, done.stderr
    assert [a.path == b.path for a, b in zip(first, second, strict=True)] == [True, False, False, False]
    assert {run.record.batch for run in second} == {first[0].record.batch}
    assert is_done(file)

    (tmp_path / "mended").unlink()
    run_experiment(file, overrides={"seed": 2})
    assert not is_done(file, overrides={"seed": 2})  # only an older batch has it


def test_a_comparison_says_what_a_batch_lacks_until_it_is_resumed(tmp_path):
    matrix = {"threads": [1, 2, 3], "experiment": ["one", "two"]}
    values = {key: value for key, value in SMALL.items() if key != "threads"}
    file = write_parameters(tmp_path, **values, engine="xgboost", matrix=matrix)
    runs = run_experiment(file, jobs=2)
    Path(runs[4].path, "run.json").unlink()  # as if the command was killed during this cell

    (lacking,) = kit.compare("one").unchecked
    assert lacking.startswith(f"1 of the 3 runs of the batch {runs[0].record.batch}: it was cut short")
    assert kit.compare("two").unchecked == kit.compare("two", runs[0], where={"threads": 1}).unchecked == []
    run_experiment(file, resume=True)
    assert kit.compare("one").unchecked == []


def test_a_batch_that_stored_nothing_is_not_resumed_as_the_one_before(tmp_path):
    file = write_parameters(tmp_path, notebook=write_notebook(tmp_path, "", STORE_EMPTY_RUN))
    (yesterday,) = run_experiment(file, store=tmp_path / "store")
    with pytest.raises(Started):
        run_experiment(file, store=tmp_path / "store", progress=stop_at_first_start)
    (today,) = run_experiment(file, store=tmp_path / "store", resume=True)
    assert today.record.batch != yesterday.record.batch
    assert [path.name for path in (tmp_path / "store").iterdir()] == ["trial"]
    assert is_done(file, store=tmp_path / "store")


def test_a_cell_is_done_only_for_the_same_inputs(tmp_path, monkeypatch):
    data = rows()[0].round(3)
    data.to_csv(tmp_path / "rows.csv", index=False)
    data.to_csv(tmp_path / "moved.csv.gz", index=False)
    file = write_parameters(tmp_path, engine="xgboost", data="rows.csv", target="height", rounds=2)
    run_experiment(file)

    assert is_done(file, overrides={"data": tmp_path / "moved.csv.gz"})
    assert not is_done(file, overrides={"rounds": 3})
    assert not is_done(file, tags={"build": "2"})
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("platform.node", lambda: "another-machine")
        assert not is_done(file)
    with monkeypatch.context() as upgraded:
        (tmp_path / "more/numpy-99.dist-info").mkdir(parents=True)
        upgraded.syspath_prepend(tmp_path / "more")
        assert not is_done(file)
    assert is_done(file)
    data[::-1].to_csv(tmp_path / "rows.csv", index=False)
    assert not is_done(file)


def test_an_edited_notebook_or_the_file_that_it_reads_is_not_done(tmp_path):
    (tmp_path / "rows.any").write_text("1")
    file = write_parameters(
        tmp_path, notebook=write_notebook(tmp_path, "data = None", STORE_EMPTY_RUN), data="rows.any"
    )
    run_experiment(file)
    (tmp_path / "rows.any").write_text("2")
    assert not is_done(file)
    (tmp_path / "rows.any").write_text("1")
    assert is_done(file)
    write_notebook(tmp_path, "data = None", "edited = True", STORE_EMPTY_RUN)
    assert not is_done(file)
