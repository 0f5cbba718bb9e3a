"""Make the processes that bisect starts import the user's code from the worktree."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kit.execute.bisect.commits import Commits, without_repository


@contextmanager
def importing_from(commits: Commits) -> Iterator[None]:
    """Kernels would otherwise take the user's code from the checkout, and every commit would agree."""

    def in_tree(folder: str) -> str:
        path = Path(folder).resolve()
        # The environment may lie in the checkout, and no commit holds it.
        return str(path if path.is_relative_to(Path(sys.prefix).resolve()) else commits.in_tree(path))

    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    installed = map(in_tree, [*filter(None, sys.path[1:]), *_editable_sources()])
    path = [
        *map(in_tree, given),
        *(folder for folder in installed if Path(folder).is_relative_to(commits.tree)),
    ]
    before = dict(os.environ)
    during = without_repository() | {"PYTHONPATH": os.pathsep.join(dict.fromkeys(path))}
    try:
        os.environ.clear()
        os.environ.update(during)
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _editable_sources() -> Iterator[str]:
    """An editable install may reach its project through an import hook, and not through sys.path."""
    for distribution in metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            project = unquote(urlsplit(origin["url"]).path)
            yield from (f"{project}/src", project)
