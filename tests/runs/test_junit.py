import shutil
import subprocess
import sys

import pytest

from kit.runs.junit import read_junit
from kit.runs.run import Run
from tests.conftest import missing_tool
from tests.samples import reprokit, reprokit_json

PYTEST_SUITE = """
import pytest

@pytest.mark.parametrize("size", [1, 2])
def test_seeded(repro_seed, size, record_property):
    record_property("code_path", "fast")
    password = "hunter2"
    assert (repro_seed, size) != (1, 2)

@pytest.fixture
def leaky():
    yield
    raise RuntimeError("leak")

def test_teardown(leaky): pass

@pytest.mark.skip(reason="no GPU")
def test_skipped(repro_seed): pass

@pytest.mark.xfail
def test_expected(): assert False

def test_interrupted(): raise KeyboardInterrupt
"""
CTEST_SUITE = """
cmake_minimum_required(VERSION 3.21)
project(sample NONE)
enable_testing()
add_test(NAME good COMMAND sh -c "echo code_path: generic")
add_test(NAME bad COMMAND sh -c "echo error 1.43; exit 1")
add_test(NAME slow COMMAND sleep 30)
add_test(NAME off COMMAND true)
add_test(NAME skipped COMMAND sh -c "exit 77")
add_test(NAME unbuilt COMMAND ./absent)
set_tests_properties(slow PROPERTIES TIMEOUT 0.1)
set_tests_properties(off PROPERTIES DISABLED ON)
set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 77)
"""


def written(folder, content):
    (file := folder / "results.xml").write_text(content)
    return file


def outcomes(file):
    return [row[:3] for row in read_junit(file).results]


def test_real_pytest(tmp_path):
    (tmp_path / "test_a.py").write_text(PYTEST_SUITE)
    (tmp_path / "test_b.py").write_text("import absent_module")
    plugin = ["--disable-plugin-autoload", "-p", "kit.api.pytest_plugin", "--repro-seeds=1:3"]
    options = ["--showlocals", "--continue-on-collection-errors", "--junitxml=out.xml"]
    subprocess.run([sys.executable, "-m", "pytest", *plugin, *options], cwd=tmp_path, capture_output=True)
    rows = {row[:2]: row for row in read_junit(tmp_path / "out.xml").results}
    assert {key: row.outcome for key, row in rows.items()} == {
        ("test_b", None): "fail",
        ("test_a.test_seeded[1]", 1): "pass",
        ("test_a.test_seeded[1]", 2): "pass",
        ("test_a.test_seeded[2]", 1): "fail",
        ("test_a.test_seeded[2]", 2): "pass",
        ("test_a.test_teardown", None): "fail",
        ("test_a.test_skipped", 1): "not_run",
        ("test_a.test_skipped", 2): "not_run",
        ("test_a.test_expected", None): "not_run",
        ("pytest.(unnamed)", None): "not_run",
    }
    failure = rows["test_a.test_seeded[2]", 1]
    assert (failure.code_path, failure.message) == ("fast", "assert (1, 2) != (1, 2)")
    assert "absent_module" in rows["test_b", None].message


def test_real_ctest(tmp_path):
    shutil.which("ctest") or missing_tool("CMake")
    (tmp_path / "CMakeLists.txt").write_text(CTEST_SUITE)
    subprocess.run(["cmake", "."], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["ctest", "--output-junit", "out.xml"], cwd=tmp_path, capture_output=True)
    rows = {row.check: row for row in read_junit(tmp_path / "out.xml").results}
    says_why = 'message="Timeout"' in (tmp_path / "out.xml").read_text()  # CTest 3.25 does not
    assert {name: row.outcome for name, row in rows.items()} == {
        "good": "pass",
        "bad": "fail",
        "slow": "hang" if says_why else "fail",
        **dict.fromkeys(("off", "skipped", "unbuilt"), "not_run"),
    }
    assert rows["good"].code_path == "generic"
    assert "error 1.43" in rows["bad"].message


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ('status="fail"><failure message="Timeout"/>', "hang"),
        ('><failure message="Failed: Timeout (&gt;0.1s) from pytest-timeout."/>', "hang"),
        ('><failure message="TimeoutError: no answer"/>', "fail"),
        ('status="fail"><failure message="SEGFAULT"/>', "crash"),
        ('status="fail"><failure message="Subprocess aborted"/>', "crash"),
        ("><error message=\"worker 'gw0' crashed while running 'a'\"/>", "crash"),
        ('><flakyFailure message="once"/>', "fail"),
        ('><skipped/><error message="teardown"/>', "fail"),
        ('status="fail">', "fail"),
        ('status="run" result="suppressed">', "not_run"),
        ('status="something new">', "not_run"),
    ],
)
def test_only_a_plain_pass_is_a_pass(tmp_path, case, outcome):
    file = written(tmp_path, f'<testsuite><testcase name="a" {case}</testcase></testsuite>')
    assert outcomes(file) == [("a", None, outcome)]


