import numpy as np
import pytest

from kit.engines.job import held_out
from kit.errors import KitError
from tests.engines.samples import job_of, sample, write_samples


@pytest.fixture
def folder(tmp_path):
    return write_samples(tmp_path)


def splitmix64(state):
    """The published generator, in Python's own integers."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        value = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        yield value ^ value >> 31


@pytest.mark.parametrize("seed", [0, 1, 2**63 - 1])
def test_the_split_takes_the_rows_with_the_smallest_splitmix64_keys(seed):
    keys = sorted(zip(splitmix64(seed), range(200), strict=False))
    assert np.flatnonzero(held_out(200, 0.25, seed)).tolist() == sorted(row for _, row in keys[:50])


def test_a_share_keeps_the_order_and_the_whole_file_is_scored(folder):
    job = job_of(folder, valid=0.25)
    train, valid, score = (rows.table["plot"].to_pylist() for rows in (job.train, job.valid, job.score))
    assert (len(train), len(valid)) == (450, 150)
    assert [plot for plot in score if plot not in valid] == train
    assert (job.train.whole_file, job.valid.whole_file, job.score.whole_file) == (False, False, True)


def test_features_are_the_columns_without_a_role_unless_listed(folder):
    assert job_of(folder).features == ("size", "count", "soil type", "wet")
    assert job_of(folder, features=["wet", "size"]).features == ("wet", "size")


def test_levels_that_look_like_numbers_stay_levels_in_a_smaller_file(folder):
    sample(30).assign(**{"soil type": ["007", "7", "b", "c", "d"] * 6}).to_csv(
        folder / "train.csv", index=False
    )
    sample(2).assign(**{"soil type": ["7", "007"]}).to_csv(folder / "test.csv", index=False)
    assert job_of(folder, score=str(folder / "test.csv")).score.table["soil type"].to_pylist() == ["7", "007"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"target": "amont"}, "target in .*train.csv: .*did you mean 'amount'"),
        ({"target": "Amount"}, "spelled 'amount'"),
        ({"target": None}, "lack target"),
        ({"data": "/no/such.csv"}, "does not exist"),
        ({"exclude": ["nothing"]}, "no column 'nothing'"),
        ({"features": ["size", "amount"]}, "named by target and again by features"),
        ({"target": "grade"}, "set task"),
        ({"target": "sold", "task": "regression"}, "not numeric"),
        ({"target": "size"}, r"missing in \d+ rows"),
        ({"weight": "shift"}, "negative"),
        ({"weight": "soil type"}, "finite number"),
        ({"id": "count"}, "repeated or missing"),
        ({"valid": 0.0001}, "empty"),
        ({"early_stopping": 2}, "needs a validation set"),
        ({"target": "grade", "task": "classification", "offset": "shift"}, "several classes"),
    ],
)
def test_bad_input_is_named(folder, values, message):
    with pytest.raises(KitError, match=message):
        job_of(folder, **values)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("score", lambda rows: rows.drop(columns="count"), "no column 'count'"),
        ("score", lambda rows: rows.assign(count="many"), "holds text in .*other.csv, but numbers"),
        ("valid", lambda rows: rows.assign(sold="maybe"), "a label in 'sold'"),
    ],
)
def test_other_files_must_fit_the_training_file(folder, key, change, message):
    change(sample(20)).to_csv(folder / "other.csv", index=False)
    with pytest.raises(KitError, match=message):
        job_of(folder, target="sold", **{key: str(folder / "other.csv")})
