"""What a sweep is asked to do, checked before anything starts."""

from __future__ import annotations

import math
import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from kit.checks.seeds.ranges import Seeds
from kit.errors import KitError
from kit.execute.sweep.protocol import Check
from kit.locations import Location, without_credentials
from kit.runs.store import check_experiment_name

DEFAULT_TIMEOUT = 60.0
MOST_JOBS = 128


@dataclass(frozen=True, kw_only=True)
class Request:
    target: str | None = None  # FILE.py:FUNCTION, from `folder`
    command: str | None = None
    seed_env: str | None = None
    seeds: Seeds = "0:100"
    timeout: float = DEFAULT_TIMEOUT
    folder: Location | None = None
    packages: str | None = None
    name: str | None = None
    experiment: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    store: Location | None = None
    stored: bool = True
    jobs: int | None = None  # one, and more cores for trials that only compute
    scheduler: str | None = None
    resume: bool = False
    replays: int = 3
    failure_rate: float | None = None

    def check(self) -> Check:
        self._check_numbers()
        if bool(self.target) == bool(self.command and self.command.strip()):
            raise KitError("give either FILE.py:FUNCTION or --command")
        if bool(self.command) != bool(self.seed_env):
            raise KitError("--command and --seed-env go together: the variable hands the command its seed")
        folder = Path(self.folder or ".").expanduser().absolute()
        if not folder.is_dir():
            raise KitError(f"{folder} is no folder")
        check = partial(Check, folder=str(folder), timeout=float(self.timeout), packages=self.packages)
        if self.command:
            if not re.fullmatch(r"[A-Za-z_]\w*", str(self.seed_env), re.ASCII):
                raise KitError(f"{self.seed_env!r} cannot name an environment variable")
            return check(command=self.command, seed_env=str(self.seed_env))
        file, function = self._parts()
        path = Path(os.path.normpath(folder / Path(file).expanduser()))
        try:
            return check(file=str(path), function=function, source=path.read_bytes())
        except OSError as error:
            raise KitError(f"cannot read {path}: {error.strerror}") from None

    @property
    def check_name(self) -> str:
        """The same on every machine, wherever the file lies."""
        if self.name or self.command:
            return self.name or without_credentials(str(self.command))
        file, function = self._parts()
        return f"{Path(file).name}:{function}"

    @property
    def experiment_name(self) -> str:
        if self.experiment is not None:
            return check_experiment_name(self.experiment)
        stem = "command" if self.command else Path(self._parts()[0]).stem
        return "sweep-" + re.sub(r"[^\w+=-]", "_", stem)[:90]

    def replay(self, check: Check, seed: int) -> str:
        """A command line that works from any folder, and leaves the store alone."""
        words = [*_program(), "sweep"]
        if check.command:
            words += ["--command", without_credentials(check.command), "--seed-env", check.seed_env]
        else:
            words += [f"{check.file}:{check.function}"]
        words += ["--seeds", str(seed), "--folder", check.folder, "--no-store"]
        words += ["--timeout", f"{check.timeout:g}"] if check.timeout != DEFAULT_TIMEOUT else []
        words += ["--packages", check.packages] if check.packages else []
        return shlex.join(words)

    def _parts(self) -> tuple[str, str]:
        file, _, function = str(self.target).rpartition(":")
        if not (file and all(map(str.isidentifier, function.split(".")))):
            raise KitError(f"{self.target!r} is not of the form FILE.py:FUNCTION")
        return file.removesuffix(":"), function

    def _check_numbers(self) -> None:
        if not 0 < self.timeout < math.inf:
            raise KitError(f"the timeout is a number of seconds above 0, not {self.timeout}")
        if self.jobs is not None and not 1 <= self.jobs <= MOST_JOBS:
            raise KitError(f"jobs goes from 1 to {MOST_JOBS}, not {self.jobs}")
        if self.replays < 0:
            raise KitError(f"replays cannot be {self.replays}: 0 turns them off")
        if self.failure_rate is not None and not 0 < self.failure_rate < 1:
            raise KitError(f"a failure rate lies between 0 and 1, such as 0.001, not {self.failure_rate}")


@cache
def _program() -> list[str]:
    """This very installation, which need not be on the PATH."""
    script = Path(sys.executable).with_name("reprokit")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "kit.cli"]
