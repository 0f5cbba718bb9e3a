import pytest

from kit.errors import KitError
from kit.execute.matrix import expand
from kit.execute.parameter_file import read_overrides, read_parameter_file

CLEAN = """\
experiment: 1.10
engine: xgboost
data: data/träin.csv
target: 007
exclude: [no, 1.50]
valid: 0.25
params: {eta: 1e-3, name: no}
tags: {release: 3.10}
"""


@pytest.fixture
def cells(tmp_path):
    def read(content, overrides=None):
        file = tmp_path / "trial.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return expand(*read_parameter_file(file), read_overrides(overrides or {}))

    return read


def test_values_are_yaml_1_2_and_names_stay_as_written(cells, tmp_path):
    asked = cells(CLEAN)[0].parameters
    assert (asked.experiment, asked.target, asked.exclude) == ("1.10", "007", ("no", "1.50"))
    assert (asked.params, asked.tags) == ({"eta": 0.001, "name": "no"}, {"release": "3.10"})
    assert (asked.data, asked.valid) == (str(tmp_path.resolve() / "data/träin.csv"), 0.25)


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("engine: xgboost", "Engine: XGBoost").replace("params", "PARAMS"),
        "# A title\n---\n" + CLEAN.replace("\n", "  \n\n"),
    ],
)
def test_other_ways_of_saving_it_mean_the_same(cells, variant):
    assert cells(variant)[0].parameters == cells(CLEAN)[0].parameters


def test_quoted_numbers_and_decomposed_letters_are_understood(cells):
    asked = cells('rounds: "50"\nexperiment: cafe\u0301')[0].parameters
    assert (asked.rounds, asked.experiment) == (50, "caf\u00e9")


def test_the_file_names_the_experiment_and_urls_and_built_in_names_are_no_paths(cells):
    asked = cells("data: synthetic-covertype:50\nscore: s3://bucket/x.csv")[0].parameters
    assert (asked.experiment, asked.data, asked.score) == (
        "trial",
        "synthetic-covertype:50",
        "s3://bucket/x.csv",
    )


def test_the_matrix_runs_its_last_axis_fastest_and_an_override_pins_an_axis(cells):
    content = "params: {eta: 0.5, max_depth: 2}\nmatrix:\n  seed: [1, 2]\n  params.eta: [0.1, null]"
    assert [(cell.parameters.seed, cell.parameters.params) for cell in cells(content)] == [
        (seed, params) for seed in (1, 2) for params in ({"eta": 0.1, "max_depth": 2}, {"max_depth": 2})
    ]
    assert [cell.axes for cell in cells(content, {"params.eta": "1e-3"})] == [
        {"seed": 1, "params.eta": 0.001},
        {"seed": 2, "params.eta": 0.001},
    ]


def test_overrides_are_read_as_the_file_is_but_from_the_working_folder(cells, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    given = {
        "valid": "v: 1.csv",
        "features": "[a, 010]",
        "params": "{max_depth: 3}",
        "target": "null",
        "id": 7,
    }
    asked = cells(CLEAN, given)[0].parameters
    assert asked.valid == str(tmp_path.resolve() / "here/v: 1.csv")
    assert (asked.features, asked.target, asked.id) == (("a", "010"), None, "7")
    assert asked.params == {"eta": 0.001, "name": "no", "max_depth": 3}


BOMB = "params:\n  a0: &a0 [1, 1]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("round: 5", "'round' is not a parameter: did you mean 'rounds'"),
        ("matrix: {thread: [1]}", "did you mean 'threads'"),
        ("matrix: {threads: 1}", "must list its values"),
        ("matrix: {threads: []}", "must list its values"),
        ("matrix: [threads]", "matrix must hold"),
        ("seed: 1\nseed: 2", "line 2: found duplicate key"),
        ("seed: 1\nSeed: 2", "given twice"),
        ("params:\n\teta: 1", "line 2: found a tab"),
        ("params: {eta: 0,5}", "must map names to values"),
        ("seed:1", "a space after each colon"),
        ("", "must hold `key: value` lines"),
        ("data: träin.csv".encode("latin-1"), "save it as UTF-8"),
        ("seed: !!python/object/apply:os.getcwd []", "line 1"),
        ("rounds: 0", "rounds must be a whole number from 1, not 0"),
        ("threads: true", "threads must be"),
        ("valid: 25", "a share between 0 and 1"),
        ("device: gpu", "cpu or cuda"),
        ("engine: xgbost", "did you mean 'xgboost'"),
        ("experiment: ../up", "cannot name an experiment"),
        ("packages: xgboost=3.2.0", "names with versions"),
        ("matrix: {packages: [xgboost xgboost-cpu]}", "own the same files"),
        (f"matrix: {{seed: {list(range(200))}, split_seed: {list(range(200))}}}", "40,000 cells"),
        (BOMB, "more than 100,000 values"),
        ("params: &loop {a: *loop}", "more than 100,000 values"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_one_message(cells, content, message):
    with pytest.raises(KitError, match=message):
        cells(content)


def test_no_message_repeats_a_password(cells):
    with pytest.raises(KitError) as caught:
        cells("data: s3://me:hunter2@a/b\ndata: s3://me:hunter2@a/c")
    assert "hunter2" not in str(caught.value)


def test_a_notebook_in_place_of_the_file_is_told_how_to_run(tmp_path):
    (tmp_path / "churn.ipynb").write_text('{"cells": []}')
    with pytest.raises(KitError, match=r"`notebook: churn\.ipynb`"):
        read_parameter_file(tmp_path / "churn.ipynb")
