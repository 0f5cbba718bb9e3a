"""Writing a folder so that its last file appears only when all the others are there for good."""

from __future__ import annotations

import errno
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kit import locations

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem


def write_folder(
    system: AbstractFileSystem, path: str, files: Mapping[str, bytes], *, last: tuple[str, bytes]
) -> None:
    if "file" in locations.protocols(system):
        _write_local(Path(path), files, last)
        return
    if locations.has_folders(system):
        system.makedirs(path, exist_ok=True)
    for name, content in files.items():
        system.pipe_file(f"{path}/{name}", content)
    _check_arrived(system, path, files)
    name, content = last
    if locations.has_folders(system):
        system.pipe_file(draft := f"{path}/{_draft_name(name)}", content)
        system.mv(draft, f"{path}/{name}")
    else:
        system.pipe_file(f"{path}/{name}", content)  # an object appears whole or not at all


def _check_arrived(system: AbstractFileSystem, path: str, files: Mapping[str, bytes]) -> None:
    """A store that went away and came back in between may have lost the first files."""
    system.invalidate_cache()
    listing = system.ls(path, detail=True) if files else []
    sizes = {entry["name"].rpartition("/")[2]: entry["size"] for entry in listing}
    for name, content in files.items():
        if sizes.get(name) != len(content):
            raise OSError(f"{name} did not arrive whole")


def _write_local(folder: Path, files: Mapping[str, bytes], last: tuple[str, bytes]) -> None:
    """Nothing gets its name until everything is on the disk, so a full disk leaves nothing behind."""
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: folder / _draft_name(name) for name in (*files, last[0])}
    try:
        for name, content in (*files.items(), last):
            with drafts[name].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in files:
            drafts[name].replace(folder / name)
        _sync(folder)
        drafts[last[0]].replace(folder / last[0])
        for changed in (folder, *(each.parent for each in new_folders)):
            _sync(changed)
    except BaseException:
        with suppress(OSError):
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
            folder.rmdir()
        raise


def _draft_name(name: str) -> str:
    return f".{name}.{secrets.token_hex(4)}.part"


def _sync(folder: Path) -> None:
    try:
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError as error:
        # Windows and some network file systems cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise
