import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kit
from kit.report.explorer import explore_study
from kit.report.explorer.row_table import Ranking
from kit.runs.store import new_identity, write_run
from tests import samples
from tests.report.explorer.driving import click, tab, text, titles, tour
from tests.report.models import comb, full, other_leaves, shifted
from tests.report.test_privacy import MARKERS, THRESHOLD, planted  # noqa: F401

X = pd.DataFrame({"x": np.arange(-1, 30, 0.1)})
REGRESSION = {"objective": "reg:squarederror", "num_class": 0}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return [samples.recorded(store, subsample=0.5, seed=seed) for seed in (1, 2, 1)]


@pytest.mark.parametrize(
    ("things", "data", "tabs", "said"),
    [
        (lambda: (full(2), full(2)), X, 4, "No row differs among the 310"),
        (lambda: (full(2), full(3)), None, 3, "Give `data=` with the scored rows"),
        (lambda: (full(2, rounds=40), full(2)), X, 4, "has no such tree"),
        (lambda: (full(0), other_leaves(full(0))), X, 4, "ends at the root"),
        (lambda: ([1.0, np.nan, np.inf], [1.5, 2.0, 3.0]), None, 2, "NaN: 1 in A, 0 in B"),
        (lambda: (np.array(["a", "b"]), np.array(["a", "c"])), None, 2, "1 with a flipped label"),
        (
            lambda: [samples.booster(eta=eta, **REGRESSION) for eta in (0.1, 0.2)],
            samples.rows()[0],
            4,
            "in tree 0",
        ),
    ],
)
def test_every_kind_of_input(things, data, tabs, said):
    explorer = kit.compare(*things(), data=data).explore()
    assert len(explorer.tabs.titles) == tabs
    assert said in tour(explorer)


def test_tabs_are_drawn_when_opened_and_settings_start_with_differences(runs):
    explorer = kit.compare(*runs[:2]).explore()
    assert list(explorer.tabs.panels) == ["Map"]
    assert "Likely cause: seed" in text(explorer.summary)
    settings = tab(explorer, "Settings")
    assert "training seed 1 2" in text(settings)
    assert "host.name" not in text(settings)
    settings.only_differences.value = False
    assert "host.name" in text(settings)


def test_next_and_previous_visit_every_difference_in_order(runs):
    comparison = kit.compare(*runs[:2])
    panel = tab(comparison.explore(), "Trees")
    panel.cascade.value = True
    expected = list(comparison.trees.to_frame()[["tree", "path"]].itertuples(index=False, name=None))
    for button, order in ((panel.next, expected), (panel.previous, expected[::-1])):
        visited = [(panel.tree.value, panel.path)]
        while not button.disabled and len(visited) <= len(order):
            button.click()
            visited.append((panel.tree.value, panel.path))
        assert visited == order


@pytest.mark.parametrize("model", [full(5), comb(25)])
def test_clicks_reach_every_folded_node(model):
    explorer = kit.compare(model, shifted(model, "leaf", [len(model.nodes) - 1])).explore()
    panel, seen = tab(explorer, "Trees"), set()

    def visit(title):
        seen.add(title)
        for child in (title.removesuffix("root") + step for step in "LR"):
            click(panel.diagram, title)
            if child in titles(panel.diagram):
                visit(child)

    visit("Node root")
    assert (len(seen), explorer.guard.message.value) == (len(model.nodes), "")


def test_the_map_leads_to_a_far_tree():
    model = full(1, classes=tuple("abcdefghijkl"), rounds=200)
    explorer = kit.compare(model, other_leaves(model)).explore()
    panel = tab(explorer, "Map")
    panel.overview.buttons[-1].click()
    panel.lane.index = 1
    click(panel.close_up, "Open this tree")
    assert "Tree 2110: round 175, class k" in text(tab(explorer, "Trees"))


def test_the_table_sorts_and_pages_through_all_rows_and_follows_the_tolerance():
    gaps = np.random.default_rng(0).permutation(50) / 100
    panel = tab(kit.compare(np.full(50, 10.0), 10 + gaps).explore(), "Rows")
    table = panel.table

    def listed():
        pages = []
        for page in range(1, table.page.max + 1):
            table.page.value = page
            cells = str(table.table.picture.value).split('"rk-row-cell">')[1:]
            pages += [int(cell.partition("<")[0]) for cell in cells]
        return pages

    assert listed() == np.argsort(-gaps)[:49].tolist()
    click(table.table, "Sort by Row")
    assert listed() == np.flatnonzero(gaps).tolist()
    table.find.value = str(np.flatnonzero(gaps)[30])
    assert table.page.value == 3
    panel.listing.value, panel.tolerance.value = "beyond the tolerance", 0.02
    assert "1 equal 20 within the tolerance 29 beyond it" in text(panel.counts)
    assert listed() == np.flatnonzero(gaps > 0.205).tolist()


