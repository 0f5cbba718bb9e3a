"""What both dispatchers have in common, and what they know of a machine."""

from __future__ import annotations

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kit.errors import KitError
from kit.execute.packages.install import provide
from kit.runs.environment import capture

if TYPE_CHECKING:
    from kit.execute.kernel.outcome import Outcome
    from kit.execute.tasks import Task

POLL_SECONDS = 0.1
_MACHINE = ("host", "cpu", "os", "python", "gpu", "variables")


@dataclass(frozen=True)
class Host:
    machine: dict[str, Any]  # in the keys of a run's environment
    installed: dict[str | None, list[str]]  # what a kernel could import, for each value of `packages`
    has_gpu: bool
    address: str | None = None  # of a worker


def this_host(packages: Iterable[str | None]) -> Host:
    machine = {key: value for key, value in capture().items() if key.partition(".")[0] in _MACHINE}
    installed = {}
    for each in packages:
        with suppress(KitError):  # the runs that need them will say why
            installed[each] = _distributions(provide(each)) + _distributions(map(Path, sys.path))
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return Host(machine, installed, has_gpu=bool(machine["gpu.count"]) and not hidden)


def _distributions(folders: Iterable[Path]) -> list[str]:
    return sorted({found.stem for folder in folders for found in folder.glob("*.dist-info")})


class Dispatcher(ABC):
    """Tasks go by their number. One moves from `waiting` to `finished`, where the caller takes it."""

    def __init__(self) -> None:
        self.waiting: dict[int, Task] = {}
        self.finished: dict[int, tuple[Outcome, Host | None]] = {}

    @abstractmethod
    def hosts(self, task: Task) -> list[Host]:
        """Those that could run it."""

    @abstractmethod
    def advance(self, began: Callable[[int, str], None]) -> None:
        """Start what there is room for, saying where, and wait a moment for any task to end."""

    @abstractmethod
    def interrupt(self) -> None:
        """End the running tasks, and put in `finished` what there is of them."""
