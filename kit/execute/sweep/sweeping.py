"""A whole sweep, from a request to its result and its stored run."""

from __future__ import annotations

import hashlib
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kit.checks.seeds.ranges import parse_seeds, spell_seeds
from kit.checks.seeds.trial import Trial
from kit.engines.parameters import scrubbed
from kit.errors import KitError
from kit.execute.dispatch.base import Host, this_host
from kit.execute.packages.install import provide
from kit.execute.publish import publish, under_runner
from kit.execute.sweep.journal import Journal
from kit.execute.sweep.pool import LocalPool, Pool, dealt, threads
from kit.execute.sweep.protocol import Batch, Check
from kit.execute.sweep.request import Request
from kit.execute.sweep.result import Failure, Replayed, SweepResult
from kit.execute.sweep.runners import Stop
from kit.execute.sweep.sources import command_code
from kit.execute.sweep.tally import Tally
from kit.runs.record import CHECKS_FILE, Record
from kit.runs.store import check_store, new_identity
from kit.text import count, shortened

REPLAYED_GROUPS = 5
REPLAYED_SEEDS = 2  # in each group
PROGRESS_SECONDS = 2
MOST_CORES = 4  # unless more are asked for
_NOTHING_TO_RESUME = "No interrupted sweep has this code, these seeds and this machine: starting afresh."
_SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD")  # they decide which code is found


def run_sweep(request: Request, *, say: Callable[[str], None] = lambda text: None) -> SweepResult:
    """`say` is told of progress. An interrupted sweep stores nothing, and can be resumed."""
    check, seeds, experiment = request.check(), parse_seeds(request.seeds), request.experiment_name
    if getattr(sys.modules["__main__"], "IS_SWEEP_WORKER", False):
        raise KitError('a swept file starts a sweep itself: put that under `if __name__ == "__main__":`')
    provide(check.packages)
    began, tally = time.monotonic(), Tally(seeds)
    with ExitStack() as held:
        pool, host = _pool(request, check, len(seeds), held), this_host([check.packages])
        cores = min(host.machine["cpu.cores"] or 1, MOST_CORES)
        spare = 0 if request.jobs or request.scheduler else cores - 1
        identity = _identity(request, check, seeds, host)
        journal = held.enter_context(closing(Journal(identity, resume=request.resume)))
        for batch in journal.earlier():
            tally.add(batch)
        tally.resumed = tally.done
        if request.resume:
            say(f"Going on after {count(tally.done, 'seed')}." if tally.done else _NOTHING_TO_RESUME)
        with dealt(pool, tally.waiting(), journal.keep, spare=spare) as batches:
            if request.stored and not under_runner():
                check_store(request.store)  # while the first worker starts
            table = _table(request.check_name, chain(journal.earlier(), _counted(batches, tally, say)))
        pool.rest()
        result = tally.result(
            request.check_name, partial(request.replay, check), failure_rate=request.failure_rate
        )
        _replay(result, pool, request.replays, say)
        result.seconds = round(time.monotonic() - began, 3)
        if request.stored:
            record = _record(request, check, experiment, tally, result)
            result.path = publish(request.store, record, {CHECKS_FILE: table}).path
        journal.discard()
    return result


def _pool(request: Request, check: Check, seeds: int, held: ExitStack) -> Pool:
    pool: Pool
    if request.scheduler:
        from kit.execute.dispatch.scheduler import connected

        client = held.enter_context(connected(request.scheduler))
        from kit.execute.sweep.on_dask import DaskPool

        pool = DaskPool(client, check, jobs=request.jobs or 1)
    else:
        pool = LocalPool(check, size=request.jobs or 1, echo=seeds == 1)
    held.callback(pool.rest)
    return pool


def _identity(request: Request, check: Check, seeds: Sequence[int], host: Host) -> object:
    """All that must be the same for a sweep to go on. A function's code is only known as it runs."""
    code = command_code(check.command, check.folder) if check.command else []
    return {
        "check": check,
        "code": secrets.token_hex(8) if code is None else code,  # what is unknown is never the same
        "seeds": spell_seeds(seeds),
        "labels": [request.check_name, request.experiment_name, dict(request.tags), request.scheduler],
        "machine": host.machine,
        "packages": host.installed.get(check.packages),
        "paths": [ascii(os.environ.get(name)) for name in _SEARCH_PATHS],
    }


def _counted(batches: Iterable[Batch], tally: Tally, say: Callable[[str], None]) -> Iterator[Batch]:
    said = time.monotonic()
    for batch in batches:
        tally.add(batch)
        if time.monotonic() - said > PROGRESS_SECONDS or tally.done == len(tally.seeds):
            said = time.monotonic()
            say(f"[{tally.done:,}/{len(tally.seeds):,}] {len(tally.failed):,} failed")
        yield batch


def _table(name: str, batches: Iterable[Batch]) -> bytes:
    from kit.runs.checks import CheckResult, write_checks  # Arrow loads while the first trials run

    def row(trial: Trial) -> CheckResult:
        message = f"{trial.message}\n{trial.stack}" if trial.stack else trial.message
        return CheckResult(
            name, trial.seed, trial.outcome, message, trial.digest, trial.error, trial.code_path
        )

    with TemporaryDirectory() as folder:
        rows = (row(trial) for batch in batches for trial in batch.trials)
        return write_checks(rows, file=Path(folder, CHECKS_FILE))


def _replay(result: SweepResult, pool: Pool, times: int, say: Callable[[str], None]) -> None:
    def again(failure: Failure, stop: Stop) -> None:
        outcomes: list[str] = []
        while len(outcomes) < (1 if failure.outcome == "hang" else times) and "pass" not in outcomes:
            outcomes += [trial.outcome for trial in pool.run([failure.seed], stop, fresh=True).trials]
        failure.replayed = Replayed.of(outcomes)

    chosen = {seed for group in result.groups[:REPLAYED_GROUPS] for seed in group.seeds[:REPLAYED_SEEDS]}
    if times and chosen:
        say(f"Replaying {count(len(chosen), 'seed')} in fresh processes ...")
        with threads(pool.size) as (executor, stop):
            list(executor.map(partial(again, stop=stop), (f for f in result.failures if f.seed in chosen)))


def _record(request: Request, check: Check, experiment: str, tally: Tally, result: SweepResult) -> Record:
    identity, created = new_identity()
    parameters: dict[str, Any] = {
        "check": result.check,
        "seeds": shortened(spell_seeds(tally.seeds), 200),
        "timeout": check.timeout,
        "seed_env": request.seed_env,
        "packages": check.packages,
    }
    code = [hashlib.sha256(check.source).hexdigest(), *sorted(tally.sources.values())]
    return Record(
        kind="check",
        experiment=experiment,
        id=identity,
        created=created,
        status="ok",
        seconds=result.seconds,
        tags=scrubbed(dict(request.tags)),
        code=None if check.command else hashlib.sha256("".join(code).encode()).hexdigest()[:16],
        parameters={key: value for key, value in parameters.items() if value is not None},
        environment=tally.environment,
        notes=result.notes,
    )
