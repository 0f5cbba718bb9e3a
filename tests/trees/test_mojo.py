import csv
import io
import struct
import zipfile

import numpy as np
import pyarrow.csv
import pytest

from kit.errors import KitError
from kit.trees.mojo.reader import parse
from kit.trees.scoring.score import predict
from tests.trees.model_files import differences, edited_mojo, numbers, replaced, saved, unzipped, zipped

FILES = saved("h2o-3.46")
ENCODED = ["one-hot", "eigen"]
CASES = [name.removesuffix(".mojo") for name in FILES if name.endswith(".mojo")]


def rows():
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    return pyarrow.csv.read_csv(io.BytesIO(FILES["rows.csv"]), convert_options=options)


def with_first_tree(tree):
    return zipped(unzipped(FILES["gaussian.mojo"]) | {"trees/t00_000.bin": tree})


def stump(column, missing_code, payload, *, kind=0):
    return struct.pack("<BHB", 0xF0 | kind, column, missing_code) + payload + struct.pack("<ff", 1, 2)


@pytest.mark.parametrize("case", [case for case in CASES if case not in ENCODED])
def test_a_mojo_predicts_as_the_cluster_did(case):
    """The rows have missing values and levels that training never saw."""
    ours = predict(parse(FILES[f"{case}.mojo"]), rows())
    header, *lines = csv.reader(FILES[f"{case}.csv"].decode().splitlines())
    labelled = len(header) > 1 and header[0] == "predict"
    expected = np.array([line[labelled:] for line in lines], float)
    np.testing.assert_allclose(numbers(ours), expected, rtol=1e-14, atol=1e-15)
    if labelled:
        assert ours.texts["predict"].to_pylist() == [line[0] for line in lines]


def test_names_and_statistics():
    forest = parse(FILES["gaussian.mojo"])
    assert [feature.name for feature in forest.spec.features] == ["x", "gap", "few", "many"]
    assert set(forest.spec.features[2].levels) == {"é", "a\\b", "c c", "日本"}
    splits, cover = np.flatnonzero(forest.nodes.feature >= 0), forest.nodes.cover
    assert (cover[forest.root] == 400).all()
    assert (cover[splits] == cover[forest.left[splits]] + cover[forest.left[splits] + 1]).all()


@pytest.mark.parametrize("case", ENCODED)
def test_an_encoded_model_is_read_but_not_scored(case):
    forest = parse(FILES[f"{case}.mojo"])
    assert forest.spec.extras.keys() == {"encoding"}
    encoding = forest.spec.extras["encoding"]
    assert "c c" in encoding["levels"][encoding["columns"].index("few")]
    assert bool(encoding["projection"]) == (case == "eigen")
    with pytest.raises(KitError):
        predict(forest, rows())


@pytest.mark.parametrize(
    ("case", "old", "new", "expected"),
    [
        ("gaussian", b"uuid = ", b"uuid = 1", set()),
        ("gaussian", b"distribution = gaussian", b"distribution = laplace", set()),
        ("gaussian", b"default_threshold = 0.5", b"default_threshold = 0.4", set()),
        ("gaussian", b"link_function = identity", b"link_function = log", {"link"}),
        ("gaussian", b"init_f = ", b"init_f = 1", {"intercept"}),
        ("gaussian", b"[info]\n", b"[info]\nnovel = 1\n", {"extras"}),
        ("forest-binary", b"default_threshold = 0.", b"default_threshold = 0.0", {"extras"}),
        ("balanced", b"balance_classes = true", b"balance_classes = false", {"extras"}),
        ("balanced", b"model_class_distrib = [0.", b"model_class_distrib = [0.0", {"extras"}),
        ("forest-classes", b"prior_class_distrib = [0.", b"prior_class_distrib = [0.0", {"extras"}),
        ("platt", b"calib_glm_beta = [-", b"calib_glm_beta = [", {"extras"}),
        ("poisson-offset", b"offset_column = shift", b"offset_column = 12", {"extras"}),
    ],
)
def test_settings_count_exactly_where_they_decide_predictions(case, old, new, expected):
    assert differences(parse(FILES[f"{case}.mojo"]), parse(edited_mojo(case, old, new))) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"mojo_version = 1.40", b"mojo_version = 1.10", "1.20 is the oldest"),
        (b"mojo_version = 1.40", b"mojo_version = 1.50", "does not know MOJO version 1.50"),
        (b"LITTLE_ENDIAN", b"BIG_ENDIAN", "little-endian"),
        (b"algo = gbm", b"algo = isolationforest", "H2O isolationforest model"),
        (b"link_function = identity", b"link_function = inverse", "link 'inverse'"),
        (b"n_trees = 3", b"n_trees = 4", "trees are missing"),
        (b"n_trees = 3", b"n_trees = 3000000000", "limit"),
    ],
)
def test_refusals(old, new, message):
    with pytest.raises(KitError, match=message):
        parse(edited_mojo("gaussian", old, new))


