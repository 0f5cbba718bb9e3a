"""Other releases of libraries for a kernel: each in a cached folder of its own, first on its path."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kit.cache import CACHE_VARIABLE, cache_folder
from kit.errors import KitError
from kit.execute.packages.pins import XGBOOST_BUILDS, allows, library_of, pins_of
from kit.execute.publish import PACKAGES
from kit.locations import without_credentials

_NO_RELEASE = re.compile(
    "Because (there (is|are) no versions? of|\\S+ was not found in the package registry)"
)


def kernel_variables(packages: str | None) -> dict[str, str]:
    """The environment variables that give a process these packages."""
    path = [*map(str, provide(packages)), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {PACKAGES: packages or ""} | ({"PYTHONPATH": os.pathsep.join(path)} if path else {})


def provide(packages: str | None) -> list[Path]:
    """Folders with whatever this environment lacks of the requirements and of their dependencies."""
    pins = {library_of(name): Requirement(pin) for name, pin in pins_of(packages).items()}
    wanted: dict[str, Requirement] = {}
    folders: dict[str, Path] = {}
    pending = list(pins.values())
    while pending:
        asked = pending.pop(0)
        library = library_of(asked.name)
        earlier = wanted.get(library)
        wanted[library] = need = _both(earlier, asked) if earlier else asked
        found = _distribution(folders[library]) if library in folders else _installed(need.name)
        fits = found is not None and allows(need, found.version)
        if found is None or not fits:
            folders[library] = _folder(need)
            found = _distribution(folders[library])
        # What the environment holds has its own dependencies there, but for extras.
        if not fits or need.extras - (earlier.extras if earlier else set()):
            pending += _dependencies(found, need.extras)
    return list(folders.values())


def _both(earlier: Requirement, later: Requirement) -> Requirement:
    both = Requirement(earlier.name)
    both.specifier, both.extras = earlier.specifier & later.specifier, earlier.extras | later.extras
    return both


def _dependencies(distribution: metadata.Distribution, extras: set[str]) -> list[Requirement]:
    return [
        need
        for need in map(Requirement, distribution.requires or ())
        if need.marker is None or any(need.marker.evaluate({"extra": extra}) for extra in ("", *extras))
    ]


def _installed(name: str) -> metadata.Distribution | None:
    """None also where another build of XGBoost may have written over this one's files."""
    rivals = XGBOOST_BUILDS if library_of(name) == "xgboost" else [name]
    found = [each for rival in rivals for each in list(metadata.distributions(name=rival))[:1]]
    return found[0] if [canonicalize_name(each.name) for each in found] == [canonicalize_name(name)] else None


def _distribution(folder: Path) -> metadata.Distribution:
    for found in metadata.distributions(path=[str(folder)]):
        return found
    raise KitError(f"{folder} is damaged: delete it, and the kit will install it again")


def _folder(need: Requirement) -> Path:
    name = canonicalize_name(need.name)  # with no dot left in it, uv cannot take it for a file
    spec = f"{name}{need.specifier}"
    interpreter = f"{sys.implementation.cache_tag}{sys.abiflags}-{sysconfig.get_platform()}"
    digest = hashlib.sha256(spec.encode()).hexdigest()[:12]
    folder = cache_folder("packages") / interpreter / f"{name}-{digest}"
    if not folder.is_dir():
        print(f"Installing {spec} ...", file=sys.stderr, flush=True)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            _install(spec, folder)
        except OSError as error:
            raise KitError(f"cannot write {folder.parent} ({error.strerror}): set {CACHE_VARIABLE}") from None
    return folder


def _install(spec: str, folder: Path) -> None:
    """The folder appears whole or not at all. Of several processes that want it, the first to finish wins."""
    from uv import find_uv_bin

    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder.parent))
    try:
        places = [f"--python={sys.executable}", f"--target={draft / 'new'}"]
        done = subprocess.run(
            [find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--no-deps", *places, "--", spec],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise KitError(f"cannot install {spec}: {_reason(done.stderr)}")
        try:
            (draft / "new").rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _reason(complaint: str) -> str:
    """uv draws a tree of causes, with hints and build logs below it."""
    causes = complaint.strip().partition("\n\n")[0].encode("ascii", "ignore").decode()
    words = " ".join(causes.split()).removeprefix("error: ").replace(" cause: ", ": ")
    if _NO_RELEASE.search(words):
        return "the package index has no such release. Check the name and the version"
    return without_credentials(words)
