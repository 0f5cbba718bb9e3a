"""Bisecting real trainings, through the command."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from kit.cli import main
from kit.execute.bisect.setups import over_commits, over_releases
from tests.execute.bisect.repositories import commit, git, new_repository, snapshot
from tests.execute.commands import SMALL, write_notebook, write_parameters
from tests.execute.wheels import offer_wheels, training

RANDOM = "import secrets\nSEED = secrets.randbits(30)"


def bisect(*arguments, status=0):
    done = CliRunner().invoke(main, ["bisect", *map(str, arguments), "--json"])
    assert done.exit_code == status, done.output
    return json.loads(done.stdout) if done.stdout else done.stderr


@pytest.fixture
def over_twig(tmp_path, monkeypatch):
    """Publishes one release for each source, and gives the arguments that search them."""
    release = offer_wheels(tmp_path, monkeypatch)
    notebook = write_notebook(tmp_path, "", "import twig", training(seed="twig.SEED"))

    def arguments(*sources):
        for number, source in enumerate(sources):
            if source is not None:
                release("twig", str(number), source=source)
        specs = [f"twig=={number}" for number in range(len(sources))]
        return [write_parameters(tmp_path, notebook=notebook), "--packages", *specs]

    return arguments


def test_the_release_is_found_past_those_that_will_not_install_or_run(over_twig, tmp_path):
    releases = over_twig("SEED = 0", "1 / 0", "SEED = 0", None, "SEED = 1")
    found = bisect(*releases, "--html", tmp_path / "a.html", "--redact")
    assert (found["last_same"], found["first_different"]) == ("twig==2", "twig==4")
    assert found["untried"] == list(found["skipped"]) == ["twig==3"]
    assert "ambiguous" in found["finding"]
    assert found["comparison"]["verdict"] == "different"
    assert str(tmp_path) not in json.dumps(found) + (tmp_path / "a.html").read_text()


def test_ends_that_agree_are_an_answer_and_one_that_fails_is_trouble(over_twig):
    *arguments, broken = over_twig("SEED = 0", "SEED = 1", "SEED = 0", "1 / 0")
    found = bisect(*arguments)
    assert (found["last_same"], found["first_different"], found["trainings"]) == ("twig==2", None, 2)
    assert found["comparison"]["verdict"] == "identical"
    assert "twig==3 will not run: ZeroDivisionError" in bisect(*arguments[:2], broken, "twig==0", status=2)


def test_no_release_is_blamed_for_a_training_that_does_not_repeat(over_twig):
    found = bisect(*over_twig(*[RANDOM] * 4), status=1)
    assert (found["last_same"], found["first_different"], found["trainings"]) == (None, None, 4)
    assert "does not repeat" in found["finding"]


def test_until_stable_finds_where_repeats_begin_to_agree_whatever_the_result(over_twig):
    found = bisect(*over_twig(RANDOM, "SEED = 0", "SEED = 1"), "--until", "stable")
    assert (found["last_same"], found["first_different"], found["trainings"]) == ("twig==0", "twig==1", 6)
    assert "begin to agree" in found["finding"]
    assert found["comparison"]["verdict"] == "different"


def test_the_commit_is_found_with_untracked_data_and_the_worktrees_modules(tmp_path, monkeypatch):
    folder = new_repository(tmp_path / "project")
    (folder / "work").mkdir()
    cell = training("beside.DEPTH", "installed.SEED", rows="numpy.loadtxt(data)")
    notebook = write_notebook(folder / "work", "data = None", "import beside, installed", cell)
    write_parameters(folder, notebook=f"work/{notebook}", data="rows.txt")
    git(folder, "add", ".")
    (folder / "rows.txt").write_text("".join(f"{n % 7} {n % 5} {n}\n" for n in range(80)))
    commits = [
        commit(folder, {"work/beside.py": "DEPTH = 2", "src/installed.py": "SEED = 0"}),
        commit(folder),
        commit(folder, {"src/installed.py": "SEED = 1"}),
        commit(folder),
    ]
    (folder / "work" / "beside.py").write_text("1 / 0")
    monkeypatch.setenv("PYTHONPATH", str(folder / "src"))
    before = snapshot(folder)
    found = bisect(folder / "trial.yaml", "--git", f"{commits[0]}..HEAD")
    assert (found["last_same"], found["first_different"]) == (commits[1], commits[2])
    assert found["trainings"] <= 4
    assert found["comparison"]["verdict"] == "different"
    assert snapshot(folder) == before


def test_each_commit_brings_its_own_parameters_and_data(tmp_path):
    folder = new_repository(tmp_path / "project")
    text = "notebook: own.ipynb\ndata: a.csv\nscore: ../b.csv\nvalid: c.csv\nparams: {table: t.txt}\nseed: "
    old = commit(folder, {"trial.yaml": f"{text}1", "a.csv": "old", "c.csv": "same"})
    commit(folder, {"trial.yaml": f"{text}2", "a.csv": "new"})
    for untracked in ("own.ipynb", "t.txt"):
        (folder / untracked).write_text("untracked")
    with over_commits(folder / "trial.yaml", {}, f"{old}..HEAD") as (line, as_of):
        asked = as_of(old)
        assert (asked.seed, asked.data, asked.notebook) == (
            1,
            *(str(line.tree / n) for n in ("a.csv", "own.ipynb")),
        )
        assert (asked.score, asked.valid) == (str(tmp_path / "b.csv"), str(folder / "c.csv"))
        assert [(line.tree / n).read_text() for n in ("a.csv", "own.ipynb", "t.txt")] == [
            "old",
            *["untracked"] * 2,
        ]
        assert as_of(line.last).seed == 2


@pytest.mark.parametrize("by_hook", [False, True])
def test_an_editable_install_is_imported_from_the_commit(tmp_path, monkeypatch, by_hook):
    folder = new_repository(tmp_path / "project")
    old, _ = (commit(folder, {"src/mine.py": f"print({age!r})"}) for age in ("old", "new"))
    file = write_parameters(folder, engine="xgboost")
    about = tmp_path / "site" / "mine-1.dist-info"
    about.mkdir(parents=True)
    if by_hook:
        origin = {"url": folder.as_uri(), "dir_info": {"editable": True}}
        (about / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(sys, "path", [*sys.path, str(about.parent if by_hook else folder / "src")])
    with over_commits(file, {}, f"{old}..HEAD") as (_, as_of):
        as_of(old)
        assert subprocess.check_output([sys.executable, "-c", "import mine"], text=True) == "old\n"


def test_a_release_replaces_only_its_own_pin(tmp_path):
    file = write_parameters(tmp_path, engine="xgboost", packages="xgboost==3.0.5 numpy==2.2")
    with over_releases(file, {}, ["xgboost-cpu==3.1.3", "xgboost-cpu==3.2.0"]) as (_, with_release):
        assert with_release("xgboost-cpu==3.2.0").packages == "xgboost-cpu==3.2.0 numpy==2.2"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "either --packages"),
        (["--packages", "a", "b", "--git", "a..b"], "either --packages"),
        (["a", "b"], "after --packages"),
        (["--packages", "a", "b"], "-p seed 1"),
        (["-p", "seed", "1", "--packages", "a"], "two or more"),
        (["-p", "seed", "1", "--packages", "a", "./b", "c"], "no options, URLs or paths"),
        (["-p", "seed", "1", "--git", "a..b"], "lies in none"),
    ],
)
def test_bad_input_is_refused_before_any_training(tmp_path, arguments, complaint):
    file = write_parameters(tmp_path, engine="xgboost", **SMALL, matrix={"seed": [1, 2]})
    assert complaint in bisect(file, *arguments, status=2)
    assert not (tmp_path / "default-store").exists()
