"""A long-lived process that runs batches of seeds. Its arguments are three open descriptors."""

from __future__ import annotations

import faulthandler
import os
import resource
import sys
import time
from pathlib import Path

import msgspec

from kit.checks.seeds.function import Function, catch_unheard_failures, run_trial
from kit.checks.seeds.generators import Generators
from kit.checks.seeds.loading import load
from kit.errors import KitError
from kit.execute.sweep.protocol import Board, Check, Facts, Reply
from kit.execute.sweep.sources import FunctionCode
from kit.runs.environment import capture

SLICE = 0.25  # seconds, after which the rest of a batch is handed back
IS_SWEEP_WORKER = True


class Witness:
    """Describes this process again whenever it has loaded more."""

    def __init__(self, check: Check) -> None:
        self._check, self._code = check, FunctionCode(check.file)
        self._modules = 0

    def news(self) -> Facts | None:
        imported = len(sys.modules) != self._modules
        if not (imported or self._code.has_news):
            return None
        stamps = self._code.update()
        environment = self._pinned() | capture(folder=self._check.folder) if imported else {}
        self._code.forget_news()  # what `capture` runs is none of the check's code
        self._modules = len(sys.modules)
        return Facts(environment, self._code.digests, stamps)

    def _pinned(self) -> dict[str, str]:
        if not self._check.packages:
            return {}
        from kit.execute.packages.pins import check_imported

        return {f"packages.{name}": version for name, version in check_imported(self._check.packages).items()}


def run_batch(function: Function, seeds: list[int], generators: Generators, board: Board) -> None:
    process, end, on_path = os.getpid(), time.monotonic() + SLICE, board.note_path
    for seed in seeds:
        generators.seed(seed)
        trial = run_trial(function, seed, on_path)
        if os.getpid() != process:  # a fork that the trial made has come back here
            os._exit(0 if trial.outcome == "pass" else 1)
        now = time.monotonic()
        if not board.add(trial, now) or now > end:
            break
    board.rest()


def serve(orders_from: int, replies_to: int, board_at: int) -> None:
    for descriptor in (orders_from, replies_to, board_at):
        os.set_inheritable(descriptor, False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    faulthandler.enable(os.dup(2))
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    board = Board(board_at)
    with open(orders_from, "rb") as orders, open(replies_to, "wb") as replies, Generators() as generators:

        def reply(message: Reply) -> None:
            replies.write(msgspec.json.encode(message) + b"\n")
            replies.flush()

        check = msgspec.json.decode(orders.readline(), type=Check)
        witness, sys.argv = Witness(check), [check.file]
        generators.seed(0)  # whatever the file draws as it loads is the same in every process
        try:
            function = load(Path(check.file), check.source, check.function)
            catch_unheard_failures()
            reply(Reply(witness.news()))
            for line in orders:
                run_batch(function, msgspec.json.decode(line), generators, board)
                reply(Reply(witness.news()))
        except KitError as error:
            reply(Reply(trouble=str(error)))


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
