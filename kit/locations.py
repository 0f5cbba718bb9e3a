"""Paths and fsspec URLs, treated alike."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import unquote

from kit.errors import KitError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

Location = str | os.PathLike[str]

# A password may hold a slash. Digits before the first one are a port, except on S3, which has none.
_USER_AND_PASSWORD = re.compile(
    r"(?<=://)[^/\s]*@|(?<=://)[^/\s:@]+:(?!\d+/)[^\s@]*@|(?:(?<=s3://)|(?<=s3a://))[^/\s:@]+:[^\s@]*@"
)
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*")
_S3 = ("s3", "s3a")
_BACKENDS = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs"}
# Elsewhere folders are implied by their files, and making one may create a bucket.
_WITH_FOLDERS = {"file", "sftp", "ftp", "smb", "hdfs", "webhdfs", "webdav", "dbfs"}
_FIRST_ANSWER = 10  # seconds
_seen_buckets: set[tuple[AbstractFileSystem, str]] = set()


def is_url(location: Location) -> bool:
    return "://" in os.fspath(location)


def without_login(text: Location) -> str:
    """Strip the user name and password from every URL in the text."""
    return _USER_AND_PASSWORD.sub("", os.fspath(text))


def without_credentials(text: Location) -> str:
    """Strip the login and the query, which may be a signed token, from every URL in the text."""
    return _QUERY.sub(r"\1", without_login(text))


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
            yield _connect(os.fspath(location), to_write)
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
    reason = without_credentials(str(error)) or type(error).__name__
    # A backend may quote them outside any URL.
    if secret := _USER_AND_PASSWORD.search(os.fspath(location)):
        for part in filter(None, secret[0][:-1].split(":", 1)[::-1]):
            reason = re.sub(rf"(?<!\w)({re.escape(part)}|{re.escape(unquote(part))})(?!\w)", "...", reason)
    return KitError(f"cannot use {shown}: {reason}")


def _behind(error: BaseException) -> BaseException:
    """Over HTTP, any failure to learn about a file is reported as its absence."""
    cause = error.__cause__
    by_http = isinstance(error, FileNotFoundError) and type(cause).__module__.startswith("aiohttp")
    return cause if cause and by_http and getattr(cause, "status", None) != 404 else error


def _connect(url: str, to_write: bool) -> tuple[AbstractFileSystem, str]:
    import fsspec

    *wrappers, last = url.split("::") if re.match(r"\w+(://[^\[@]*)?::\w+://", url) else [url]
    protocol = last.partition("://")[0]
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError:
        if protocol not in _BACKENDS:
            raise
        raise KitError(f"{protocol}:// needs an extra: run pip install {_BACKENDS[protocol]}") from None
    if protocol in _S3:
        last, options = without_login(last), _s3_options(last)
        if "?" in last and (to_write or "?versionId=" not in last):
            raise KitError(
                f"{without_credentials(last)} takes no query: set AWS_ENDPOINT_URL for an endpoint"
            )
        files, path = fsspec.url_to_fs(last, **options)
        _check_bucket(files, path.partition("/")[0], again=to_write)
        if wrappers:
            files, path = fsspec.url_to_fs("::".join([*wrappers, last]), **{protocol: options})
    else:
        files, path = fsspec.url_to_fs(url)
    files.invalidate_cache()  # other machines write here too
    return files, path


def _s3_options(url: str) -> dict[str, Any]:
    from fsspec.config import conf

    patience = {"retries": {"mode": "standard", "total_max_attempts": 3}}
    options = {
        "use_listings_cache": False,
        "config_kwargs": patience | conf.get("s3", {}).get("config_kwargs", {}),
    }
    if given := _USER_AND_PASSWORD.search(url):
        key, _, secret = given[0][:-1].partition(":")
        options |= {"key": unquote(key), "secret": unquote(secret)}
    return options


def _check_bucket(files: AbstractFileSystem, bucket: str, *, again: bool) -> None:
    """Some servers create a bucket on the first write to it, and s3fs takes an outage for a missing one."""
    if (files, bucket) in _seen_buckets and not again:
        return
    try:
        files.call_s3("head_bucket", Bucket=bucket, timeout=_FIRST_ANSWER)
    except FileNotFoundError:
        raise KitError(f"the bucket {bucket!r} does not exist: check its name, or create it") from None
    except TimeoutError:
        raise OSError(f"no answer within {_FIRST_ANSWER} s: check the network and AWS_ENDPOINT_URL") from None
    except PermissionError:
        pass  # a policy may open only a part of the bucket
    _seen_buckets.add((files, bucket))


def read_bytes(location: Location) -> bytes:
    if not is_url(location):
        with opened(location) as file:
            return file.read()
    with reaching(location) as (files, path):
        return files.cat_file(path)


def read_small_files(files: AbstractFileSystem, paths: Sequence[str]) -> list[bytes | Exception]:
    """All at once, where the backend can."""
    options = {"max_concurrency": 1} if protocols(files) & set(_S3) else {}  # or it asks for each size first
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
