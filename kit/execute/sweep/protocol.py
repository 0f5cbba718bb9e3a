"""What a sweep and its worker process tell each other."""

from __future__ import annotations

import mmap
import time
from typing import Any

import msgspec
from msgspec import Struct

from kit.checks.seeds.trial import Trial, cleaned

Stamp = tuple[bytes, int, int]  # a file's path, size and time

BOARD_SIZE = 1 << 20
_PATH_AT, _TRIALS_AT = 32, 16_384  # offsets on the board


class Check(Struct, frozen=True, kw_only=True):
    """A function in a file, or else a command."""

    folder: str  # where trials start
    timeout: float
    packages: str | None = None
    file: str = ""
    function: str = ""
    source: bytes = b""  # of the file, so that every worker runs the same code
    command: str = ""
    seed_env: str = ""


class Facts(Struct):
    """What the trials ran with."""

    environment: dict[str, Any]
    sources: dict[str, str]  # a digest of each file of the user's own code
    stamps: list[Stamp] = []  # of the other code that they ran: programs, scripts and native libraries


class Reply(Struct):
    facts: Facts | None = None  # only when there is news
    trouble: str | None = None


class Batch(Struct):
    """The first of the seeds that a runner was given."""

    trials: list[Trial]
    facts: list[Facts]
    light: bool = False  # its trials were quick, small, and neither read nor wrote


_encode = msgspec.msgpack.Encoder().encode
_decode_trials = msgspec.msgpack.Decoder(list[Trial]).decode


class Board:
    """Shared memory that holds a batch's progress, so that it outlives a worker that dies."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, BOARD_SIZE)
        # Whole words, so that the other process never sees half of a change.
        self._began = memoryview(self._memory)[:8].cast("d")  # 0 between batches
        self._extent = memoryview(self._memory)[8:16].cast("q")  # trials * BOARD_SIZE + their bytes
        self._path_size = memoryview(self._memory)[16:24].cast("q")

    def begin(self) -> None:
        self._began[0], self._extent[0], self._path_size[0] = time.monotonic(), 0, 0

    def rest(self) -> None:
        self._began[0] = 0

    def add(self, trial: Trial, now: float) -> bool:
        """Says whether there is room for another."""
        row, extent = _encode(trial), self._extent[0]
        start = _TRIALS_AT + extent % BOARD_SIZE
        self._memory[start : start + len(row)] = row
        self._began[0], self._path_size[0] = now, 0
        self._extent[0] = extent + BOARD_SIZE + len(row)
        return start < BOARD_SIZE // 2

    def note_path(self, path: str) -> None:
        encoded = cleaned(path).encode()
        self._memory[_PATH_AT : _PATH_AT + len(encoded)] = encoded
        self._path_size[0] = len(encoded)

    def trials(self) -> list[Trial]:
        count, size = divmod(self._extent[0], BOARD_SIZE)
        array_header = b"\xdd" + count.to_bytes(4, "big")
        return _decode_trials(array_header + self._memory[_TRIALS_AT : _TRIALS_AT + size])

    @property
    def code_path(self) -> str | None:
        """The code path of the trial that is running."""
        return self._memory[_PATH_AT : _PATH_AT + self._path_size[0]].decode(errors="replace") or None

    @property
    def running_for(self) -> float | None:
        """Seconds since the current trial began, if there is one."""
        began = self._began[0]
        return time.monotonic() - began if began else None
