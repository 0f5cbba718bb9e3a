"""Users' names stay text in every output."""

import csv

import mistune
import pandas as pd
import pytest

import kit
from tests.report.browser import browser, opened  # noqa: F401
from tests.report.models import full, other_leaves

NAMES = [
    "</script><img src=x>",
    "$x$",
    "[red]",
    "=1+1",
    "\x1b[2J",
    "**b**|`c`",
    "@all [l](u)",
    "<!--<script>",
]


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def compared(name):
    a = full(1, names=(name,), classes=(name, "-1"))
    b = full(2, names=(name,), classes=(name, "-1"))
    return kit.compare(other_leaves(b), a, data=pd.DataFrame({name: [-1.0, 0.2, 0.7, 3.0]}))


def spelled(name):
    return name.replace("\x1b", "\\x1b")


def test_in_the_page(request, tmp_path):
    comparison = compared("".join(NAMES))
    comparison.to_html(tmp_path / "report.html", show_features=True)
    (tmp_path / "summary.html").write_text(comparison._repr_html_())
    for file, place in (("report.html", ".node"), ("summary.html", ".sides code >> nth=2")):
        with opened(request.getfixturevalue("browser"), tmp_path / file) as page:
            assert spelled("".join(NAMES)) in page.locator(place).first.text_content()
            assert page.locator("img").count() == 0


def test_in_markdown(name):
    def flattened(tokens):
        for token in tokens:
            yield token
            yield from flattened(token.get("children", ()))

    parse = mistune.create_markdown(renderer=None, plugins=["table", "math", "strikethrough", "url"])
    tokens, harmless = (list(flattened(parse(compared(each).to_markdown()))) for each in (name, "plain"))
    marks = [
        [token["type"] for token in found if token["type"] not in ("text", "codespan")]
        for found in (tokens, harmless)
    ]
    assert marks[0] == marks[1]
    assert f"{spelled(name)} < 0.5" in [token["raw"] for token in tokens if token["type"] == "codespan"]
    assert f"class {spelled(name)})" in "".join(token.get("raw", "") for token in tokens)
    assert not any("@" in token["raw"] for token in tokens if token["type"] == "text")


def test_in_the_terminal(name):
    assert f"{spelled(name)} < 0.5" in compared(name).to_text()


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_in_a_spreadsheet(tmp_path, formula):
    comparison = compared(formula)
    comparison.export_nodes(tmp_path / "nodes.csv")
    comparison.export_nodes(tmp_path / "nodes.parquet")
    with (tmp_path / "nodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["feature_a"] for row in rows} == {f"'{formula}"}
    assert {row["class"] for row in rows} == {f"'{formula}", "-1"}
    assert set(pd.read_parquet(tmp_path / "nodes.parquet").feature_a) == {formula}
