"""No run that the user meant is left out of a selection."""

import shutil
from pathlib import Path

import pytest

from kit.errors import KitError
from kit.runs.record import Record, Training
from kit.runs.selection import select_runs
from kit.runs.store import new_identity, write_run


def stored(store, **fields):
    identity, created = new_identity()
    return write_run(
        store, Record(experiment="trial", id=identity, created=created, **{"status": "ok"} | fields), {}
    )


def selected(store, place=None, **where):
    return [run.record for run in select_runs(f"{store}/trial", place=place, where=where).runs]


def test_where_chooses_among_batches_even_if_they_overlap_in_time(tmp_path):
    order = [("a1", "a"), ("b1", "b"), ("a1", "a"), ("a2", "a"), ("b2", "b"), ("a2", "a")]
    runs = [stored(tmp_path, batch=batch, tags={"site": site}).record for batch, site in order]
    assert selected(tmp_path, "previous", site="a") == [runs[0], runs[2]]
    assert selected(tmp_path, "latest", site="a") == [runs[3], runs[5]]
    assert selected(tmp_path, "latest") == [runs[4]]


def test_a_run_that_failed_before_a_fact_was_known_is_not_left_out_by_it(tmp_path):
    good = stored(tmp_path, training=Training(device="cpu"), resolved={"eta": 0.3}, tags={"site": "a"}).record
    early = stored(tmp_path, status="crashed").record
    stored(tmp_path, status="crashed", parameters={"device": "cuda", "params": {"eta": 0.1}})
    assert selected(tmp_path, device="cpu") == selected(tmp_path, eta=0.3) == [good, early]
    assert selected(tmp_path, site="a") == selected(tmp_path, device="cpu", status="ok") == [good]


def test_numbers_match_by_value_and_text_by_spelling(tmp_path):
    values = [1, 1.0, "1.0", 2**62 + 1]
    runs = [stored(tmp_path, cell={"x": value}).record for value in values]
    assert (selected(tmp_path, x="1"), selected(tmp_path, x="1.0")) == (runs[:2], runs[:3])
    with pytest.raises(KitError, match="no run in"):
        selected(tmp_path, x=2**62)


def test_runs_that_were_copied_into_an_experiment_count_whether_zipped_or_nested(tmp_path):
    here, zipped = stored(tmp_path), stored(tmp_path / "laptop/outputs")
    nested = stored(tmp_path / "trial/home/me/outputs")
    archive = Path(shutil.make_archive(tmp_path / "trial/laptop", "zip", tmp_path / "laptop"))
    assert selected(tmp_path) == [here.record, zipped.record, nested.record]
    archive.write_bytes(archive.read_bytes()[:-50])
    with pytest.raises(KitError, match=r"laptop\.zip: the archive is damaged"):
        selected(tmp_path)
