"""The pytest plugin. Every pytest loads it, so it does nothing until a test asks for `repro_seed`."""

from __future__ import annotations

import os
import shlex
import sys
import warnings
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from typing import Any

import pytest

from kit.errors import KitError

FIXTURE = "repro_seed"
VARIABLE = "REPROKIT_SEED"
DEFAULT_SEED = 0
_SEEDS = pytest.StashKey[Sequence[int]]()
_SEED = pytest.StashKey[int]()
_SEEDED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("reprokit").addoption(
        "--repro-seeds",
        metavar="SEEDS",
        help=f"Run each test that uses {FIXTURE} under these seeds: 0:100 (without its end), 7 or 3,5,10:20. "
        f"{VARIABLE} replays one seed instead.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("repro_seeds") is not None:
        _seeds(config)  # a mistake is found before anything is collected


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames and metafunc.config.getoption("repro_seeds") is not None:
        seeds = _seeds(metafunc.config)
        marks = metafunc.definition.iter_markers("parametrize")
        if not any(FIXTURE in str(mark.args[0] if mark.args else mark.kwargs["argnames"]) for mark in marks):
            metafunc.parametrize(FIXTURE, seeds, indirect=True)


def pytest_collection_finish(session: pytest.Session) -> None:
    seeded = (FIXTURE in getattr(item, "fixturenames", ()) for item in session.items)
    if session.config.getoption("repro_seeds") is not None and session.items and not any(seeded):
        warnings.warn(
            pytest.PytestWarning(f"--repro-seeds did nothing: no test uses {FIXTURE}"), stacklevel=1
        )


@pytest.fixture(name=FIXTURE)
def repro_seed(request: pytest.FixtureRequest) -> int:
    """This test's seed. The global generators are seeded with it."""
    return _seed_once(request.node)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef: Any, request: pytest.FixtureRequest) -> None:
    """The test's other fixtures may come first, and what they draw must be replayed as well."""
    if fixturedef.scope == "function" and FIXTURE in request.fixturenames:
        _seed_once(request.node)


def _seed_once(item: pytest.Item) -> int:
    from kit.checks.seeds.generators import Generators

    if _SEEDED not in item.stash:
        item.stash[_SEEDED], held = True, ExitStack()
        held.callback(item.stash.__delitem__, _SEEDED)
        item.addfinalizer(held.close)
        held.enter_context(Generators()).seed(_seed_of(item))
    return _seed_of(item)


def _seed_of(item: pytest.Item) -> int:
    if _SEED not in item.stash:
        given = getattr(getattr(item, "callspec", None), "params", {})
        item.stash[_SEED] = int(given[FIXTURE] if FIXTURE in given else _seeds(item.config)[0])
        item.user_properties.append((FIXTURE, item.stash[_SEED]))
    return item.stash[_SEED]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    if call.excinfo and FIXTURE in getattr(getattr(item, "callspec", None), "params", ()):
        _seed_of(item)  # a test that is skipped before its fixtures still says for which seed
    report = (yield).get_result()
    if report.failed and _SEED in item.stash:
        line = _replay(item, item.stash[_SEED])
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("reprokit", line)  # so that JUnit XML has it too
        else:
            report.longrepr = f"{report.longrepr}\n{line}"


def _replay(item: pytest.Item, seed: int) -> str:
    """With --repro-seeds the seed is part of the test's id, so the replay needs that option as well."""
    config = item.config
    test = f"{os.path.relpath(item.path, config.invocation_params.dir)}::{item.nodeid.partition('::')[2]}"
    option = [] if config.getoption("repro_seeds") is None else [f"--repro-seeds={seed}"]
    return f"Replay: {VARIABLE}={seed} {shlex.join([sys.executable, '-m', 'pytest', test, *option])}"


def _seeds(config: pytest.Config) -> Sequence[int]:
    from kit.checks.seeds.ranges import parse_seeds

    if _SEEDS not in config.stash:
        replayed, asked = os.environ.get(VARIABLE), config.getoption("repro_seeds")
        try:
            seeds = parse_seeds(replayed or (DEFAULT_SEED if asked is None else asked))
            if replayed and len(seeds) > 1:
                raise KitError("it takes one seed; --repro-seeds takes many")
        except KitError as error:
            raise pytest.UsageError(f"{VARIABLE if replayed else '--repro-seeds'}: {error}") from None
        config.stash[_SEEDS] = seeds
    return config.stash[_SEEDS]
