"""Loading a swept function, and one trial of it in this process."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import linecache
import sys
import threading
import traceback
from collections.abc import Callable
from functools import reduce
from importlib.machinery import SourceFileLoader
from pathlib import Path

from kit.checks import trial as notes
from kit.checks.seeds.protocol import LONGEST_MESSAGE, LONGEST_STACK, Check, Outcome, Trial
from kit.checks.seeds.returned import Returned
from kit.errors import KitError
from kit.locations import without_credentials
from kit.text import shortened

Function = Callable[[int], object]
_in_threads: list[BaseException] = []


class Absent(Exception):
    """There is nothing to run."""


def load(check: Check) -> Function:
    """A check that is absent or skipped becomes a function that says so for each seed."""
    try:
        module = _import(Path(check.file), check.source)
    except BaseException as error:
        if _outcome(error) == "not_run":
            return _absent(_message(error))
        raise KitError(f"cannot load {check.file}: {_message(error)}") from None
    try:
        function: Function = reduce(getattr, check.function.split("."), module)  # type: ignore[assignment]
    except AttributeError:
        return _absent(f"{Path(check.file).name} has no function {check.function}")
    for mark in getattr(function, "pytestmark", ()):
        if mark.name == "skip" or (mark.name == "skipif" and any(mark.args or [mark.kwargs["condition"]])):
            return _absent(f"marked {mark.name}: {mark.kwargs.get('reason', 'no reason is given')}")
    try:
        inspect.signature(function, follow_wrapped=False).bind(0)
    except TypeError:
        raise KitError(
            f"{check.function} must be a function that takes the seed as its one argument"
        ) from None
    except ValueError:
        pass  # a compiled function may have no signature
    return function


def fail_in_thread(raised: threading.ExceptHookArgs) -> None:
    """For `threading.excepthook`: Python would only print a thread's failure, and the trial would pass."""
    if raised.exc_value is not None and not isinstance(raised.exc_value, SystemExit):
        _in_threads.append(raised.exc_value)


def run_trial(function: Function, seed: int, on_path: Callable[[str], None]) -> Trial:
    """`on_path` hears of a code path at once, as the trial may never return."""
    notes.current = noted = notes.Notes(lambda paths: on_path(_joined(paths)))
    try:
        value = function(seed)
        if _in_threads:
            raise _in_threads[0]
        trial = _judged(seed, value)
    except BaseException as error:
        trial = Trial(seed, _outcome(error), _message(error))
        if trial.outcome != "not_run":
            frames = traceback.format_tb(error.__traceback__)[1:]
            trial.stack = _clean("".join(frames).rstrip(), LONGEST_STACK) or None
    _in_threads.clear()
    trial.error = noted.error
    if noted.paths:
        trial.path = _joined(noted.paths)
    return trial


def _joined(paths: list[str]) -> str:
    return _clean(", ".join(paths), LONGEST_MESSAGE)


def _judged(seed: int, value: object) -> Trial:
    if value is None:
        return Trial(seed, "pass")
    try:
        returned = Returned(value)
    except Exception as error:
        return Trial(seed, "fail", f"what it returned could not be examined: {_message(error)}")
    if not (returned.nonfinite or returned.refusal or returned.unrun):
        return Trial(seed, "pass", None, returned.digest)
    outcome: Outcome = "fail" if returned.refusal else "nonfinite" if returned.nonfinite else "not_run"
    message = str(returned.refusal or returned.nonfinite or returned.unrun)
    return Trial(seed, outcome, _clean(message, LONGEST_MESSAGE), returned.digest)


def _import(file: Path, source: bytes) -> object:
    """As part of its package, if it lies in one, and with its asserts whatever Python's options."""
    packages: list[str] = []
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        packages, root = [root.name, *packages], root.parent
    sys.path[:0] = dict.fromkeys([str(root), str(Path.cwd())])
    if packages:
        importlib.import_module(".".join(packages))
    name = ".".join([*packages, file.stem.replace(".", "_")])
    if name in sys.modules and not packages:  # as a file named `random.py` would be
        name = f"swept_{name}"
    spec = importlib.util.spec_from_file_location(name, file, loader=SourceFileLoader(name, str(file)))
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    lines = importlib.util.decode_source(source).splitlines(keepends=True)
    linecache.cache[str(file)] = (len(source), None, lines, str(file))
    exec(compile(source, file, "exec", dont_inherit=True, optimize=0), vars(module))
    return module


def _absent(reason: str) -> Function:
    def absent(seed: int) -> None:
        raise Absent(reason)

    return absent


def _outcome(error: BaseException) -> Outcome:
    skips: list[type] = [Absent]
    if unittest := sys.modules.get("unittest"):
        skips.append(unittest.SkipTest)
    if pytest := sys.modules.get("pytest"):
        skips += [pytest.skip.Exception, pytest.xfail.Exception]
    if isinstance(error, tuple(skips)):
        return "not_run"
    return "crash" if isinstance(error, SystemExit) else "fail"


def _message(error: BaseException) -> str:
    if isinstance(error, Absent):
        return str(error)
    if isinstance(error, SystemExit):
        return _clean(f"called sys.exit({error.code!r}) instead of returning", LONGEST_MESSAGE)
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    if not text and error.__traceback__:  # a bare assert says nothing, so its line speaks for it
        text = traceback.extract_tb(error.__traceback__)[-1].line or ""
    return _clean(f"{type(error).__name__}: {text}".removesuffix(": "), LONGEST_MESSAGE)


def _clean(text: str, most: int) -> str:
    return shortened(without_credentials(text.encode(errors="backslashreplace").decode()), most)
