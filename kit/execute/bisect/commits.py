"""A range of commits, searched by `git bisect run` in a worktree of the kit's own."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from kit.errors import KitError
from kit.execute.bisect.search import Break, Probe

_GIT = ("git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "--literal-pathspecs")
_STATUS = {True: 0, False: 1, None: 125}  # what `git bisect run` takes for good, bad and skip


class Commits:
    """`root` is the user's checkout, which is only read, and `tree` the worktree."""

    blind_spot = "Code imported by an absolute path, or installed without -e, does not follow the commits."

    def __init__(self, root: Path, span: str, scratch: Path) -> None:
        good, dots, bad = span.partition("..")
        if not (good and dots) or bad.startswith("."):
            raise KitError(f"--git takes GOOD..BAD, such as v1.0..HEAD, not {span!r}")
        self.root, self._scratch = root, scratch
        # At the checkout's own path within the scratch folder, so that `../data` still tells what it meant.
        self.tree = scratch / root.relative_to(root.anchor)
        self.first, self.last = self._commit(good), self._commit(bad or "HEAD")
        if self.first == self.last or git(root, "rev-list", "-1", self.first, "--not", self.last):
            raise KitError(
                f"{good} must be an ancestor of {bad or 'HEAD'}: put the older commit first or, across "
                "branches, start from their `git merge-base`"
            )
        self.size = int(git(root, "rev-list", "--count", self.last, "--not", self.first)) + 1

    def name(self, candidate: str) -> str:
        return candidate[:10]

    def subject(self, candidate: str) -> str:
        return self._show(candidate, "%s")

    def date(self, commit: str) -> str:
        return self._show(commit, "%cI")

    def _show(self, commit: str, field: str) -> str:
        return git(self.root, "show", "--no-patch", "--no-show-signature", f"--format={field}", commit)

    def check_out(self, commit: str) -> None:
        """Nothing is left of an earlier training: a cache or a stale .pyc would carry its result over."""
        git(self.tree, "checkout", "--force", "--detach", commit, "--")
        git(self.tree, "clean", "-ffdx")

    def ends_holding(self, path: Path) -> int:
        """How many of the two ends have this file of the checkout."""
        ends = (self.first, self.last) if path.is_relative_to(self.root) else ()
        return sum(bool(git(self.root, "ls-tree", end, "--", str(path))) for end in ends)

    def copy_in(self, file: Path) -> None:
        """Put the checkout's version of a file into the worktree."""
        if (copy := self.in_tree(file)) != file:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)  # it may be a link to somewhere else
            shutil.copyfile(file, copy)

    def in_tree(self, path: Path) -> Path:
        """Where a path of the checkout lies in the worktree. Others stay as they are."""
        return self.tree / path.relative_to(self.root) if path.is_relative_to(self.root) else path

    def as_meant(self, path: Path) -> Path:
        """The user's own path, for one that was resolved from within the worktree."""
        inside = path.is_relative_to(self._scratch)
        return Path(self.root.anchor, path.relative_to(self._scratch)) if inside else path

    def narrow(self, probe: Probe) -> Break:
        found: dict[str, bool | None] = {self.first: True, self.last: False}
        self.check_out(self.last)
        git(self.tree, "bisect", "start", self.last, self.first, "--")
        if self.size > 2:
            self._bisect_run(probe, found)
        different, *untried = self._suspects(found)
        if any(found.get(commit, False) is not None for commit in untried):
            raise KitError("`git bisect run` stopped before it had tried all that it should")
        # After a merge, git takes a parent to be good because a descendant of that parent was.
        parents = git(self.tree, "rev-parse", f"{[different, *untried][-1]}^@").split()
        for parent in sorted(parents, key=lambda commit: commit not in found):
            if found.get(parent) or probe(parent):
                return Break(parent, different, untried[::-1])
        earlier = git(self.tree, "rev-list", "--reverse", different, "--not", self.first).split()
        return Break(self.first, different, earlier[:-1])

    def _bisect_run(self, probe: Probe, found: dict[str, bool | None]) -> None:
        """The command that git runs only asks this process, which keeps what it has seen so far."""
        question = secrets.token_hex(8)
        relay = f'echo {question}; read status; exit "${{status:-255}}"'
        with subprocess.Popen(
            [*_GIT, "bisect", "run", "sh", "-c", relay],
            cwd=self.tree,
            env=without_repository(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        ) as process:
            assert process.stdin and process.stdout
            for line in process.stdout:
                if line.strip() == question.encode():
                    commit, suspects = git(self.tree, "rev-parse", "HEAD"), self._suspects(found)
                    if len(suspects) == 3 and suspects[-1] not in found:
                        commit = suspects[-1]  # git would take the later of the two, and might need both
                    found[commit] = probe(commit)
                    self.check_out(commit)
                    process.stdin.write(b"%d\n" % _STATUS[found[commit]])

    def _suspects(self, found: dict[str, bool | None]) -> list[str]:
        """Newest first, from the earliest commit known to differ."""
        same = [commit for commit in found if found[commit]]
        return git(self.tree, "rev-list", "--topo-order", "refs/bisect/bad", "--not", *same).split()

    def _commit(self, name: str) -> str:
        try:
            return git(self.root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except KitError:
            raise KitError(f"{name!r} is no commit of the repository at {self.root}") from None


@contextmanager
def commits_of(folder: Path, span: str) -> Iterator[Commits]:
    """The commits GOOD..BAD of the repository that holds the folder. The worktree is gone afterwards."""
    root = repository_of(folder)
    if root is None:
        raise KitError(f"--git needs a git repository, and {folder} lies in none")
    scratch = Path(tempfile.mkdtemp(prefix="reprokit-bisect-")).resolve()
    try:
        commits = Commits(root, span, scratch)
        try:
            git(root, "worktree", "add", "--detach", str(commits.tree), commits.first)
            yield commits
        finally:
            with suppress(KitError):
                git(root, "worktree", "remove", "--force", str(commits.tree))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def repository_of(folder: Path) -> Path | None:
    if shutil.which("git") is None:
        raise KitError("--git needs git, and there is none on the PATH")
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve() if folder.is_dir() else None
    except KitError:
        return None


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(
        [*_GIT, *arguments],
        cwd=folder,
        env=without_repository(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        raise KitError(f"git {arguments[0]} failed: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).strip()


def without_repository() -> dict[str, str]:
    """The environment, less what a git hook sets to point every command at the user's own index."""
    return {name: value for name, value in os.environ.items() if name not in _repository_variables()}


@cache
def _repository_variables() -> set[str]:
    names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    return {name for name in names if not name.startswith("GIT_CONFIG")}
