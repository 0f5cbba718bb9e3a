"""What every reader must do, and what is no model."""

import gzip
import io
import json
import pickle
import random
import subprocess
import sys
import time
import tracemalloc

import fsspec
import joblib
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xgboost

from kit.errors import KitError
from kit.trees.read import read_model
from kit.trees.stored import read_forest, write_forest
from tests.trees.model_files import differences, lightgbm_text, replaced, saved, unzipped, zipped
from tests.trees.scoring.models import lightgbm_model, training_data, xgboost_model

# name: the engine, the file, and an edit that renames a feature
FORMATS = {
    "xgboost-json": ("xgboost", lambda: saved("xgboost-3.5")["names.json"], (b"kind", b"kine")),
    "xgboost-ubjson": ("xgboost", lambda: saved("xgboost-3.5")["names.ubj"], (b"kind", b"kine")),
    "mojo": ("h2o", lambda: saved("h2o-3.46")["isotonic.mojo"], (b"\ngap\n", b"\ngas\n")),
    "lightgbm": ("lightgbm", lightgbm_text, (b"Column_0", b"Column_x")),
}
every_format = pytest.mark.parametrize("name", FORMATS)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "some-file").write_bytes(content)
        return read_model(path)

    return read


@every_format
def test_it_is_recognised_by_content_wherever_it_lies(name, read):
    engine, content, _ = FORMATS[name]
    forest = read(content())
    assert (forest.spec.engine, len(forest.trees)) == (engine, 3)
    assert not differences(forest, read(gzip.compress(content())))
    fsspec.filesystem("memory").pipe_file(f"/readers/{name}.csv", content())
    assert not differences(forest, read_model(f"memory://readers/{name}.csv"))


@every_format
def test_it_survives_storing(name, read):
    forest = read(FORMATS[name][1]())
    assert not differences(forest, read_forest(write_forest(forest)))


@every_format
def test_a_known_difference_shows(name, read):
    _, content, edit = FORMATS[name]
    if name == "mojo":
        files = unzipped(content())
        other = zipped(files | {"model.ini": replaced(files["model.ini"], *edit)})
    else:
        other = replaced(content(), *edit)
    assert differences(read(content()), read(other)) == {"features"}


@every_format
def test_a_file_that_was_cut_short_is_refused_by_name(name, read):
    content = FORMATS[name][1]()
    for end in np.linspace(20, len(content) - 2, 25).astype(int):
        with pytest.raises(KitError, match=r"some-file: .*cut short"):
            read(content[:end])
    with pytest.raises(KitError, match=r"some-file: .*cut short"):
        read(gzip.compress(content)[:-20])


def corrupted(content, chance):
    at = chance.randrange(len(content))
    junk = chance.choice(
        [chance.randbytes(1), b"\xff" * 4, b"\x7f", b"\0", b"-", b"9" * 12, b" ", b"\n", b"[", b"0"]
    )
    return content[:at] + junk + content[at + chance.choice([len(junk), len(junk), 0, 1, 9]) :]


def fuzzed(name, chance):
    content = FORMATS[name][1]()
    if name == "mojo" and chance.random() < 0.8:  # the archive's checksums would stop most damage
        files = unzipped(content)
        victim = chance.choice(["model.ini", "trees/t00_000.bin", chance.choice(sorted(files))])
        return zipped(files | {victim: corrupted(files[victim], chance)})
    return corrupted(content, chance)


@every_format
def test_corruption_gives_a_sound_model_or_a_quick_refusal(name, read):
    chance, refused = random.Random(0), 0
    tracemalloc.start()
    try:
        for _ in range(120):
            content, start = fuzzed(name, chance), time.process_time()
            try:
                forest = read(content)
                assert forest is None or forest.validated()
            except KitError as error:
                assert str(error).startswith("cannot read"), "an error escaped from the reader"
                refused += 1
            assert time.process_time() - start < 2
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()
    assert refused > 20


