import pytest

from tests.execute.bisect.repositories import commit, new_repository, snapshot
from tests.execute.wheels import offer_wheels
from tests.samples import reprokit, reprokit_json

CHECK = "import library\n\ndef check(seed):\n    assert seed != library.BAD\n    return library.VALUE\n"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(folder := new_repository(tmp_path / "project"))
    return folder


def test_a_new_check_finds_the_failure_and_not_a_harmless_change_before_it(repository):
    states = [(None, 1), (None, 2), (None, 2), (3, 2), (3, 2)]
    commits = [commit(repository, {"library.py": f"BAD, VALUE = {state}"}) for state in states]
    (repository / "check.py").write_text(CHECK)
    before = snapshot(repository)
    status, found = reprokit_json("bisect", "check.py:check", "--seeds", "0:5", "--git", f"{commits[0]}..")
    assert (status, found["last_same"], found["first_different"]) == (0, commits[2], commits[3])
    assert "begins to fail" in found["finding"]
    (check,) = found["comparison"]["checks"]
    assert [each["seed"] for each in check["seeds_failing_on_some"]["first"]] == [3]
    assert check["onsets"][0]["last_passed"]["commit"] == commits[2]
    assert snapshot(repository) == before


def test_a_command_skips_a_commit_where_it_cannot_run(repository):
    commits = [commit(repository, {"test.sh": f"exit {status}"}) for status in (0, 0, 77, 1)]
    status, found = reprokit_json("bisect", "--command", "sh test.sh", "--git", f"{commits[0]}..HEAD")
    assert (status, found["last_same"], found["first_different"]) == (0, commits[1], commits[3])
    assert found["untried"] == [commits[2]]
    done = reprokit("bisect", "--command", "sh test.sh", "--git", f"{commits[2]}..HEAD")
    assert (done.exit_code, "no seed ran" in done.stderr) == (2, True)


def test_a_check_that_does_not_repeat_places_no_break(repository, tmp_path):
    first, _ = commit(repository), commit(repository)
    counter = f"echo >> {tmp_path}/count; wc -l < {tmp_path}/count"
    status, found = reprokit_json("bisect", "--command", counter, "--git", f"{first}..HEAD")
    assert (status, found["first_different"], "does not repeat" in found["finding"]) == (1, None, True)


def test_the_release_that_changes_the_returned_value(tmp_path, monkeypatch):
    release = offer_wheels(tmp_path, monkeypatch)
    for version, value in (("1", 1), ("2", 1), ("3", 2)):
        release("library", version, source=f"BAD, VALUE = None, {value}")
    (tmp_path / "check.py").write_text(CHECK)
    specs = [f"library=={version}" for version in "123"]
    status, found = reprokit_json(
        "bisect", f"{tmp_path}/check.py:check", "--seeds", "0:2", "--packages", *specs
    )
    assert (status, found["last_same"], found["first_different"]) == (0, *specs[1:])
    assert found["comparison"]["checks"][0]["seeds_differing"]["total"] == 2


@pytest.mark.parametrize(
    ("body", "complaint"),
    [("raise ImportError", "no good end"), ("return object()", "only in part")],
)
def test_ends_that_showed_no_result_are_not_called_the_same(repository, body, complaint):
    first, _ = (commit(repository, {"library.py": f"VALUE = {value}"}) for value in (1, 2))
    (repository / "check.py").write_text(f"import library\n\ndef check(seed):\n    {body}\n")
    status, found = reprokit_json("bisect", "check.py:check", "--seeds", "0:2", "--git", f"{first}..")
    assert (status, found["last_same"], complaint in found["finding"]) == (1, None, True)


def test_subjects_and_reasons_are_shown_unless_redacted(repository):
    scripts = ("true", "echo /private/reason; exit 77", "false")
    commits = [commit(repository, {"test.sh": script, "private/file": script}) for script in scripts]
    arguments = "bisect", "--command", "sh test.sh", "--git", f"{commits[0]}.."
    shown = reprokit(*arguments).stdout
    assert f"{commits[2][:10]} Change test.sh private/file" in shown
    assert "/private/reason" in shown
    assert "private/" not in reprokit(*arguments, "--redact").stdout
