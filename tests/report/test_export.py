import html
import json
import re
import shlex
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kit
from kit.cli import main
from tests import samples
from tests.report.models import DATA, recorded


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("it's a.csv").write_text("name,predict\n=k,-1.5\nm,2.5\n")
    Path("b.csv").write_text("name,predict\nm,2.5\n=k,-1.25\n")
    return "it's a.csv", "b.csv", "--key", "name"


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


def command_in(report):
    return shlex.split(html.unescape(re.search("<pre><code>(.*)</code>", Path(report).read_text())[1]))


def test_the_command_in_the_page_exports_everything(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = (recorded("my store", max_bin=bins) for bins in (16, 64))
    assert compare(a.path, b.path, "--data", DATA, "--html", "r.html").exit_code == 1
    assert compare(*command_in("r.html")[2:]).exit_code == 1
    comparison = kit.compare(a, b, data=DATA)
    rows = pd.read_parquet("rows.parquet")
    assert len(rows) == comparison.rows.differing > 200 and rows.first_tree.notna().all()
    pd.testing.assert_frame_equal(pd.read_parquet("nodes.parquet"), comparison.trees.to_frame())


def test_that_command_keeps_the_excluded_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = samples.rows()[0].drop(columns="wood")
    for seed in (1, 2):
        samples.booster(x.to_numpy(), subsample=0.5, seed=seed).save_model(f"{seed}.ubj")
    x.assign(**{"-id": x.index}).to_parquet("x.parquet")
    compare("1.ubj", "2.ubj", "--data", "x.parquet", "--exclude=-id", "--html", "r.html")
    assert compare(*command_in("r.html")[2:]).exit_code == 1
    assert len(pd.read_parquet("rows.parquet")) == len(x)


def test_that_command_keeps_the_key(tables):
    compare(*tables, "--html", "r.html")
    compare(*command_in("r.html")[2:])
    assert list(pd.read_parquet("rows.parquet").key) == ["=k"]


def test_json_stays_one_document_and_negative_numbers_stay_numbers(tables):
    result = compare(*tables, "--json", "--html", "r.html", "--markdown", "r.md", "--export-rows", "r.csv")
    assert json.loads(result.stdout)["verdict"] == "different"
    assert Path("r.md").read_text().startswith("**Different:** 1 of 2 rows differs.")
    assert pd.read_csv("r.csv")[["key", "a", "b"]].to_numpy().tolist() == [["'=k", -1.5, -1.25]]


def test_nothing_differing_exports_the_header_alone(tmp_path):
    run = recorded(tmp_path / "store")
    comparison = kit.compare(run, run)
    for redact in (False, True):
        for export in (comparison.export_rows, comparison.export_nodes):
            export(tmp_path / "empty.csv", redact=redact)
            assert pd.read_csv(tmp_path / "empty.csv").empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--export-rows", "b.csv"], "is an input"),
        (["--markdown", "new.md", "--html", "sub/../b.csv"], "is an input"),
        (["--html", "link"], "is an input"),
        (["--html", "run/deeper/new.html"], "lies in a run"),
        (["--html", "run.json"], "look like a run"),
        (["--html", "."], "is a folder"),
        (["--html", "new", "--markdown", "./new"], "one file"),
        (["--export-rows", "new.xlsx"], ".csv or .parquet"),
        (["--export-rows", "new.csv", "--export-nodes", "nodes.csv"], "no trees were compared"),
        (["--show-features"], "needs --html"),
    ],
)
def test_a_refusal_writes_nothing(tables, tmp_path, options, message):
    Path("link").symlink_to("b.csv")
    Path("run").mkdir()
    Path("run/run.json").touch()

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    result = compare(*tables, *options)
    assert result.exit_code == 2 and message in result.stderr
    assert contents() == before


def test_a_report_goes_to_a_url_but_not_into_a_run_there(tmp_path):
    store = f"memory://{tmp_path.name}"
    comparison = kit.compare(np.array([1.5]), np.array([2.5]))
    comparison.to_html(f"{store}/report.html")
    assert b"Different:" in fsspec.filesystem("memory").cat_file(f"{store}/report.html")
    with pytest.raises(kit.KitError, match="lies in a run"):
        comparison.to_html(f"{recorded(store).path}/report.html")
