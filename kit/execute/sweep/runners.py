"""Running seeds on this machine, so that a hang or a crash costs only its own seed."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress

import msgspec

from kit.checks.seeds.command import death, dumped_stack, judge_command
from kit.checks.seeds.trial import Trial
from kit.errors import KitError
from kit.execute.sweep.process import Process, Usage, text
from kit.execute.sweep.protocol import BOARD_SIZE, Batch, Board, Check, Facts, Reply
from kit.runs.environment import VARIABLES, capture

LOAD_SECONDS = 300  # at least, as a short limit on trials says nothing of imports
# What a command's own interpreter and libraries are cannot be seen from outside.
_SEEN_FROM_OUTSIDE = ("host", "cpu", "os", "gpu", "git")
_LIGHT_TRIALS = 1024  # in one batch, so each took a fraction of a millisecond
_LIGHT_CALLS = 10  # the worker itself reads an order and writes a reply
_LIGHT_MEMORY = 256 << 20  # bytes

Stop = Callable[[], bool]
Variables = Mapping[str, str | None]


class Stopped(Exception):
    """The sweep is being interrupted."""


class CommandRunner:
    """Runs the first of the seeds that it is given, in a shell of its own."""

    def __init__(self, check: Check, variables: Variables, *, echo: bool) -> None:
        self._check, self._variables, self._echo = check, variables, echo
        self._facts = [_command_facts(check, variables)]

    def run(self, seeds: Sequence[int], stop: Stop) -> Batch:
        facts, self._facts = self._facts, []
        return Batch([self._trial(seeds[0], stop)], facts)

    def close(self) -> None:
        """Nothing outlives a trial."""

    def _trial(self, seed: int, stop: Stop) -> Trial:
        check = self._check
        variables = {**self._variables, check.seed_env: str(seed), "PYTHONFAULTHANDLER": "1"}
        shell = ["/bin/sh", "-c", f"ulimit -c 0; {check.command}"]
        with closing(Process(shell, folder=check.folder, variables=variables, echo=self._echo)) as process:
            deadline = time.monotonic() + check.timeout
            while (status := process.status) is None:
                if time.monotonic() > deadline:
                    return _hang(check, seed, process)
                _listen(process, stop)
        return judge_command(seed, status, text(process.out), text(process.err), process.digest)


class FunctionRunner:
    """Runs the first of the seeds that it is given, and as many more as are quick, in a lasting worker."""

    def __init__(self, check: Check, variables: Variables, *, echo: bool) -> None:
        self._check, self._variables, self._echo = check, variables, echo
        self._held = ExitStack()
        self._facts: list[Facts] = []
        self._worker: Process | None = None

    def run(self, seeds: Sequence[int], stop: Stop) -> Batch:
        before = self._usage()
        try:
            trials = self._trials(seeds, stop)
        except BaseException:
            self.close()
            raise
        facts, self._facts = self._facts, []
        return Batch(trials, facts, len(trials) >= _LIGHT_TRIALS and _is_light(before, self._usage()))

    def close(self) -> None:
        self._worker = None
        self._held.close()

    def _usage(self) -> Usage | None:
        return self._worker.usage() if self._worker else None

    def _trials(self, seeds: Sequence[int], stop: Stop) -> list[Trial]:
        worker = self._worker if self._worker and self._worker.status is None else self._start(stop)
        board, timeout = self._board, self._check.timeout
        worker.err.clear()
        board.begin()
        self._send(list(seeds))
        deadline = time.monotonic() + timeout + LOAD_SECONDS
        while not self._answered(worker):
            status, trials = worker.status, []
            if status is not None or (board.running_for or 0) > timeout or time.monotonic() > deadline:
                trials = board.trials()
                running_for = board.running_for  # read second, so that it is of the trial after those
                if running_for is None or len(trials) == len(seeds):
                    self.close()  # between trials, so no seed is to blame
                    return trials
                if status is not None or running_for > timeout:
                    return [*trials, self._lost(seeds[len(trials)], worker, status)]
            _listen(worker, stop)
        while self._echo and worker.listen(wait=0) and not stop():
            pass
        return board.trials()

    def _lost(self, seed: int, worker: Process, status: int | None) -> Trial:
        path = self._board.code_path
        if status is None:
            trial = _hang(self._check, seed, worker)
        else:
            worker.close()
            said = text(worker.err)
            trial = Trial(seed, "crash", death(status, said), stack=dumped_stack(said))
        self.close()
        trial.code_path = path
        return trial

    def _start(self, stop: Stop) -> Process:
        self.close()
        with tempfile.TemporaryFile() as shared:
            shared.write(bytes(BOARD_SIZE))  # a full disk is found now, and not by a signal later
            shared.flush()
            self._board = Board(shared.fileno())
            (orders, self._orders), (replies, its_replies) = os.pipe(), os.pipe()
            for ours in (self._orders, replies):
                self._held.callback(os.close, ours)
            given = (orders, its_replies, shared.fileno())
            try:
                self._worker = worker = Process(
                    [sys.executable, "-P", "-m", "kit.execute.sweep.worker", *map(str, given)],
                    folder=self._check.folder,
                    variables=self._variables,
                    echo=self._echo,
                    descriptors=given,
                    replies=replies,
                )
            finally:
                os.close(orders)
                os.close(its_replies)
        self._held.callback(worker.close)
        self._send(self._check)
        limit = max(LOAD_SECONDS, self._check.timeout)
        deadline = time.monotonic() + limit
        while not self._answered(worker):
            if (status := worker.status) is not None:
                worker.close()
                self._answered(worker)
                raise KitError(f"cannot load {self._check.file}: {death(status, text(worker.err))}")
            if time.monotonic() > deadline:
                raise KitError(f"{self._check.file} did not load within {limit:g} s: raise --timeout")
            _listen(worker, stop)
        return worker

    def _send(self, order: object) -> None:
        with suppress(BrokenPipeError), open(self._orders, "wb", closefd=False) as orders:
            orders.write(msgspec.json.encode(order) + b"\n")

    def _answered(self, worker: Process) -> bool:
        if not worker.replied.endswith(b"\n"):
            return False
        reply = msgspec.json.decode(bytes(worker.replied), type=Reply)
        worker.replied.clear()
        if reply.trouble:
            raise KitError(reply.trouble)
        self._facts += [reply.facts] if reply.facts else []
        return True


def _listen(process: Process, stop: Stop) -> None:
    if stop():
        raise Stopped
    process.listen()


def _hang(check: Check, seed: int, process: Process) -> Trial:
    process.abort(whole_tree=bool(check.command))
    return Trial(seed, "hang", f"no answer within {check.timeout:g} s", stack=dumped_stack(text(process.err)))


def _is_light(before: Usage | None, after: Usage | None) -> bool:
    if before is None or after is None:
        return False
    return 0 < after.calls - before.calls < _LIGHT_CALLS and after.memory < _LIGHT_MEMORY


def _command_facts(check: Check, variables: Variables) -> Facts:
    seen = capture(folder=check.folder)
    environment = {key: value for key, value in seen.items() if key.partition(".")[0] in _SEEN_FROM_OUTSIDE}
    given = {**os.environ, **variables, check.seed_env: None}
    environment |= {f"variables.{name}": given[name] for name in VARIABLES if given.get(name) is not None}
    return Facts(environment, {})
