import re
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

import kit
from kit.api.comparison import Comparison
from kit.diff.row_evidence import GivenRows
from kit.diff.side import Side
from kit.diff.study import Study
from kit.runs.sources import load_data
from tests.report.browser import browser, opened  # noqa: F401
from tests.report.models import DATA, comb, full, other_leaves, recorded, shifted

pytestmark = pytest.mark.usefixtures("browser")
LINE = pd.DataFrame({"x": np.arange(-1, 400, 0.25)})


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return [recorded(store, max_bin=bins, n_jobs=jobs) for bins in (256, 64, 16) for jobs in (1, 2, 1, 2)]


@pytest.fixture
def show(request, tmp_path):
    def show(comparison, *, scripts=True, **options):
        comparison.to_html(tmp_path / "report.html", **options)
        return opened(
            request.getfixturevalue("browser"), tmp_path / "report.html", java_script_enabled=scripts
        )

    return show


def headings(page):
    return page.locator("h2:visible").all_inner_texts()


def column(page, index):
    return page.locator(f".listed:visible tbody td:nth-child({index})").all_inner_texts()


def test_the_verdict_and_the_cause_need_no_script(show, runs):
    comparison = kit.compare(runs[0], runs[4], data=DATA)
    with show(comparison, scripts=False) as page:
        assert page.locator("h1").inner_text() == comparison.to_dict()["sentence"]
        assert "max_bin is 256 in A and 64 in B" in page.locator("header").inner_text()
        assert page.locator(".map svg").is_visible()


def test_a_row_leads_to_the_node_where_its_paths_part(show, runs):
    comparison = kit.compare(runs[0], runs[4], data=DATA)
    with show(comparison) as page:
        assert headings(page) == [
            "Where the models part",
            "Tree by tree",
            "Row by row",
            "Settings, data and environment",
            "Importances",
            "What this file leaves out",
        ]
        assert page.get_by_text("Choose one to see its two paths").is_visible()
        for position in range(3):
            (trace,) = comparison.study.lead_pair.tracer.trace(np.array([int(column(page, 1)[position])]))
            page.locator(".listed tbody tr").nth(position).click()
            assert page.locator(".tree .title").inner_text().startswith(f"Tree {trace.first_tree}:")
            assert page.locator(".node.chosen").get_attribute("data-path") == trace.parted_at
            for side, path in (("a", trace.path_a), ("b", trace.path_b)):
                nodes = page.locator(f".node[data-sides*={side}]").all()
                assert [node.get_attribute("data-path") for node in nodes] == [
                    path[:depth] for depth in range(len(path) + 1)
                ]


def test_rows_sort_page_and_count_exactly(show):
    a = np.linspace(1, 2, 1000)
    b = a + np.random.default_rng(0).permutation(np.geomspace(1e-9, 0.5, 1000))
    with show(kit.compare(a, b)) as page:
        assert column(page, 1) == [str(row) for row in np.argsort(a - b)[:12]]
        assert "a random sample of 100" in page.locator(".rows").inner_text()
        assert "two paths" not in page.locator(".rows").inner_text()
        page.get_by_role("button", name="Row", exact=True).click()
        first = list(map(int, column(page, 1)))
        page.get_by_label("Next page").click()
        rows = first + list(map(int, column(page, 1)))
        assert rows == sorted(set(rows)) and len(rows) == 24
        counts = set()
        for step in (0, 5, 14, 22):
            page.get_by_label("Tolerance").fill(str(step))
            tolerance = float(page.locator(".tolerance .value").inner_text())
            counts.add(beyond := int(page.locator(".beyond").inner_text().replace(",", "")))
            assert beyond == np.count_nonzero(b - a > tolerance * b)
        assert len(counts) == 4


def test_the_map_and_the_steps_reach_each_difference(show):
    a = full(3, classes=("u", "v"), rounds=4)
    b = shifted(shifted(a, "leaf", [2 * 15 + 8, 2 * 15 + 14]), "threshold", [7 * 15 + 1])
    with show(kit.compare(a, b)) as page:
        title, cells = page.locator(".tree .title"), page.locator(".cells")
        seen = [title.inner_text()]
        while (onward := page.get_by_role("button", name="Next difference")).is_enabled():
            onward.click()
            seen.append(title.inner_text())
        assert seen == [
            "Tree 2: round 1, class u · node LLR",
            "Tree 2: round 1, class u · node RRR",
            "Tree 7: round 3, class v · node L",
        ]
        assert re.search(r"A\s+x < 0.5\s+B\s+x < 0.75", page.locator(".node.chosen").inner_text())
        page.get_by_role("button", name="Previous difference").click()
        assert title.inner_text() == seen[1]
        frame = cells.bounding_box()
        for across, down, expected in (
            (0.9, 0.75, seen[2]),
            (0.4, 0.25, seen[0]),
            (0.1, 0.75, "Tree 1: equal"),
        ):
            cells.click(position={"x": across * frame["width"], "y": down * frame["height"]})
            assert title.inner_text() == expected


