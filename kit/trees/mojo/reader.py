"""H2O MOJOs of GBM and DRF models, versions 1.20 to 1.40."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from kit.errors import KitError
from kit.tables.archives import Zip
from kit.trees.assemble import assemble
from kit.trees.forest import Forest
from kit.trees.mojo.nodes import ZERO_TREE, read_nodes
from kit.trees.mojo.spec import check_algorithm, h2o_spec
from kit.trees.parsing import COMPARE_PREDICTIONS, bounded, reading, require, unknown
from kit.trees.visible import BITSET_RANGES

INDEX = "model.ini"
MAX_TREES = 2_000_000

_DETAILS = "experimental/modelDetails.json"
_ESCAPES = {"n": "\n", "r": "\r"}


@dataclass(frozen=True)
class Files:
    """A MOJO's files, zipped or not."""

    names: Collection[str]
    read: Callable[[str], bytes]

    def get(self, name: str, otherwise: bytes) -> bytes:
        return self.read(name) if name in self.names else otherwise

    def lines(self, name: str, *, escaped: bool = False) -> list[str]:
        if name not in self.names:
            raise KeyError(name)
        lines = re.split("\r?\n", self.read(name).decode())
        lines = lines if lines[-1] else lines[:-1]
        return [_unescaped(line) if escaped and "\\" in line else line for line in lines]


def index_in(names: Collection[str]) -> str | None:
    """Where an archive keeps its model.ini: at the top, or in one folder if it was zipped again."""
    nested = [name for name in names if name.partition("/")[2] == INDEX]
    return INDEX if INDEX in names else nested[0] if len(nested) == 1 else None


def parse(content: bytes) -> Forest:
    archive = Zip(content)
    prefix = (index_in(archive.names) or INDEX).removesuffix(INDEX)
    names = {name.removeprefix(prefix) for name in archive.names if name.startswith(prefix)}
    return parse_files(Files(names, lambda name: archive.read(prefix + name)))


def parse_files(files: Files) -> Forest:
    with reading("H2O MOJO"):
        sections = _sections(files.lines(INDEX))
        info = _settings(sections["[info]"])
        _check_format(info)
        columns, escaped = sections["[columns]"], info.get("escape_domain_values") is True
        require(len(columns) == int(info["n_columns"]), "columns are missing")
        domains = _domains(files, sections["[domains]"], len(columns), escaped)
        require(len(sections["[domains]"]) == int(info["n_domains"]), "domains are missing")
        spec = h2o_spec(_with_side_files(info, files, escaped), columns, domains)
        about = dict(spec.about)
        if importances := _importances(files):
            about["importances"] = importances
        count = bounded(spec.rounds_used * spec.outputs, MAX_TREES, "trees")
        require(spec.rounds_used <= len(files.names), "trees are missing")
        rounds, outputs = np.divmod(np.arange(count), spec.outputs)
        stems = [f"trees/t{tree % spec.outputs:02d}_{tree // spec.outputs:03d}" for tree in range(count)]
        # A class without training rows has no trees in any round, and scores zero.
        present = np.array([f"{stem}.bin" in files.names for stem in stems], bool).reshape(-1, spec.outputs)
        require(present.any(axis=1).all(), "trees are missing")
        trees = [files.get(f"{stem}.bin", ZERO_TREE) for stem in stems]
        statistics = [files.get(f"{stem}_aux.bin", b"") for stem in stems]
        nodes, shown = read_nodes(spec, trees, statistics)
        if len(shown.first):
            about[BITSET_RANGES] = [part.tolist() for part in shown]
        return assemble(msgspec.structs.replace(spec, about=about), rounds=rounds, outputs=outputs, **nodes)


def _sections(lines: list[str]) -> dict[str, list[str]]:
    """A column can have any name, even that of a section, so only the outermost headings count."""
    start, columns = lines.index("[info]"), lines.index("[columns]")
    domains = len(lines) - 1 - lines[::-1].index("[domains]")
    spans = {"[info]": (start, columns), "[columns]": (columns, domains), "[domains]": (domains, None)}
    return {name: [line for line in lines[first + 1 : end] if line] for name, (first, end) in spans.items()}


def _settings(lines: list[str]) -> dict[str, Any]:
    info: dict[str, Any] = {}
    for line in lines:
        key, equals, text = (part.strip() for part in line.partition("="))
        require(equals and key not in info, "a line of model.ini is malformed or given twice")
        # Numbers stay text until their type is known: a column may be called 12.
        is_literal = text in ("true", "false", "null") or (text[:1] == "[" and not key.endswith("_column"))
        info[key] = json.loads(text) if is_literal else text
    for key in ("mojo_version", "n_columns", "n_domains"):
        require(isinstance(info[key], str), f"{key} is not a number")
    return info


def _check_format(info: dict[str, Any]) -> None:
    check_algorithm(str(info["algo"]))
    version = float(info["mojo_version"])
    if version < 1.2:
        raise KitError(
            f"this MOJO has version {version:.2f}, and 1.20 is the oldest that is read; {COMPARE_PREDICTIONS}"
        )
    if not version <= 1.4:
        raise unknown(f"MOJO version {version:.2f}")
    if info.get("endianness") != "LITTLE_ENDIAN":
        raise KitError(f"this MOJO is not marked as little-endian; {COMPARE_PREDICTIONS}")


def _domains(files: Files, lines: list[str], columns: int, escaped: bool) -> list[list[str] | None]:
    domains: list[list[str] | None] = [None] * columns
    entries = [line.replace(":", " ", 1).split() for line in lines]
    require(len({name for _, _, name in entries}) == len(entries), "two columns share a domain")
    for column, count, name in entries:
        levels = files.lines(f"domains/{name}", escaped=escaped)
        require(0 <= int(column) < columns and len(levels) == int(count), f"domains/{name} does not fit")
        require(domains[int(column)] is None, "a column has two domains")
        domains[int(column)] = levels
    return domains


def _unescaped(line: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), line)


def _with_side_files(info: dict[str, Any], files: Files, escaped: bool) -> dict[str, Any]:
    """Replace the counts that point to other files by what those hold."""
    counts = ("_n_orig_names", "_n_orig_domain_values", "_m_orig_domain_values_")
    full = {key: value for key, value in info.items() if not key.startswith(counts)}
    if info.get("calib_method") == "isotonic":
        for axis in "xy":
            content = files.get(f"calib/thresholds_{axis}", b"")
            require(len(content) == 4 + 8 * int.from_bytes(content[:4]), "its calibration is incomplete")
            full[f"calib_thresholds_{axis}"] = np.frombuffer(content[4:], ">f8").tolist()
    if "_n_orig_names" in info:
        full["_orig_names"] = files.lines("_orig_names", escaped=escaped)
        names = [f"_orig_domain_values_{column}" for column in range(len(full["_orig_names"]))]
        full["_orig_domain_values"] = [
            files.lines(name, escaped=escaped) if name in files.names else None for name in names
        ]
    return full


class _Table(msgspec.Struct):
    data: tuple[list[str], list[float], Any, Any]


class _Output(msgspec.Struct):
    variable_importances: _Table


class _Details(msgspec.Struct):
    output: _Output


def _importances(files: Files) -> dict[str, float]:
    try:
        details = msgspec.json.decode(files.get(_DETAILS, b""), type=_Details, strict=False)
    except msgspec.DecodeError:  # H2O calls this file experimental, and scores without it
        return {}
    names, values, _, _ = details.output.variable_importances.data
    return dict(zip(names, values, strict=False))
