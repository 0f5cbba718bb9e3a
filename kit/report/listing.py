"""Lists of runs, for people and for scripts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from kit.runs.run import Run
from kit.text import columns, count

_ENTRY = ("status", "experiment", "id", "kind", "created", "engine", "cell", "repeat", "tags", "error")


def run_entry(run: Run) -> dict[str, Any]:
    origin = {"host": run.record.environment.get("host.name"), "batch": run.record.batch}
    return {"path": run.path} | origin | {name: getattr(run.record, name) for name in _ENTRY}


def run_listing(runs: Sequence[Run]) -> str:
    by_folder: dict[str, list[Run]] = {}
    for run in runs:
        by_folder.setdefault(run.path.rpartition("/")[0] or ".", []).append(run)
    blocks = []
    for folder, members in sorted(by_folder.items()):
        lines = columns([run_cells(run) for run in members])
        blocks.append("\n  ".join([f"{folder}  ({count(len(members), 'run')})", *lines]))
    return "\n\n".join(blocks)


def run_cells(run: Run) -> list[str]:
    record = run.record
    return [
        run.path.rpartition("/")[2],
        record.status,
        record.engine or record.kind,
        record.environment.get("host.name") or "",
        record.training.device or "",
        " ".join(f"{key}={value}" for key, value in (record.cell | record.tags).items()),
    ]
