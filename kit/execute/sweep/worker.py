"""A long-lived process that runs batches of seeds. Its arguments are three open descriptors."""

from __future__ import annotations

import faulthandler
import os
import resource
import sys
import threading
import time

import msgspec

from kit.checks.seeds.function import Function, fail_in_thread, load, run_trial
from kit.checks.seeds.generators import Generators
from kit.checks.seeds.protocol import Board, Check, Facts, Reply
from kit.checks.seeds.sources import file_digest, own_modules
from kit.errors import KitError
from kit.runs.environment import capture

SLICE = 0.25  # seconds, after which the rest of a batch is handed back
IS_SWEEP_WORKER = True


class Witness:
    """Describes this process again whenever it has imported more."""

    def __init__(self, check: Check) -> None:
        self._check, self._folder = check, os.getcwd()  # noqa: PTH109
        self._modules = 0
        self._sources: dict[str, str] = {}

    def news(self) -> Facts | None:
        if len(sys.modules) == self._modules:
            return None
        for file in own_modules() - self._sources.keys() - {self._check.file}:
            self._sources[file] = file_digest(file)
        facts = Facts(self._pinned() | capture(folder=self._folder), self._sources)
        self._modules = len(sys.modules)
        return facts

    def _pinned(self) -> dict[str, str]:
        if not self._check.packages:
            return {}
        from kit.execute.packages.pins import check_imported

        return {f"packages.{name}": version for name, version in check_imported(self._check.packages).items()}


def run_batch(function: Function, seeds: list[int], generators: Generators, board: Board) -> None:
    clock, process = time.monotonic, os.getpid()
    end = clock() + SLICE
    for seed in seeds:
        generators.seed(seed)
        trial = run_trial(function, seed, board.note_path)
        if os.getpid() != process:  # a fork that the trial made has come back here
            os._exit(0 if trial.outcome == "pass" else 1)
        now = clock()
        if not board.add(trial, now) or now > end:
            break
    board.rest()


def serve(orders_from: int, replies_to: int, board_at: int) -> None:
    for descriptor in (orders_from, replies_to, board_at):
        os.set_inheritable(descriptor, False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    faulthandler.enable(os.dup(2))
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    threading.excepthook = fail_in_thread
    board = Board(board_at)
    with open(orders_from, "rb") as orders, open(replies_to, "wb") as replies, Generators() as generators:

        def reply(message: Reply) -> None:
            replies.write(msgspec.json.encode(message) + b"\n")
            replies.flush()

        check = msgspec.json.decode(orders.readline(), type=Check)
        witness, sys.argv = Witness(check), [check.file]
        generators.seed(0)  # whatever the file draws as it loads is the same in every process
        try:
            function = load(check)
            reply(Reply(witness.news()))
            for line in orders:
                run_batch(function, msgspec.json.decode(line), generators, board)
                reply(Reply(witness.news()))
        except KitError as error:
            reply(Reply(trouble=str(error)))


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