def test_a_matrix_cell_opens_its_pair(show, runs):
    with show(kit.compare(runs, data=DATA)) as page:
        assert "12 runs fall into 3 groups" in page.locator("h1").inner_text()
        assert "max_bin 64" in page.locator("table.groups").inner_text()
        page.locator(".matrix tr").nth(2).locator("button").nth(2).click()
        shown = page.locator("article:visible")
        assert shown.locator(".opened .sides code").all_inner_texts()[:2] == [runs[4].path, runs[8].path]
        assert shown.locator(".node.chosen").count() == 1
        assert [row.split()[1:] for row in shown.locator(".facts tr:visible").all_inner_texts()[1:]] == [
            ["max_bin", "64", "16"]
        ]
        shown.get_by_label("Show equal").check()
        assert "python.version" in shown.locator(".facts").inner_text()
        page.locator(".matrix button").first.click()
        assert shown.locator(".opened .verdict").inner_text() == "Identical:"


def test_identical_runs_leave_out_the_empty_sections(show, runs):
    with show(kit.compare(runs[0], runs[2])) as page:
        assert headings(page) == ["Settings, data and environment"]


def test_a_path_hundreds_of_levels_deep_stays_legible(show):
    a = comb(300)
    with show(kit.compare(a, shifted(a, "leaf", [-1]), data=LINE)) as page:
        assert page.locator(".node").count() < 12
        assert "297 equal splits" in page.locator(".diagram").inner_text()
        page.locator(".listed tbody tr").first.click()
        assert page.locator(".node[data-sides=ab]").count() == 301
        assert page.locator(".scroller").first.evaluate("view => view.scrollWidth <= view.clientWidth")


def _reweighted():
    a = full(2, rounds=3)
    return a, replace(a, trees=replace(a.trees, weight=np.array([1, 0.5, 1]))), LINE


def _other_intercept():
    a = full(2)
    return a, replace(a, spec=msgspec.structs.replace(a.spec, intercept=(1.0,))), LINE


@pytest.mark.parametrize(
    ("things", "expected"),
    [
        (_reweighted, "A: weight 1. B: weight 0.5"),
        (_other_intercept, "Outside the trees, they differ in intercept"),
        (lambda: (full(2, rounds=2), full(2, rounds=3), LINE), "A: ends before it. B: has this tree"),
        (lambda: (full(0), full(2), LINE), "leaf against split"),
        (lambda: (full(2, parallel=2), other_leaves(full(2, parallel=2)), None), "parallel 1"),
        (lambda: (full(1, rounds=2), shifted(full(1, rounds=2), "leaf", 2, by=np.nan), LINE), "leaf nan"),
        (lambda: (np.array([2, np.nan, 3, 5]), np.array([np.inf, 2, 3]), None), "NaN: 1 in A, 0 in B"),
        (lambda: (np.array(["u", "v"]), np.array(["u", "w"]), None), "v → w"),
        (lambda: (np.array([2.0, 3.0]), np.array([2.0]), None), "Only in A: 1 row"),
        (lambda: (full(2), LINE.x.to_numpy(), LINE), "one side holds no model"),
    ],
)
def test_every_kind_of_input(show, things, expected):
    a, b, data = things()
    with show(kit.compare(a, b, data=data)) as page:
        assert expected in page.locator("main").inner_text()
        for row in page.locator(".listed tr[tabindex]").all()[:1]:
            row.click()
            assert page.locator(".arrives").count()


def test_runs_that_the_kit_cannot_score_still_get_a_report(tmp_path, runs):
    def unscorable(run):
        model = run.forest()
        spec = msgspec.structs.replace(model.spec, extras={"unknown settings": {"setting": 1}})
        return Side(run.path, lambda: replace(model, spec=spec), run.predictions, run)

    study = Study([unscorable(runs[0]), unscorable(runs[4])], tol=1e-6, given=GivenRows(load_data(DATA)))
    Comparison(study).to_html(tmp_path / "report.html")
    assert "cannot score these models itself" in (tmp_path / "report.html").read_text()


def test_feature_values_are_shown_only_when_asked(show, tmp_path):
    a, rows = full(2), pd.DataFrame({"x": [4321.125]})
    comparison = kit.compare(a, other_leaves(a), data=rows)
    comparison.to_html(tmp_path / "plain.html")
    assert "4321" not in (tmp_path / "plain.html").read_text()
    with show(comparison, show_features=True) as page:
        page.locator(".listed tbody tr").click()
        assert page.locator(".features").inner_text().split() == ["x", "4321.125"]


def test_printing_drops_the_controls_and_keeps_the_diagram(show, runs):
    with show(kit.compare(runs[0], runs[4], data=DATA)) as page:
        page.emulate_media(media="print")
        assert page.locator(".bar > button:visible, input:visible").count() == 0
        assert page.locator(".node.chosen").is_visible()


def test_the_notebook_summary_has_no_script_and_styles_only_itself(runs):
    fragment = kit.compare(runs)._repr_html_()
    assert "12 runs fall into 3 groups" in fragment and "Likely cause: parameters" in fragment
    assert "<script" not in fragment
    style = re.sub(r"/\*.*?\*/", "", re.search("<style>(.*)</style>", fragment, re.DOTALL)[1])
    selectors = [rule.partition("{")[0].strip() for rule in style.split("}")[:-1]]
    assert selectors and all(selector.startswith(".reprokit") for selector in selectors)
