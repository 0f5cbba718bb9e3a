"""Plant markers in all that --redact hides, and search every output for them."""

import json
import platform
from dataclasses import replace
from pathlib import Path

import msgspec
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import kit
from kit.cli import main
from tests.report.models import full, named_runs, shifted

MARKERS = (
    "MARKhost",
    "MARKfolder",
    "MARKclass",
    "MARKlevel",
    "MARKid",
    "MARKdata",
    "MARKnote",
    "MARKfile",
    "MARKcluster",
)
THRESHOLD = "76543"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("MARKfolder")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platform, "node", lambda: "MARKhost.example")
        runs, rows = named_runs(
            folder,
            features=["colour", "size"],
            classes=[f"MARKclass{index}" for index in range(3)],
            levels=[f"MARKlevel{index}" for index in range(8)],
            ids=[f"MARKid{index}" for index in range(400)],
        )
    rows.to_parquet(folder / "MARKdata.parquet")
    for index, run in enumerate(runs):
        file = Path(run.path, "run.json")
        record = json.loads(file.read_text())
        record["notes"] += ["The store refused this run: cannot use /a b/c MARKnote", "Ran on MARKhost."]
        record["resolved"]["forcedbins_filename"] = f"MARKfile{index}.json"
        record["parameters"]["cluster"] = f"MARKcluster{index}:54321"
        record["training"]["seed"] = 0
        file.write_text(json.dumps(record))
    return [run.path for run in runs], folder / "MARKdata.parquet"


def outputs(folder, *arguments):
    def run(*more):
        result = CliRunner().invoke(main, ["compare", *map(str, [*arguments, *more])])
        assert result.exit_code == 1, result.output
        return result.output

    files = {"--html": "r.html", "--markdown": "r.md", "--export-rows": "rows.csv", "--export-nodes": "n.csv"}
    found = {"text": run(*(part for flag, name in files.items() for part in (flag, folder / name)))}
    found["json"] = run(
        "--json", "--export-rows", folder / "r.parquet", "--export-nodes", folder / "n.parquet"
    )
    found |= {name: (folder / name).read_text() for name in files.values()}
    return found | {
        name: str(pq.read_table(folder / name).to_pylist()) for name in ("r.parquet", "n.parquet")
    }


@pytest.mark.parametrize("sides", [2, 3])
def test_no_marker_survives_in_any_output(planted, tmp_path, sides):
    paths, data = planted
    arguments = [*paths, *paths[: sides - 2], "--data", data]
    comparison = kit.compare(*paths)
    worst = comparison.to_dict()["rows"]["worst"][0]
    leaf = comparison.trees.to_frame().leaf_a.dropna().iloc[0]
    markers = [*MARKERS, THRESHOLD, str(worst["a"])[:12], str(worst["b"])[:12], str(leaf)[:12]]
    plain = outputs(tmp_path, *arguments)
    assert [marker for marker in markers if not any(marker in text for text in plain.values())] == []
    redacted = outputs(tmp_path, *arguments, "--redact")
    assert [(name, marker) for name, text in redacted.items() for marker in markers if marker in text] == []
    assert redacted["rows.csv"].startswith('"row","first_tree","column","abs","flipped"\n')
    assert "reprokit compare A B --redact --data DATA" in redacted["r.html"]


def test_a_column_derived_from_a_category_does_not_name_it(tmp_path):
    def encoded(importance):
        model = full(2, names=("colour.MARKlevel", "size"))
        extras, about = {"encoding": {"columns": ["colour", "size"]}}, {"importances": importance}
        return replace(model, spec=msgspec.structs.replace(model.spec, extras=extras, about=about))

    a, b = (encoded({"colour.MARKlevel": value}) for value in (1.0, 2.0))
    comparison = kit.compare(a, shifted(shifted(b, "gain", [0]), "threshold", [0, 1]))
    for redact in (False, True):
        comparison.to_html(tmp_path / "r.html", redact=redact)
        comparison.export_nodes(tmp_path / "n.csv", redact=redact)
        views = (comparison.to_text, comparison.to_markdown, comparison.to_dict)
        texts = [*(str(view(redact=redact)) for view in views), *map(Path.read_text, tmp_path.iterdir())]
        assert ["MARKlevel" in text for text in texts] == [not redact] * 5


def test_nor_does_the_cause_of_a_pair_that_the_report_does_not_lead_with(tmp_path):
    plain, encoded = full(2, names=("size",)), full(2, names=("colour.MARKlevel",))
    spec = msgspec.structs.replace(encoded.spec, extras={"encoding": {"columns": ["colour"]}})
    encoded = replace(encoded, spec=spec)
    models = (
        plain,
        shifted(plain, "threshold", [0]),
        encoded,
        shifted(shifted(encoded, "gain", [0]), "threshold", [0]),
    )
    for redact in (False, True):
        kit.compare(*models).to_html(tmp_path / "r.html", redact=redact)
        assert ("MARKlevel" in (tmp_path / "r.html").read_text()) != redact


def test_an_error_is_redacted_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("MARKfile.csv").write_text("id,predict\nMARKid,1.5\nMARKid,2.5\n")
    for arguments in (
        ["compare", "MARKfile.csv", "MARKabsent.csv"],
        ["compare", "MARKfile.csv", "MARKfile.csv", "--export-rows", "MARKfile.xls"],
        ["gate", "MARKfile.yaml", "MARKfile.csv"],
    ):
        plain, redacted = (CliRunner().invoke(main, arguments + more) for more in ([], ["--redact"]))
        assert "MARK" in plain.output and "MARK" not in redacted.output
        assert redacted.exit_code == 2 and "without redact" in redacted.stderr
    with pytest.raises(kit.KitError, match="without redact") as raised:
        kit.assert_same("MARKfile.csv", "MARKfile.csv", key="id", redact=True)
    assert raised.value.__suppress_context__


def test_a_numbered_class_leaves_its_punctuation_outside_the_code_span():
    model = full(1, classes=("u", "v"))
    text = kit.compare(model, shifted(model, "threshold", [0])).to_markdown(redact=True)
    assert "(round 0, class `#0`), the root" in text


def test_gaps_do_not_give_a_prediction_away(tmp_path):
    comparison = kit.compare([3.0, 123.456], [3.0, 122.456])
    rows = comparison.to_dict(redact=True)["rows"]
    assert (rows["max_rel"], rows["passing_tolerance"]) == (0.009, 0.009)
    comparison.to_html(tmp_path / "r.html", redact=True)
    assert "0.008" not in (tmp_path / "r.html").read_text() + comparison.to_text(redact=True)


def test_a_redacted_report_refuses_feature_values(tmp_path):
    with pytest.raises(kit.KitError, match="cannot show feature values"):
        kit.compare([1.5], [2.5]).to_html(tmp_path / "r.html", redact=True, show_features=True)
