"""Loading a swept function from its file."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import linecache
import sys
from functools import reduce
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from kit.checks.seeds.function import Absent, Function, message_of, outcome_of
from kit.errors import KitError


def load(file: Path, source: bytes, name: str) -> Function:
    """A check that is absent or skipped becomes a function that says so for each seed."""
    try:
        module = _import(file, source)
    except BaseException as error:
        if outcome_of(error) == "not_run":
            return _absent(message_of(error))
        raise KitError(f"cannot load {file}: {message_of(error)}") from None
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        return _absent(f"{file.name} has no function {name}")
    for mark in getattr(function, "pytestmark", ()):
        conditions = mark.args or [mark.kwargs.get("condition", True)]
        if mark.name == "skip" or (mark.name == "skipif" and any(conditions)):
            return _absent(f"marked {mark.name}: {mark.kwargs.get('reason', 'no reason is given')}")
    try:
        inspect.signature(function, follow_wrapped=False).bind(0)
    except TypeError:
        raise KitError(f"{name} must be a function that takes the seed as its one argument") from None
    except ValueError:
        pass  # a compiled function may have no signature
    return function


def _import(file: Path, source: bytes) -> Any:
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
