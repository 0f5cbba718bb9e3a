"""What to train for a candidate: the parameter file with that release, or as of that commit."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from kit import locations
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.execute.bisect.commits import Commits, commits_of, repository_of
from kit.execute.bisect.imports import importing_from
from kit.execute.bisect.search import Line, Releases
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
        replaced = libraries_of(spec)
        kept = [pin for name, pin in pins_of(asked.packages).items() if library_of(name) not in replaced]
        return msgspec.structs.replace(asked, packages=" ".join([spec, *kept]))

    yield Releases(specs), {spec: with_release(spec) for spec in specs}.__getitem__


@contextmanager
def over_commits(file: locations.Location, given: Mapping[str, Any], span: str) -> Iterator[Setup]:
    """The repository is that of the user's notebook or, failing that, of the parameter file."""
    if locations.is_url(file):
        raise KitError("--git needs the parameter file on this machine")
    path = Path(locations.absolute(file)).resolve()
    own = _only_cell(*read_parameter_file(file), given)
    home = repository_of(Path(own.notebook).parent) if own.notebook else None
    with commits_of(home or path.parent, span) as commits, importing_from(commits):
        versioned = commits.ends_holding(path) == 2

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
    is_file = os.path.isfile(file)  # noqa: PTH113  (a value may be no path at all)
    if is_file and not os.path.lexists(commits.in_tree(file)) and not commits.ends_holding(file):
        commits.copy_in(file)