@pytest.mark.parametrize(
    ("tree", "unseen_left", "codes"),
    [
        (stump(2, 2, bytes([0b11110101, 0, 0, 1]), kind=8), True, [0, 2]),
        (stump(2, 5, bytes([0b0101, 0, 0, 0]), kind=8), False, [1, 3]),
        (stump(3, 3, struct.pack("<Hi", 40, 10) + bytes([0b11111100, 0b01]), kind=12), False, [40, 41, 49]),
        (stump(2, 4, struct.pack("<f", 1.5)), True, [2, 3]),
        (stump(2, 3, struct.pack("<f", 1)), False, [0]),
        (stump(2, 1, b""), False, [0, 1, 2, 3]),
    ],
)
def test_every_split_of_levels_becomes_a_set_within_the_domain(tree, unseen_left, codes):
    nodes = parse(with_first_tree(tree)).nodes
    assert nodes.categorical[0] and nodes.unseen_left[0] == nodes.missing_left[0] == unseen_left
    assert nodes.categories_of(np.array([0])).tolist() == codes


def test_missing_against_the_rest_has_no_threshold():
    nodes = parse(with_first_tree(stump(0, 1, b""))).nodes
    assert np.isnan(nodes.threshold[0]) and not nodes.missing_left[0]


def left_chain(depth, width):
    tree = stump(0, 2, struct.pack("<f", 0))
    for level in range(1, depth):
        head = struct.pack("<BHBf", 0xC0 | width - 1, 0, 2, level) + len(tree).to_bytes(width, "little")
        tree = head + tree + struct.pack("<f", -level)
    return tree


@pytest.mark.parametrize("width", [2, 3, 4])
def test_a_tree_hundreds_of_levels_deep(width):
    forest = parse(with_first_tree(left_chain(700, width)))
    assert forest.nodes.leaf[forest.find(0, "L" * 698 + "R"), 0] == -1


@pytest.mark.parametrize(
    "tree",
    [
        b"",
        stump(0, 2, bytes(4)) + b"\0",
        stump(0, 6, bytes(4)),
        stump(9, 2, bytes(4)),
        stump(0, 2, bytes(4), kind=4),
        stump(0, 2, bytes(4), kind=8),
        stump(3, 2, struct.pack("<Hi", 0, -1), kind=12),
        left_chain(3, 4)[:8] + b"\xff" * 4 + left_chain(3, 4)[12:],
    ],
)
def test_broken_trees_are_refused(tree):
    with pytest.raises(KitError, match="damaged"):
        parse(with_first_tree(tree))


def test_a_class_without_trees_keeps_its_place():
    files = unzipped(FILES["forest-classes.mojo"])
    forest = parse(zipped({name: data for name, data in files.items() if "t01_" not in name}))
    assert forest.trees.output.tolist() == [0, 1, 2] * 3
    assert (predict(forest, rows()).numbers["p_mid"] == 0).all()


def test_a_folder_that_was_zipped_again():
    files = {f"model/{name}": data for name, data in unzipped(FILES["isotonic.mojo"]).items()}
    content = zipped(files | {"__MACOSX/model/._model.ini": b"\0"})
    assert not differences(parse(content), parse(FILES["isotonic.mojo"]))


def test_archives_cannot_expand_without_bound(monkeypatch):
    monkeypatch.setattr("kit.tables.archives.MAX_BYTES", 64 * 2**20)
    files = unzipped(FILES["gaussian.mojo"])
    bomb = zipped(files | {"trees/t00_000.bin": bytes(80 * 2**20)})
    with pytest.raises(KitError, match="expands past the limit"):
        parse(bomb)
    size = struct.pack("<I", 80 * 2**20)
    with pytest.raises(KitError, match="damaged"):
        parse(replaced(replaced(bomb, size, struct.pack("<I", 99)), size, struct.pack("<I", 99)))
    with pytest.raises(KitError, match="unpack it yourself"):
        parse(zipped(files, method=zipfile.ZIP_BZIP2))
