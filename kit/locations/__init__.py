"""Paths and fsspec URLs, treated alike."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from kit.errors import KitError
from kit.locations.backends import S3, connect
from kit.locations.credentials import without_credentials as without_credentials
from kit.locations.credentials import without_login as without_login
from kit.locations.credentials import without_secrets_of

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

Location = str | os.PathLike[str]

# Elsewhere folders are implied by their files, and making one may create a bucket.
_WITH_FOLDERS = {"file", "sftp", "ftp", "smb", "hdfs", "webhdfs", "webdav", "dbfs"}


def is_url(location: Location) -> bool:
    return "://" in os.fspath(location)


def join(location: Location, *parts: str) -> str:
    text = os.fspath(location)
    base, mark, query = text.partition("?") if text.startswith(("http://", "https://")) else (text, "", "")
    return "/".join([base.rstrip("/"), *parts]) + mark + query


def absolute(location: Location) -> str:
    return os.fspath(location) if is_url(location) else str(Path(location).expanduser().absolute())


def protocols(files: AbstractFileSystem) -> set[str]:
    return {files.protocol} if isinstance(files.protocol, str) else set(files.protocol)


def has_folders(files: AbstractFileSystem) -> bool:
    return bool(protocols(files) & _WITH_FOLDERS)


@contextmanager
def reaching(location: Location, *, to_write: bool = False) -> Iterator[tuple[AbstractFileSystem, str]]:
    """Yield the file system and the path on it, and turn whatever that backend raises into a KitError."""
    import fsspec

    with _using(location):
        if is_url(location):
            yield connect(os.fspath(location), to_write)
        else:
            yield fsspec.filesystem("file"), absolute(location)


@contextmanager
def opened(location: Location) -> Iterator[IO[bytes]]:
    """A file to read. A local one does without fsspec, whose import a small comparison would feel."""
    if is_url(location):
        with reaching(location) as (files, path), files.open(path, "rb") as file:
            yield file
    else:
        with _using(location), Path(absolute(location)).open("rb") as file:
            yield file


@contextmanager
def _using(location: Location) -> Iterator[None]:
    try:
        yield
    except KitError:
        raise
    except Exception as error:
        raise trouble(location, error) from None


@contextmanager
def naming(location: Location) -> Iterator[None]:
    """Put the file's name before any message."""
    try:
        yield
    except KitError as error:
        raise KitError(f"cannot read {without_credentials(location)}: {error}") from None


def trouble(location: Location, error: BaseException) -> KitError:
    shown = without_credentials(location)
    error = _behind(error)
    if isinstance(error, FileNotFoundError):
        return KitError(f"{shown} does not exist")
    reason = without_secrets_of(location, str(error)) or type(error).__name__
    return KitError(f"cannot use {shown}: {reason}")


def _behind(error: BaseException) -> BaseException:
    """Over HTTP, any failure to learn about a file is reported as its absence."""
    cause = error.__cause__
    by_http = isinstance(error, FileNotFoundError) and type(cause).__module__.startswith("aiohttp")
    return cause if cause and by_http and getattr(cause, "status", None) != 404 else error


def read_bytes(location: Location) -> bytes:
    if not is_url(location):
        with opened(location) as file:
            return file.read()
    with reaching(location) as (files, path):
        return files.cat_file(path)


def read_small_files(files: AbstractFileSystem, paths: Sequence[str]) -> list[bytes | Exception]:
    """All at once, where the backend can."""
    options = {"max_concurrency": 1} if protocols(files) & set(S3) else {}  # or it asks for each size first
    whole = [None] * len(paths)
    return files.cat_ranges(list(paths), whole, whole, on_error="return", **options) if paths else []


def write_bytes(location: Location, content: bytes) -> None:
    if not is_url(location):
        with _using(location):
            file = Path(absolute(location))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return
    with reaching(location, to_write=True) as (files, path):
        if has_folders(files):
            files.makedirs(path.rpartition("/")[0] or "/", exist_ok=True)
        files.pipe_file(path, content)


def exists(location: Location) -> bool:
    return _kind(location) is not None


def is_folder(location: Location) -> bool:
    return _kind(location) == "directory"


def _kind(location: Location) -> str | None:
    """fsspec's own `exists` and `isdir` answer no when a server refuses or is down."""
    if not is_url(location):
        with _using(location), suppress(FileNotFoundError, NotADirectoryError):
            return "directory" if stat.S_ISDIR(Path(absolute(location)).stat().st_mode) else "file"
        return None
    with reaching(location) as (files, path):
        try:
            if "http" in protocols(files):
                # Left to itself, it calls all that answers a file, and any page with links a folder.
                is_page = files.info(path).get("mimetype") == "text/html"
                return "directory" if is_page and files.isdir(path) else "file"
            return files.info(path)["type"]
        except NotADirectoryError:
            return None
        except FileNotFoundError as error:
            if _behind(error) is error:
                return None
            raise