def test_an_uncounted_repeat_is_a_failed_attempt(tmp_path):
    file = written(tmp_path, '<testsuite tests="1"><testcase name="a"/><testcase name="a"/></testsuite>')
    assert outcomes(file) == [("a", None, "fail")]


def test_tests_of_one_name_stay_apart_within_a_file_and_across_files(tmp_path):
    file = written(tmp_path, '<testsuite tests="2"><testcase name="a"/><testcase name="a"/></testsuite>')
    found = [(row.check, row.outcome) for row in read_junit(file, file).results]
    assert found == [(name, "pass") for name in ("a", "a (2)", "a (3)", "a (4)")]


@pytest.mark.parametrize("mark", ['hostname="tbd"', 'doctest_version="2.4.9"'])
def test_catch2_and_doctest_count_assertions_and_name_no_host(tmp_path, mark):
    file = written(tmp_path, f'<testsuite tests="7" {mark}><testcase name="a"/></testsuite>')
    assert (outcomes(file), read_junit(file).host) == ([("a", None, "pass")], None)


def test_googletest_with_a_failure_outside_its_tests(tmp_path):
    suite = '<testsuite name="Outside" timestamp="1970-01-01T00:00:00.000">{}</testsuite>'
    suite = suite.format('<testcase name="" classname=""><failure message="in TearDown"/></testcase>')
    file = written(tmp_path, f'<testsuites timestamp="2021-03-04T02:00:00">{suite}</testsuites>')
    assert outcomes(file) == [("Outside.(unnamed)", None, "fail")]
    assert read_junit(file).started.year == 2021


def test_nested_suites_keep_names_apart_and_their_own_errors(tmp_path):
    inner = '<testsuite name="{}" errors="{}"><testcase name="t"/></testsuite>'
    content = f'<testsuite name="ops">{inner.format("real", 0)}{inner.format("complex", 1)}</testsuite>'
    assert outcomes(written(tmp_path, f'<testsuites xmlns="urn:x">{content}</testsuites>')) == [
        ("ops.real.t", None, "pass"),
        ("ops.complex.t", None, "pass"),
        ("ops.complex", None, "fail"),
    ]


def test_the_run_holds_the_builds_facts_and_none_of_this_machines(tmp_path):
    suite = '<testsuite hostname="builder" timestamp="2021-03-04T02:00:00">{}</testsuite>'
    file = written(tmp_path, suite.format('<testcase name="a"><failure/></testcase><testcase name="b"/>'))
    tags = ["--tag", "cuda=10.1", "--tag", "log=https://user:secret@ci.invalid/1"]
    status, found = reprokit_json("record", file, "--experiment", "nightly", *tags)
    assert (status, found["total"], found["outcomes"]["fail"]) == (0, 2, 1)
    record = Run.open(found["path"]).record
    assert (record.kind, record.status) == ("check", "ok")
    assert record.tags == {"cuda": "10.1", "log": "https://ci.invalid/1"}
    assert record.environment == {"host.name": "builder", "tests.started": "2021-03-04T02:00:00+00:00"}
    assert reprokit("verify", found["path"]).exit_code == 0


@pytest.mark.parametrize(
    ("content", "options", "reason"),
    [
        ('<testsuite tests="0"/>', [], "zero tests"),
        ('<testsuite><testcase name="a"/>', [], "not well-formed"),
        ("<Site/>", [], "--output-junit"),
        ('<!DOCTYPE t [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>', [], "entities"),
        ("<testsuite>" * 200 + "</testsuite>" * 200, [], "nested"),
        (" " * 10_001, [], "larger than"),
        ('<testsuite><testcase name="a"/></testsuite>', ["--tag", "date=01/02/2024"], "2024-05-31"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_trouble_and_stores_nothing(tmp_path, monkeypatch, content, options, reason):
    monkeypatch.setattr("kit.runs.junit.MOST_BYTES", 10_000)
    store = tmp_path / "store"
    done = reprokit("record", written(tmp_path, content), "--experiment", "e", "--store", store, *options)
    assert (done.exit_code, reason in done.stderr, store.exists()) == (2, True, False)


def test_tests_that_are_counted_but_not_listed_did_not_run(tmp_path):
    suites = '<testsuite name="some" tests="5"><testcase name="a"/></testsuite>'
    suites += '<testsuite name="none" tests="2"/>'
    assert outcomes(written(tmp_path, f'<testsuites tests="7">{suites}</testsuites>')) == [
        ("some.a", None, "pass"),
        ("some.(unlisted)", None, "not_run"),
        ("none.(unlisted)", None, "not_run"),
    ]
