"""The search on lists and on real repositories, observing something cheaper than a training."""

import math
import operator

import pytest

from kit.errors import KitError
from kit.execute.bisect.commits import commits_of
from kit.execute.bisect.search import Break, Releases, Search
from tests.execute.bisect.repositories import commit, git, new_repository, snapshot


def search(line, changed, *, broken=()):
    """The break, and the candidates that were tried."""
    tried = []

    def observe(candidate):
        tried.append(candidate)
        if candidate in broken:
            raise KitError("it is broken")
        return candidate in changed

    return Search(line, observe, operator.eq, report=lambda _: None).run(), tried


def check_every_break(line, candidates):
    for at in range(1, len(candidates)):
        found, tried = search(line, candidates[at:])
        assert found == Break(candidates[at - 1], candidates[at])
        control = at == 1  # only then has the first result not been seen twice
        assert len(tried) + control <= math.ceil(math.log2(len(candidates))) + 2


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = new_repository(tmp_path_factory.mktemp("history") / "project")
    return folder, [commit(folder, {"number": str(number)}) for number in range(9)]


def test_every_break_in_a_list_is_found_within_the_bound():
    for size in range(2, 70):
        candidates = list(map(str, range(size)))
        check_every_break(Releases(candidates), candidates)


@pytest.mark.parametrize("size", range(2, 10))
def test_every_break_in_a_history_is_found_within_the_bound(history, size):
    folder, commits = history
    with commits_of(folder, f"{commits[0]}..{commits[size - 1]}") as line:
        check_every_break(line, commits[:size])


@pytest.fixture(params=["list", "history"])
def nine(request, history):
    folder, commits = history
    with commits_of(folder, f"{commits[0]}..") as line:
        yield line if request.param == "history" else Releases(commits), commits


def test_ends_that_agree_end_the_search(nine):
    line, c = nine
    assert search(line, c[3:5]) == (Break(c[8], None), [c[0], c[8]])


def test_an_end_that_cannot_be_tried_is_trouble(nine):
    line, c = nine
    with pytest.raises(KitError, match=r"both ends.*it is broken"):
        search(line, c[3:], broken=[c[8]])


def test_skips_leave_the_break_ambiguous_only_next_to_it(nine):
    line, c = nine
    assert search(line, c[7:], broken=c[3:6])[0] == Break(c[6], c[7])
    assert search(line, c[4:], broken=c[3:6])[0] == Break(c[2], c[6], c[3:6])
    assert search(line, c[4:], broken=c[1:8])[0] == Break(c[0], c[8], c[1:8])


def test_a_break_is_found_on_either_side_of_a_merge(tmp_path):
    folder = new_repository(tmp_path / "project")
    base = [commit(folder, {"base": str(number)}) for number in range(2)]
    main = [commit(folder, {"main": str(number)}) for number in range(3)]
    git(folder, "checkout", "--quiet", "-b", "side", base[1])
    side = [commit(folder, {"side": str(number)}) for number in range(3)]
    git(folder, "merge", "--quiet", "--no-edit", "main")
    merge = git(folder, "rev-parse", "HEAD")
    with commits_of(folder, f"{base[0]}..side") as line:
        for branch in (main, side):
            for at in range(3):
                assert search(line, [*branch[at:], merge])[0] == Break([base[1], *branch][at], branch[at])
        found, _ = search(line, [merge])
        assert found in (Break(main[2], merge), Break(side[2], merge))


def test_the_users_work_is_left_as_it_is_even_from_a_hook_and_after_an_interruption(tmp_path, monkeypatch):
    folder = new_repository(tmp_path / "project")
    commits = [commit(folder, {"number": str(number)}) for number in range(6)]
    git(folder, "bisect", "start", commits[5], commits[0])
    (folder / "number").write_text("staged")
    git(folder, "add", "number")
    (folder / "number").write_text("unstaged")
    hook = folder / ".git" / "hooks" / "post-checkout"
    hook.write_text(f"#!/bin/sh\ntouch {folder}/hooked\n")
    hook.chmod(0o755)
    before = snapshot(folder)
    monkeypatch.setenv("GIT_DIR", str(folder / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(folder / ".git" / "index"))

    def interrupted(candidate):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), commits_of(folder, f"{commits[0]}..main") as line:
        assert search(line, commits[4:])[0] == Break(commits[3], commits[4])
        line.narrow(interrupted)
    assert snapshot(folder) == before
    assert not line.tree.exists()


@pytest.mark.parametrize(
    ("span", "complaint"),
    [
        ("main", "GOOD..BAD"),
        ("main~2...main", "GOOD..BAD"),
        ("nowhere..main", "no commit"),
        ("--all..main", "no commit"),
        ("main..main~2", "ancestor"),
        ("main..main", "ancestor"),
    ],
)
def test_a_bad_range_is_refused(history, span, complaint):
    with pytest.raises(KitError, match=complaint), commits_of(history[0], span):
        pass
