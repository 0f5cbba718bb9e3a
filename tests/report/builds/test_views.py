import json

import pytest

import kit
from kit.report.html.page import MOST_BYTES
from kit.runs.checks import CheckResult, write_checks
from tests.diff.builds.nights import BROKEN_FROM, farm, stored
from tests.report.browser import browser, opened  # noqa: F401


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    return farm(tmp_path_factory.mktemp("farm"))


def test_the_first_screen_makes_the_point(nightly, tmp_path, browser):  # noqa: F811
    kit.compare(nightly).to_html(tmp_path / "r.html")
    with opened(browser, tmp_path / "r.html", viewport={"width": 1280, "height": 800}) as page:
        assert page.locator(".figures b").all_inner_texts() == ["8 of 12", "10.1", "cusparse", BROKEN_FROM]
        assert page.locator("#history td.fail").count() == 8 * 3
        assert page.locator("#history td.fail").last.bounding_box()["y"] < 800
        assert page.locator("#matrix .blamed td").all_inner_texts() == ["10.1", "9.2", "cusparse", "generic"]
        page.get_by_role("link", name="sparse_adjoint").click()
        assert "relative error 1.43" in page.locator(":target").inner_text()


def test_redaction_drops_messages_paths_and_hosts_from_every_view(nightly, tmp_path):
    comparison = kit.compare(nightly)
    for redact in (False, True):
        comparison.to_html(tmp_path / "r.html", redact=redact)
        explorer = kit.explore(nightly.parent, redact=redact)
        explorer.compare.click()
        for view in (
            (tmp_path / "r.html").read_text(),
            json.dumps(comparison.to_dict(redact=redact)),
            comparison.to_text(redact=redact),
            comparison.to_markdown(redact=redact),
            explorer.explorer.detail.value + explorer.explorer.grid.value,
        ):
            assert "cuda=10.1" in view
            assert [word in view for word in ("alder", "birch", "secret", "1.43")] == [not redact] * 4
            assert not redact or nightly.parent.parent.name not in view


def test_names_stay_text(tmp_path, browser):  # noqa: F811
    name = '"></title></style><img src=x onerror=alert(1)>\x1b[2J'
    for at, outcome in enumerate(("pass", "pass", "fail")):
        row = (name, 1, outcome, name, name, None, f"{name}{at}")
        tags = {name: f"{name}{at > 0}", "commit": f"{name}{at}"}
        stored(tmp_path, [row], facts={"host.name": name}, **tags)
    comparison = kit.compare(tmp_path / "suite")
    comparison.to_html(tmp_path / "r.html")
    with opened(browser, tmp_path / "r.html") as page:
        assert page.locator("img").count() == 0
        assert "<img src=x" in page.locator(".lead").inner_text()
    assert "<img" not in comparison._repr_html_() + comparison.explore().detail.value
    assert "\x1b" not in comparison.to_text() + comparison.to_markdown()


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (
            ("pass", None, None, 1e-9),
            ("pass", None, None, 2e-9),
            "an error of 1e-09 in 2; an error of 2e-09 in 1",
        ),
        (("pass", None, "aa"), ("pass",), "a value with the digest aa in 2; no value in 1"),
        (("fail", "one"), ("fail", "other"), "a failure in 2; a failure with another message in 1"),
        (("fail",), ("hang",), "a failure in 2; a hang in 1"),
    ],
)
def test_results_are_told_by_what_sets_them_apart(tmp_path, a, b, words):
    runs = [stored(tmp_path, [("check", 7, *result)]) for result in (a, b)]
    assert f"Seed 7 gives {words}" in kit.compare(*runs).to_text()


def test_a_long_message_keeps_whole_lines_from_both_ends(tmp_path):
    lines = [f"line {number} of what the test printed before it failed" for number in range(20)]
    comparison = kit.compare(*(stored(tmp_path, [("a", None, "fail", "\n".join(lines))]) for _ in range(2)))
    for view in (comparison.to_text(), comparison.to_markdown()):
        assert [number for number, line in enumerate(lines) if line in view] == [0, 17, 18, 19]


def test_a_large_matrix_fits_and_says_what_it_left_out(tmp_path):
    def suite(outcome):
        message = "<" * 3000 if outcome == "fail" else None
        return write_checks(CheckResult(f"test_{n}", None, outcome, message) for n in range(3000))

    good, bad = suite("pass"), suite("fail")
    for build in range(100):
        stored(tmp_path, good if build else bad, build=str(build))
    kit.compare(tmp_path / "suite").to_html(report := tmp_path / "r.html")
    assert MOST_BYTES / 2 < report.stat().st_size <= MOST_BYTES
    content = report.read_text()
    shown = content.count('<td class="fail">')
    assert f"Left out: {3000 - shown:,} checks that fail" in content
    assert "Left out: the details of" in content


def test_the_explorer_filters_and_opens_checks(nightly):
    explorer = kit.compare(nightly).explore()
    assert BROKEN_FROM in explorer.detail.value
    explorer.search.value = "LINEAR"
    assert "sparse_adjoint" not in explorer.grid.value
    assert "Passes in all 12" in explorer.detail.value
    explorer.state.value = "failing"
    assert ("No check matches" in explorer.status.value, explorer.detail.value) == (True, "")
    explorer.search.value = ""
    assert [name for name, _ in explorer.check.options] == ["sparse_adjoint"]
    assert explorer.guard.message.value == ""
