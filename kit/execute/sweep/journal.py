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

from kit.cache import CACHE_VARIABLE, cache_folder
from kit.errors import KitError
from kit.execute.sweep.protocol import Batch
from kit.execute.sweep.sources import unchanged

KEPT_SECONDS = 30 * 24 * 3600
_PREFIX = 4  # bytes, for the size of the batch that follows


class Journal:
    """`identity` is all that must be the same for a sweep to go on. A journal is locked while in use."""

    def __init__(self, identity: object, *, resume: bool) -> None:
        key = hashlib.sha256(msgspec.msgpack.encode(identity, order="deterministic")).hexdigest()[:32]
        folder = cache_folder("sweeps")
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = _inherit(folder, key, resume) or _locked(folder / f"{key}-{secrets.token_hex(8)}")
        except OSError as error:
            raise KitError(f"cannot write {folder} ({error.strerror}): set {CACHE_VARIABLE}") from None
        self._inherited = self._file.seek(0, os.SEEK_END)

    def earlier(self) -> Iterator[Batch]:
        """The batches of the interrupted sweep, even while more are being kept."""
        with Path(self._file.name).open("rb") as file:
            while file.tell() < self._inherited:
                yield _next_batch(file)

    def keep(self, batch: Batch) -> None:
        encoded = msgspec.msgpack.encode(batch)
        try:
            self._file.write(len(encoded).to_bytes(_PREFIX) + encoded)
            self._file.flush()
        except OSError as error:
            raise KitError(
                f"cannot write {self._file.name} ({error.strerror}): set {CACHE_VARIABLE}"
            ) from None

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
    """Reads the whole journal, and drops a last batch that was cut short."""
    whole = file.seek(0)
    with suppress(msgspec.DecodeError):
        while True:
            if not all(map(unchanged, _next_batch(file).facts)):
                return False
            whole = file.tell()
    file.truncate(whole)
    return True


def _next_batch(file: IO[bytes]) -> Batch:
    return msgspec.msgpack.decode(file.read(int.from_bytes(file.read(_PREFIX))), type=Batch)
