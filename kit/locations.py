"""Paths and fsspec URLs, treated alike."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kit.errors import KitError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

Location = str | os.PathLike[str]

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@|(?<=://)[^/\s:@]+:(?!\d+/)[^\s@]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*")


def is_url(location: Location) -> bool:
    return "://" in os.fspath(location)


def without_credentials(text: Location) -> str:
    """Strip user names, passwords and query strings (signed tokens) from every URL in the text."""
    return _QUERY.sub(r"\1", _USER_AND_PASSWORD.sub("", os.fspath(text)))


def join(location: Location, *parts: str) -> str:
    return "/".join([os.fspath(location).rstrip("/"), *parts])


def absolute(location: Location) -> str:
    return os.fspath(location) if is_url(location) else str(Path(location).expanduser().absolute())


@contextmanager
def reaching(location: Location) -> Iterator[tuple[AbstractFileSystem, str]]:
    """Yield the file system and the path on it, and turn whatever that backend raises into a KitError."""
    import fsspec

    shown = without_credentials(location)
    try:
        if is_url(location):
            yield fsspec.url_to_fs(os.fspath(location))
        else:
            yield fsspec.filesystem("file", auto_mkdir=True), absolute(location)
    except KitError:
        raise
    except FileNotFoundError:
        raise KitError(f"{shown} does not exist") from None
    except Exception as error:
        raise KitError(f"cannot use {shown}: {without_credentials(str(error))}") from None


def read_bytes(location: Location) -> bytes:
    with reaching(location) as (files, path):
        return files.cat_file(path)


def write_bytes(location: Location, content: bytes) -> None:
    with reaching(location) as (files, path):
        files.pipe_file(path, content)


def exists(location: Location) -> bool:
    with reaching(location) as (files, path):
        return files.exists(path)


def is_folder(location: Location) -> bool:
    with reaching(location) as (files, path):
        return files.isdir(path)
