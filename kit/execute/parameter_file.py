"""Reading a parameter file, and values given beside it, into plain settings."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from kit import locations
from kit.engines.parameters import KEYS, suggestion
from kit.errors import KitError
from kit.tables.builtin import is_builtin

LARGEST_FILE = 1 << 20
MOST_VALUES = 100_000

LOCATIONS = ("notebook", "data", "score", "valid", "cluster")
_WORDS = ("engine", "task", "device")
_NAMES = ("features", "exclude")
# Taken as written, so that `experiment: 1.10` and `target: 007` stay what they are.
_TEXT = ("experiment", "notebook", "data", "score", "target", "id", "weight", "offset", "packages", "tags")


def read_parameter_file(location: locations.Location) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The settings, and the values of each matrix axis. Keys may be dotted: `params.eta`."""
    location = locations.absolute(location)
    content = locations.read_bytes(location)
    folder, name = location.rsplit("/", 1) if locations.is_url(location) else os.path.split(location)
    if name.endswith(".ipynb") and "?" not in name:
        raise KitError(f"{name} is a notebook: give a parameter file with the line `notebook: {name}`")
    try:
        typed, written = _parse(content)
        entries = _entries(typed, written, (*KEYS, "matrix"))
        matrix, matrix_written = entries.pop("matrix", (None, None))
        values = {key: _value(key, *pair, folder) for key, pair in entries.items()}
        axes = {}
        for key, (options, texts) in _entries(matrix or {}, matrix_written, KEYS, what="matrix").items():
            if not isinstance(options, list) or not options:
                raise KitError(f"the matrix axis {key} must list its values, as in {key}: [1, 2]")
            axes[key] = [_value(key, *pair, folder) for pair in zip(options, texts or options, strict=True)]
    except KitError as error:
        raise KitError(f"{locations.without_credentials(location)}: {error}") from None
    return {"experiment": unicodedata.normalize("NFC", Path(name.partition("?")[0]).stem)} | values, axes


def read_overrides(given: Mapping[str, Any]) -> dict[str, Any]:
    """Values from a command line or a notebook. Text is read as YAML, and paths start where we are."""
    values = {}
    for name, value in given.items():
        key = _key(name, KEYS)
        typed = written = os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(typed, str) and (
            key == "tags" or typed == "null" or key.partition(".")[0] not in _TEXT
        ):
            try:
                typed, written = _parse(typed.encode())
            except KitError as error:
                if key not in LOCATIONS:
                    raise KitError(f"the value of {key}: {error}") from None
            if key in LOCATIONS and not isinstance(typed, int | float | None):
                typed = value
        values[key] = _value(key, typed, written, str(Path.cwd()))
    return values


def _parse(content: bytes) -> tuple[Any, Any]:
    """The document with YAML 1.2's types, and again with every value as its text."""
    if len(content) > LARGEST_FILE:
        raise KitError("it is larger than 1 MiB, so it is no parameter file")
    try:
        typed, written = (YAML(typ=kind, pure=True).load(content) for kind in ("safe", "base"))
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise KitError(_yaml_trouble(error, content)) from None
    pending, seen = [typed], 0
    while pending:  # aliases can make a small file stand for an endless one
        item, seen = pending.pop(), seen + 1
        if seen + len(pending) > MOST_VALUES:
            raise KitError(f"it holds more than {MOST_VALUES:,} values")
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    return typed, written


def _yaml_trouble(error: Exception, content: bytes) -> str:
    mark, problem = getattr(error, "problem_mark", None), str(getattr(error, "problem", ""))
    if mark is None:
        reason = getattr(error, "reason", None) or type(error).__name__
        return f"it is not YAML text ({reason}): save it as UTF-8, with `key: value` lines"
    if "'\\t'" in problem:
        problem = "found a tab, and YAML takes only spaces here"
    # The parser goes on to quote both values of a duplicate key, and a value can hold a password.
    return f"line {mark.line + 1}: {problem.partition(' with value ')[0]}"


def _entries(
    typed: Any, written: Any, known: tuple[str, ...], *, what: str = "the file"
) -> dict[str, tuple[Any, Any]]:
    if not isinstance(typed, dict):
        raise KitError(f"{what} must hold `key: value` lines, with a space after each colon")
    entries = {}
    for name, value in typed.items():
        key = _key(name, known)
        if key in entries:
            raise KitError(f"{key} is given twice")
        entries[key] = value, (written or {}).get(name, value)
    return entries


def _key(name: object, known: tuple[str, ...]) -> str:
    head, dot, rest = str(name).partition(".")
    if head.lower() not in known or (dot and not (rest and head.lower() in ("params", "tags"))):
        raise KitError(
            f"{name!r} is not a parameter{suggestion(head, known)} (the engine's own go under params)"
        )
    return head.lower() + dot + rest


def _value(key: str, typed: Any, written: Any, folder: str) -> Any:
    if typed is None:
        return None
    if key in _NAMES:
        return [str(name) for name in (written if isinstance(written, list | tuple) else [written])]
    if key == "tags" and isinstance(written, dict):
        return {str(name): _as_text(value) for name, value in written.items()}
    value = _as_text(written) if key.partition(".")[0] in _TEXT else typed
    if key == "experiment" and isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if key in _WORDS and isinstance(value, str):
        return value.lower()
    if key in LOCATIONS and isinstance(value, str) and not is_builtin(value) and not locations.is_url(value):
        if locations.is_url(folder) and not Path(value).is_absolute():
            return locations.join(folder, value)
        return str(Path(folder, Path(value).expanduser()).resolve())
    return value


def _as_text(value: Any) -> Any:
    return value if isinstance(value, list | dict) else str(value)
