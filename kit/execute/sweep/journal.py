"""The finished seeds of a sweep under way. They lie in the cache, as only a whole sweep becomes a run."""

from __future__ import annotations

import fcntl
import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
from platformdirs import user_cache_dir

from kit.checks.seeds.protocol import Batch
from kit.checks.seeds.sources import file_digest
from kit.errors import KitError
from kit.execute.packages.install import CACHE

KEPT_SECONDS = 30 * 24 * 3600
_PREFIX = 4  # bytes, for the size of the batch that follows


class Journal:
    """`identity` is all that must be the same for a sweep to go on. A journal is locked while in use."""

    def __init__(self, identity: object, *, resume: bool) -> None:
        key = hashlib.sha256(msgspec.msgpack.encode(identity, order="deterministic")).hexdigest()[:32]
        folder = Path(os.environ.get(CACHE) or user_cache_dir("reprokit")).expanduser().absolute() / "sweeps"
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = _inherit(folder, key, resume) or _locked(folder / f"{key}-{secrets.token_hex(8)}")
        except OSError as error:
            raise KitError(f"cannot write {folder} ({error.strerror}): set {CACHE}") from None

    def earlier(self) -> Iterator[Batch]:
        return _read(self._file)

    def keep(self, batch: Batch) -> None:
        encoded = msgspec.msgpack.encode(batch)
        try:
            self._file.write(len(encoded).to_bytes(_PREFIX) + encoded)
            self._file.flush()
        except OSError as error:
            raise KitError(f"cannot write {self._file.name} ({error.strerror}): set {CACHE}") from None

    def discard(self) -> None:
        Path(self._file.name).unlink(missing_ok=True)

    def close(self) -> None:
        with suppress(OSError):
            if not os.fstat(self._file.fileno()).st_size:
                self.discard()
            self._file.close()


def _locked(path: Path) -> IO[bytes]:
    file = path.open("a+b")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise
    return file


def _inherit(folder: Path, key: str, resume: bool) -> IO[bytes] | None:
    """The journal to go on with. Those that a new start replaces, and old ones, are deleted."""
    for path in folder.iterdir():
        with suppress(BlockingIOError, FileNotFoundError):
            alike = path.name.startswith(key)
            if alike or time.time() - path.stat().st_mtime > KEPT_SECONDS:
                file = _locked(path)
                if alike and resume and _same_code(file):
                    return file
                with file:
                    path.unlink()
    return None


def _same_code(file: IO[bytes]) -> bool:
    sources = {source for batch in _read(file) for facts in batch.facts for source in facts.sources.items()}
    return all(file_digest(path) == digest for path, digest in sources)


def _read(file: IO[bytes]) -> Iterator[Batch]:
    """A batch that was cut short is dropped."""
    whole = file.seek(0)
    with suppress(msgspec.DecodeError):
        while size := int.from_bytes(file.read(_PREFIX)):
            batch = msgspec.msgpack.decode(file.read(size), type=Batch)
            whole = file.tell()
            yield batch
    file.truncate(whole)
