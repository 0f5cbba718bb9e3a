"""A process of a sweep, the end of what it prints, and the end of everything that it starts."""

from __future__ import annotations

import hashlib
import os
import secrets
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from kit.execute.kernel import strays
from kit.text import printable

MARK = "REPROKIT_SWEEP"
POLL = 0.02  # seconds
_TAIL = 1 << 16  # bytes
_DUMP_WAIT = 5  # seconds


class Usage(NamedTuple):
    calls: int  # to read or to write
    memory: int


class Process:
    """A variable that is None is unset. With `echo`, what it prints goes on to standard error."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        folder: str,
        variables: Mapping[str, str | None],
        echo: bool,
        descriptors: Sequence[int] = (),
        replies: int | None = None,
    ) -> None:
        self._mark, self._echo = secrets.token_hex(8), echo
        # Without its asserts, a check could not fail.
        wanted = {**os.environ, **variables, MARK: self._mark, "PYTHONOPTIMIZE": None}
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env={name: value for name, value in wanted.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=descriptors,
            start_new_session=True,
        )
        self._root = psutil.Process(self._child.pid)
        self._born = self._root.create_time()
        self._guard = strays.guard(self._child.pid, self._born, MARK, self._mark)
        self.out, self.err, self.replied = bytearray(), bytearray(), bytearray()
        self._hash = hashlib.blake2b(digest_size=8)
        self._selector = selectors.DefaultSelector()
        for source, sink in (
            (self._child.stdout, self.out),
            (self._child.stderr, self.err),
            (replies, self.replied),
        ):
            if source is not None:
                self._selector.register(source, selectors.EVENT_READ, sink)

    @property
    def status(self) -> int | None:
        return self._child.poll()

    @property
    def digest(self) -> str | None:
        """Of all its standard output."""
        return self._hash.hexdigest() if self.out else None

    def usage(self) -> Usage | None:
        with suppress(psutil.Error, AttributeError):  # macOS does not count calls
            counted = self._root.io_counters()
            return Usage(counted.read_count + counted.write_count, self._root.memory_info().rss)
        return None

    def listen(self, *, wait: float = POLL) -> bool:
        """Wait a moment for anything that it writes, and say whether there was any."""
        if not self._selector.get_map():
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(wait)
            return False
        ready = self._selector.select(wait)
        for key, _ in ready:
            if not (chunk := os.read(key.fd, _TAIL)):
                self._selector.unregister(key.fileobj)
            key.data.extend(chunk)
            if key.data is self.out:
                self._hash.update(chunk)
            if key.data is not self.replied:
                del key.data[:-_TAIL]
                if self._echo:
                    print(printable(text(chunk).expandtabs()), end="", file=sys.stderr, flush=True)
        return bool(ready)

    def abort(self, *, whole_tree: bool) -> None:
        """End it with the signal that makes Python dump its stack, even from inside native code."""
        tree = self._tree()
        aborted = tree if whole_tree else tree[:1]
        self.err.clear()
        for process in aborted:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGABRT)
                process.resume()
        deadline = time.monotonic() + _DUMP_WAIT
        while any(map(_alive, aborted)) and time.monotonic() < deadline:
            self.listen()
        _kill(tree)
        self.close()

    def close(self) -> None:
        if self._guard.returncode is not None:
            return
        _kill(self._tree())
        strays.kill_group(self._child.pid)
        strays.kill_marked(MARK, self._mark, self._born)
        deadline = time.monotonic() + _DUMP_WAIT
        while self.listen(wait=0) and time.monotonic() < deadline:
            pass
        self._selector.close()
        with self._child, self._guard:
            self._guard.kill()

    def _tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._root, *self._root.children(recursive=True)]
        return []


def text(output: bytes | bytearray) -> str:
    return output.decode(errors="replace")


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
