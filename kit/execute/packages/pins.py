"""The `packages` parameter as text, what is installed, and what a kernel really imported."""

from __future__ import annotations

import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from kit.errors import KitError
from kit.locations import without_credentials

XGBOOST_BUILDS = ("xgboost", "xgboost-cpu", "xgboost-cu12", "xgboost-cu13")  # they own the same files
_ARCHIVES = (".whl", ".zip", ".gz", ".bz2", ".xz", ".tar", ".tgz", ".txt")


def pins_of(packages: str | None) -> dict[str, str]:
    """Each requirement by the name of its distribution."""
    pins: dict[str, str] = {}
    for pin in (packages or "").split():
        name = canonicalize_name(_requirement(pin).name)
        if rival := next((pins[other] for other in pins if library_of(other) == library_of(name)), None):
            raise KitError(
                f"packages has both {rival} and {pin}, which own the same files: "
                "give one, or make each a value of the matrix axis packages"
            )
        pins[name] = pin
    return pins


def library_of(distribution: str) -> str:
    """One name for all the distributions that cannot be installed side by side."""
    name = canonicalize_name(distribution)
    return "xgboost" if name in XGBOOST_BUILDS else name


def libraries_of(packages: str | None) -> set[str]:
    return set(map(library_of, pins_of(packages)))


@cache
def installed_pin(module: str) -> str | None:
    """The distribution that provides a module here, as `name==version`."""
    names = metadata.packages_distributions().get(module)
    return f"{canonicalize_name(names[0])}=={metadata.version(names[0])}" if names else None


def allows(requirement: Requirement, version: str) -> bool:
    try:
        return requirement.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not requirement.specifier


def check_imported(packages: str | None) -> dict[str, str]:
    """The version of each pinned library. Raises unless all that this process imported of it is as pinned."""
    from kit.runs.environment import PACKAGES

    versions = {}
    for name, pin in pins_of(packages).items():
        found = next(iter(metadata.distributions(name=name)), None)
        if found is None:
            raise KitError(f"packages asks for {pin}, but the notebook has taken it off sys.path")
        library = library_of(name)
        # What is installed can belie what is loaded, so the libraries that state their version are asked too.
        loaded = [sys.modules.get(module) for module, known in PACKAGES.items() if known == library]
        stated = [str(module.__version__) for module in loaded if module and hasattr(module, "__version__")]
        wrong = [
            f"version {version}"
            for version in (*stated, found.version)
            if not allows(Requirement(pin), version)
        ]
        if strays := wrong or _imported_from_elsewhere(found):
            raise KitError(
                f"packages asks for {pin}, but the notebook got {strays[0]}: "
                "take out whatever puts another copy first on sys.path"
            )
        versions[library] = found.version
    return versions


def _imported_from_elsewhere(distribution: metadata.Distribution) -> list[str]:
    """The files, outside the distribution's folder, that stand in for its outermost modules."""
    folder = Path(str(distribution.locate_file(""))).resolve()
    files = [file for file in distribution.files or () if file.suffix in (".py", ".so")]
    names = {
        ".".join([*file.parts[:-1], file.name.partition(".")[0]]).removesuffix(".__init__") for file in files
    }
    outermost = sorted(name for name in names if name.rpartition(".")[0] not in names)
    origins = (getattr(sys.modules.get(name), "__file__", None) for name in outermost)
    return [
        origin for origin in origins if origin and not Path(origin).parent.resolve().is_relative_to(folder)
    ]


def _requirement(pin: str) -> Requirement:
    try:
        requirement = Requirement(pin)
    except InvalidRequirement:
        requirement = None
    if (
        requirement is None
        or requirement.url
        or requirement.marker
        or "===" in pin
        or pin.endswith(_ARCHIVES)
    ):
        raise KitError(
            "packages takes names with versions, such as xgboost-cpu==3.2.0, with spaces only between them, "
            f"and no options, URLs or paths: not {without_credentials(pin)!r}"
        )
    return requirement
