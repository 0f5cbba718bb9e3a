"""Settings, data fingerprints and environments of runs, side by side."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from kit.runs.record import Record

Section = Literal["parameters", "training", "resolved", "data", "environment"]
NOT_SET = "(not set)"


@dataclass(frozen=True)
class Fact:
    section: Section
    name: str
    values: tuple[Any, ...]  # one for each run; None where it is unknown

    @property
    def differs(self) -> bool:
        known = [value for value in self.values if value is not None]
        return any(value != known[0] for value in known)

    @property
    def state(self) -> Literal["same", "differs", "unknown"]:
        return "differs" if self.differs else "unknown" if None in self.values else "same"


def compare_facts(records: Sequence[Record]) -> list[Fact]:
    sections = [_facts_of(record) for record in records]
    facts = []
    for section in sections[0]:
        found = [each[section] for each in sections]
        for name in dict.fromkeys(name for known in found for name in known or ()):
            # A setting that one run lacks was left alone. Anything else that is lacking is unknown.
            absent = NOT_SET if section in ("parameters", "resolved") else None
            facts.append(
                Fact(section, name, tuple(known.get(name, absent) if known else None for known in found))
            )
    return facts


def _facts_of(record: Record) -> dict[Section, dict[str, Any] | None]:
    data: dict[str, Any] = {}
    for role, rows in record.data.items():
        columns = rows.fingerprint.columns
        data |= {
            f"{role}.location": rows.location,
            f"{role}.form": rows.form,
            f"{role}.rows": rows.fingerprint.rows,
            f"{role}.columns": len(columns),
            f"{role}.values": rows.fingerprint.row_set[:16],
            f"{role}.row order": _digest(sorted(column.ordered for column in columns.values())),
            f"{role}.column order": _digest(list(columns)),
        }
    return {
        "parameters": settings_of(record.parameters),
        "training": {"engine": record.engine} | _flat(msgspec.structs.asdict(record.training)),
        "resolved": settings_of(record.resolved or {}),
        "data": data,
        "environment": record.environment,
    }


def settings_of(values: dict[str, Any]) -> dict[str, Any]:
    """With dotted names. Among settings, None is a choice and not unknown."""
    return {name: NOT_SET if value is None else value for name, value in _flat(values).items()}


def _flat(values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        inner = _flat(value) if isinstance(value, dict) else {"": value}
        flat |= {f"{name}.{key}" if key else name: item for key, item in inner.items()}
    return flat


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]
