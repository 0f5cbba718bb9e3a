"""What to train for a candidate: the parameter file with that release, or as of that commit."""

from __future__ import annotations

import filecmp
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from kit import locations
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.execute.bisect.commits import Commits, commits_of, repository_of, without_repository
from kit.execute.bisect.search import Line, Listed
from kit.execute.matrix import expand
from kit.execute.packages.pins import libraries_of, library_of, pins_of
from kit.execute.parameter_file import LOCATIONS, read_parameter_file
from kit.text import listed

Setup = tuple[Line, Callable[[str], Parameters]]


@contextmanager
def over_releases(
    file: locations.Location, given: Mapping[str, Any], specs: Sequence[str]
) -> Iterator[Setup]:
    values, axes = read_parameter_file(file)
    asked = _only_cell(values, {key: axes[key] for key in axes if key != "packages"}, given)

    def with_release(spec: str) -> Parameters:
        if not (replaced := libraries_of(spec)):
            raise KitError("--packages takes requirements such as xgboost-cpu==3.2.0, and one is empty")
        kept = [pin for name, pin in pins_of(asked.packages).items() if library_of(name) not in replaced]
        return msgspec.structs.replace(asked, packages=" ".join([spec, *kept]))

    yield Listed(specs), {spec: with_release(spec) for spec in specs}.__getitem__


@contextmanager
def over_commits(file: locations.Location, given: Mapping[str, Any], span: str) -> Iterator[Setup]:
    """The repository is that of the user's notebook or, failing that, of the parameter file."""
    if locations.is_url(file):
        raise KitError("--git needs the parameter file on this machine")
    path = Path(locations.absolute(file)).resolve()
    own = _only_cell(*read_parameter_file(file), given)
    home = repository_of(Path(own.notebook).parent) if own.notebook else None
    with commits_of(home or path.parent, span) as commits, importing_from(commits):
        versioned = commits.holds(commits.first, path) and commits.holds(commits.last, path)

        def as_of(commit: str) -> Parameters:
            commits.check_out(commit)
            asked = _only_cell(*read_parameter_file(commits.in_tree(path)), given) if versioned else own
            return msgspec.structs.replace(asked, experiment=own.experiment, **_places(asked, commits))

        yield commits, as_of


def _only_cell(
    values: Mapping[str, Any], axes: Mapping[str, list[Any]], given: Mapping[str, Any]
) -> Parameters:
    cell, *others = expand(values, axes, given)
    if free := [key for key in axes if any(other.axes[key] != cell.axes[key] for other in others)]:
        raise KitError(
            f"bisect follows one training, and the matrix varies {listed(free)}: "
            f"pin each, as in -p {free[0]} {cell.axes[free[0]]}"
        )
    return cell.parameters


def _places(asked: Parameters, commits: Commits) -> dict[str, str]:
    """Each file as the commit has it. Data that it lacks, or has unchanged, is read from the checkout."""
    places = {}
    for key in LOCATIONS:
        place = getattr(asked, key)
        if not (isinstance(place, str) and Path(place).is_absolute()):
            continue
        own = commits.as_meant(Path(place))
        then = commits.in_tree(own)
        if key == "notebook":
            # What the notebook's own parameters name lies relative to it, as it starts in its folder.
            named = [own.parent / value for value in asked.params.values() if isinstance(value, str)]
            for file in (own, *named):
                _copy_if_untracked(Path(os.path.normpath(file)), commits)
        elif not then.exists() or (own.is_file() and filecmp.cmp(own, then, shallow=False)):
            then = own
        places[key] = str(then)
    return places


def _copy_if_untracked(file: Path, commits: Commits) -> None:
    copy = commits.in_tree(file)
    missing = os.path.isfile(file) and not os.path.lexists(copy)  # noqa: PTH113  (a value may be no path at all)
    if missing and not any(commits.holds(end, file) for end in (commits.first, commits.last)):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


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
    before, during = (
        dict(os.environ),
        without_repository() | {"PYTHONPATH": os.pathsep.join(dict.fromkeys(path))},
    )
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