@given(st.lists(st.sampled_from([0, 1, 2.5, np.inf])), st.integers(0, 20))
def test_a_page_is_a_slice_of_the_stable_order(keys, start):
    ranking, order = Ranking(np.array(keys)), np.argsort(keys, kind="stable").tolist()
    assert ranking.between(start, start + 4).tolist() == order[start : start + 4]
    assert list(map(ranking.place, order)) == list(range(len(keys)))


def test_a_row_leads_to_its_node_and_shows_its_values_only_if_asked():
    model = full(2, rounds=3)
    other = shifted(model, "threshold", [2 * 7 + 2])
    explorer = kit.compare(model, other, data=pd.DataFrame({"x": [-5, 1.123456]})).explore()
    click(tab(explorer, "Rows").table.table, "Follow row 1")
    panel = explorer.tabs.panels["Trees"]
    assert (explorer.tabs.selected_index, panel.tree.value, panel.path) == (1, 2, "R")
    assert "A ends at RR" in text(panel)
    assert "B ends at RL" in text(panel)
    assert "1.123456" not in text(explorer)
    panel.followed.show_values.value = True
    assert "1.123456" in text(explorer)


def test_a_cell_opens_its_pair_among_a_hundred():
    explorer = kit.compare(*([float(index // 2), 0.5] for index in range(100))).explore()
    explorer.groups.top.index = 3
    click(explorer.groups.matrix, "Open 99 against 3")
    assert "A list 99 B list 3" in text(explorer.summary)


def test_a_damaged_run_is_shown_as_an_error_in_place_of_the_last_verdict(tmp_path):
    stored = [samples.recorded(tmp_path, rounds=1) for _ in range(3)]
    explorer = kit.compare(*stored).explore()
    Path(stored[2].path, "trees.parquet").write_bytes(b"")
    explorer._study.sides[2].release()
    click(explorer.groups.matrix, "Open 3 against 2")
    assert "is damaged" in text(explorer.guard.message)
    assert explorer.summary.value == ""


def test_redaction_covers_every_tab(planted):  # noqa: F811
    paths, data = planted
    study = kit.compare(*paths, paths[0], data=data).study
    plain, redacted = (tour(explore_study(study, redact=redact)) for redact in (False, True))
    markers = [*(marker for marker in MARKERS if marker != "MARKdata"), THRESHOLD]
    assert [marker for marker in markers if marker not in plain] == []
    assert [marker for marker in markers if marker in redacted] == []


def test_the_picker_explains_an_empty_store_and_a_failed_run(tmp_path):
    picker = kit.explore(tmp_path / "store")
    assert "reprokit demo" in text(picker)
    run = samples.recorded(tmp_path / "store")
    samples.recorded(tmp_path / "store")
    identity, created = new_identity()
    failed = msgspec.structs.replace(
        run.record, id=identity, created=created, status="failed", error="no GPU"
    )
    write_run(tmp_path / "store", failed, {})
    picker.refresh.click()
    picker.compare.click()
    assert "has the status failed (no GPU)" in text(picker)
    assert "Traceback" not in text(picker)
    picker.runs.index = [0, 1]
    picker.compare.click()
    assert "Identical" in text(picker.explorer)
    assert picker.guard.message.value == ""


def test_the_picker_excludes_columns_and_gives_advice_though_redacted(tmp_path):
    x = samples.rows()[0].drop(columns="wood")
    for seed in (1, 2):
        model = samples.booster(x.to_numpy(), subsample=0.5, seed=seed)
        kit.record(model, score=x.to_numpy(), store=tmp_path)
    picker = kit.explore(tmp_path, data=x[:50].reset_index(), exclude="index", redact=True)
    picker.compare.click()
    assert "50 of 50 rows differ" in text(picker.explorer)
    picker.runs.index = [0]
    picker.compare.click()
    assert "may come from several" in text(picker)


def test_pyplot_is_left_alone():
    code = (
        "import sys, kit; assert 'img' in str(kit.compare([1.5], [2.5]).explore().tabs); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "matplotlib.figure" in modules
    assert "matplotlib.pyplot" not in modules
