"""Whether a difference matters: the runs' own metrics, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kit.diff.causes.factors import recorded_factors
from kit.runs.record import Record


@dataclass(frozen=True)
class Metric:
    name: str  # as "valid.rmse"
    a: float | None
    b: float | None
    same_rows: bool  # whether both were measured on the same rows

    @property
    def change(self) -> float | None:
        return None if self.a is None or self.b is None else self.b - self.a


@dataclass(frozen=True)
class Spread:
    """A metric's range over runs that differ in their seed, and at most in their threads too."""

    seeds: int
    lowest: float
    highest: float


def held_out(a: Record, b: Record) -> list[Metric]:
    def same_rows(name: str) -> bool:
        data_a, data_b = (record.data.get(name.partition(".")[0]) for record in (a, b))
        return bool(data_a and data_b and data_a.fingerprint.row_set == data_b.fingerprint.row_set)

    names = [name for name in a.metrics | b.metrics if not name.startswith("train.")]
    return [Metric(name, a.metrics.get(name), b.metrics.get(name), same_rows(name)) for name in names]


def first_parting(a: Record, b: Record) -> tuple[int, str] | None:
    partings = []
    for name in a.history.keys() & b.history.keys():
        rounds = enumerate(zip(a.history[name], b.history[name], strict=False))
        partings += [(index, name) for index, (x, y) in rounds if x != y and None not in (x, y)][:1]
    return min(partings, default=None)


def seed_spread(record: Record, others: Sequence[Record]) -> dict[str, Spread]:
    """How far each metric moves between seeds, among the runs that otherwise repeat this one."""

    def recipe(run: Record) -> object:
        data = {role: rows.fingerprint.row_set for role, rows in run.data.items()}
        factors = recorded_factors(run)
        return data, {key: value for key, value in factors.items() if key[0] not in ("seed", "threads")}

    wanted = recipe(record)
    alike = [run for run in (*others, record) if run.status == "ok" and recipe(run) == wanted]
    by_seed = {run.training.seed: run for run in alike if run.training.seed is not None and run.resolved}
    spreads = {}
    for name in record.metrics:
        values = [value for run in by_seed.values() if (value := run.metrics.get(name)) is not None]
        if len(values) > 1:
            spreads[name] = Spread(len(values), min(values), max(values))
    return spreads