def test_deep_nesting_and_gzip_bombs_are_refused(read):
    key = b"L" + (1).to_bytes(8) + b"k"
    for content in ((b"{" + key) * 100_000, b'{"learner": {"objective": {"k": ' + b"[" * 100_000):
        with pytest.raises(KitError, match="damaged"):
            read(content)
    with pytest.raises(KitError, match="expands past the limit"):
        read(gzip.compress(b'{"learner":') + gzip.compress(b" " * 2**20) * 300)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(KitError, match=r"absent\.ubj does not exist"):
        read_model(tmp_path / "absent.ubj")


def test_an_unpacked_mojo(tmp_path, read):
    assert read_model(tmp_path) is None
    content = FORMATS["mojo"][1]()
    for name, data in unzipped(content).items():
        (tmp_path / "mojo" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mojo" / name).write_bytes(data)
    assert not differences(read_model(f"{tmp_path}/mojo/"), read(content))
    with pytest.raises(KitError, match="give its folder"):
        read_model(tmp_path / "mojo" / "model.ini")


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def test_tables_are_no_models(read):
    texts = [
        b"",
        b"tree\n1\n2\n",
        b"x^2,y\n1,2\n",
        b"binf,a\n1,2\n",
        b"[a],{b}\n1,2\n",
        "é;b\n".encode("utf-16"),
    ]
    parquet = written(lambda file: pyarrow.parquet.write_table(pa.table({"a": [1]}), file))
    for content in (*texts, parquet, written(lambda file: np.save(file, np.zeros(99)))):
        assert read(content) is None
        assert read(gzip.compress(content)) is None
        assert read(zipped({"rows.csv": content})) is None


def test_a_huge_table_is_not_read_to_find_that_out(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.write(b"predict\n1\n")
        file.truncate(2**33)
    start = time.process_time()
    assert read_model(tmp_path / "huge.csv") is None
    assert time.process_time() - start < 0.5


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_other_things_are_refused_by_name(read):
    x, y = training_data(rows=50)
    booster, _ = xgboost_model(x, y, rounds=1)
    linear = xgboost.train({"booster": "gblinear", "nthread": 1}, xgboost.DMatrix(x, y), 1)
    pickles = [pickle.dumps(booster, protocol) for protocol in range(6)]
    pickles += [
        written(lambda file, how=how: joblib.dump(booster, file, how))
        for how in (0, 3, "gzip", "bz2", "xz", "lzma")
    ]
    refusals = {
        r"pickle.*kit\.record": pickles,
        "gblinear": [linear.save_raw("json"), linear.save_raw("ubj")],
        "H2O binary model": [saved("h2o-3.46")["binary-model-start"]],
        "configuration": [booster.save_config().encode()],
        "XGBoost dump": [
            f"[\n{booster.get_dump(dump_format='json')[0]}\n]".encode(),
            json.dumps(booster.get_dump(dump_format="json")).encode(),
            f"booster[0]:\n{booster.get_dump()[0]}".encode(),
        ],
        "LightGBM dump": [json.dumps(lightgbm_model(x, y)[0].dump_model()).encode()],
        "JSON, but not a model": [b'{"rows": []}', b'[{"predict": 1}]'],
    }
    for message, contents in refusals.items():
        for content in contents:
            with pytest.raises(KitError, match=f"some-file: .*{message}"):
                read(content)


def test_reading_imports_nothing_heavy(tmp_path):
    for name, (_, content, _) in FORMATS.items():
        (tmp_path / name).write_bytes(content())
    script = (
        "import sys; from kit.trees.read import read_model; assert all(map(read_model, sys.argv[1:]));"
        "print(*{'pandas', 'numba', 'pyarrow', 'xgboost', 'lightgbm', 'h2o'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, *(tmp_path / name for name in FORMATS)]
    assert not subprocess.run(command, capture_output=True, check=True, text=True).stdout.strip()
