"""The trainings that lie between two runs: each factor at one run's value or at the other's."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kit import locations
from kit.diff.causes import CauseName
from kit.diff.causes.factors import differing_factors, recorded_factors, shown
from kit.diff.side import Side
from kit.engines.parameters import CLUSTER_KEYS, to_parameters
from kit.engines.table import load_engine
from kit.execute.packages.pins import installed_pin, pins_of
from kit.runs.record import Record
from kit.runs.run import Run
from kit.tables.builtin import is_builtin

Moved = frozenset[str]  # the levers that stand at the goal's value
NOTHING: Moved = frozenset()

# The parameters that make up the training table; its fingerprint stands for them all.
_TABLE_KEYS = ("data", "target", "weight", "offset", "exclude")
# These decide nothing that is learnt, or are read in another form.
_IDLE_KEYS = ("experiment", "score", "id", "features", "notebook", "packages", "params")
_MADE_UP = ("column-order", "version", "build", "code")  # factors that are no parameter themselves
_CAUSES: dict[str, CauseName] = {
    "data": "data",
    "valid": "data",
    "split_seed": "data",
    "column-order": "column-order",
    "seed": "seed",
    "threads": "threads",
    "device": "device",
    "early_stopping": "early-stopping",
    "version": "version",
    "packages": "version",
    "code": "version",
    "build": "build",
    **dict.fromkeys((*CLUSTER_KEYS, "params.auto_rebalance"), "cluster"),
}


class _Table(NamedTuple):
    rows: object  # digests of the values and their order, else where they were read from
    roles: list[Any]  # the columns that are no features


@dataclass(frozen=True)
class Lever:
    """A factor that differs between the two runs, as something that a parameter file can set."""

    key: str
    name: str  # as users see it
    cause: CauseName
    start: Any
    goal: Any

    def describe(self) -> str:
        if self.key in ("data", "valid", "column-order", "code"):
            return self.name
        start, goal = ("not set" if value is None else shown(value) for value in (self.start, self.goal))
        return f"{self.name} from {start} to {goal}"


def _by_own_code(record: Record) -> bool:
    """Whether the user's code loaded the data and trained, and so may depend on what no record shows."""
    return not (record.source and record.source.location)


def _asked(record: Record) -> dict[str, Any]:
    if _by_own_code(record) or record.engine is None:
        return record.parameters
    return load_engine(record.engine).resolve(to_parameters(record.parameters)).shown()


def machine_of(run: Run) -> dict[tuple[CauseName, str], Any]:
    """What no parameter file sets. The engine's own build comes and goes with its package."""
    environment, engine = run.record.environment, run.record.engine
    pinned = {engine, *pins_of(run.record.parameters.get("packages"))}
    found = {
        (cause, name): value
        for (cause, name), value in recorded_factors(run.record).items()
        if (name in environment and not name.startswith(("build.", "gpu.")))
        or (f"packages.{name}" in environment and name not in pinned)
    }
    return found | {("device", name): environment.get(name) for name in ("gpu.name", "gpu.driver")}


def same_machine(a: Run, b: Run) -> bool:
    """A package that only one of them imported says nothing."""
    of_a, of_b = machine_of(a), machine_of(b)
    return all(of_a[key] == of_b[key] for key in of_a.keys() & of_b.keys())


class Recipes:
    def __init__(self, start: Run, goal: Run) -> None:
        self.start, self.goal = start, goal
        self._shared_columns = set(_features(start.record)) & set(_features(goal.record))
        self._start, self._goal = self.read(start.record), self.read(goal.record)

    @cached_property
    def levers(self) -> list[Lever]:
        return [
            Lever(key, *self._named(key), self._start.get(key), self._goal.get(key))
            for key in self._start | self._goal
            if self._start.get(key) != self._goal.get(key)
        ]

    def _named(self, key: str) -> tuple[str, CauseName]:
        if key == "data" and self._start[key].roles == self._goal[key].roles:
            factors = differing_factors(Side.of_run(self.start), Side.of_run(self.goal))
            if any(factor.cause == "row-order" for factor in factors):
                return "row-order", "row-order"
        if key == "column-order" and set(self._start[key] or ()) != set(self._goal[key] or ()):
            return "features", "data"  # the user's own code was asked for other columns
        stops = any(run.record.training.early_stopping for run in (self.start, self.goal))
        split = any("unsplit" in run.record.data for run in (self.start, self.goal))
        if (key == "valid" and stops and not split) or "stopping" in key:
            return key, "early-stopping"
        return key, "seed" if key.endswith("_seed") and "." in key else _CAUSES.get(key, "parameters")

    def read(self, record: Record) -> dict[str, Any]:
        """A run's value of every factor: what really happened where that is recorded, else what was asked."""
        asked, training = _asked(record), record.training
        found = {key: value for key, value in asked.items() if key not in (*_TABLE_KEYS, *_IDLE_KEYS)}
        found |= {f"params.{name}": value for name, value in asked.get("params", {}).items()}
        roles = [asked.get(key) for key in ("target", "weight", "offset")]
        if record.source is None or _by_own_code(record):
            # The user's own notebook may do anything with these, so only the asking can be repeated.
            found["data"] = _Table(asked.get("data"), [*roles, asked.get("exclude")])
            found["column-order"] = asked.get("features")
        else:
            rows = record.source.fingerprint
            order = sorted(column.ordered for column in rows.columns.values())
            found["data"] = _Table([rows.row_set, *order], roles)
            found["column-order"] = [name for name in _features(record) if name in self._shared_columns]
            if "valid" in record.data and "unsplit" not in record.data:
                found["valid"] = record.data["valid"].fingerprint.row_set
            found |= {"threads": training.threads, "device": training.device}
        if "cluster" in asked:
            found.pop("threads", None)  # they come with the cluster
        pins = pins_of(asked.get("packages"))
        distribution = record.environment.get("build.distribution", record.engine)
        return found | {
            "version": record.environment.get(f"packages.{record.engine}"),
            "build": distribution,
            "packages": " ".join(pin for name, pin in sorted(pins.items()) if name != distribution) or None,
            "code": record.code,
        }

    def wanted(self, moved: Collection[str]) -> dict[str, Any]:
        return self._start | {key: self._goal.get(key) for key in moved}

    def strays(self, record: Record, moved: Collection[str], *, rounds: int | None = None) -> set[str]:
        """The factors in which a run departs from the recipe."""
        wanted, found = self.wanted(moved) | ({"rounds": rounds} if rounds else {}), self.read(record)
        return {key for key in wanted | found if wanted.get(key) != found.get(key)}

    def position(self, record: Record) -> Moved | None:
        """The levers that a run has at the goal's value, if it lies between the two at all."""
        found = self.read(record)
        moved = frozenset(lever.key for lever in self.levers if found.get(lever.key) == lever.goal)
        return None if self.strays(record, moved) else moved

    def parameters(self, moved: Collection[str], *, pin: bool = False) -> dict[str, Any]:
        """What to ask for. The engine is pinned only where it is not the installed one, or with `pin`."""
        wanted = self.wanted(moved)

        def side(key: str) -> Record:
            return (self.goal if key in moved else self.start).record

        table, goal = side("data"), self.goal.record
        asked = {key: value for key, value in wanted.items() if key not in _MADE_UP}
        asked |= {key: table.parameters.get(key) for key in _TABLE_KEYS}
        asked |= {key: self._place(key, side(key)) for key in ("data", "valid")}
        asked |= {"score": self._place("score", goal), "id": goal.parameters.get("id")}
        asked["device"] = _asked(side("device")).get("device") or wanted.get("device")
        asked["notebook"] = side("code").parameters.get("notebook")
        asked["features"] = wanted["column-order"]
        if not _by_own_code(table):
            order = iter(wanted["column-order"])
            asked["features"] = [
                next(order) if name in self._shared_columns else name for name in _features(table)
            ]
        engine_pin = f"{wanted['build']}=={wanted['version']}"
        needed = wanted["version"] and (pin or engine_pin != installed_pin(str(side("engine").engine)))
        asked["packages"] = (
            " ".join(filter(None, [engine_pin if needed else None, wanted["packages"]])) or None
        )
        return {key: value for key, value in asked.items() if value is not None}

    def _place(self, key: str, record: Record) -> Any:
        """The same rows may lie at one path on the laptop and at another on the server."""
        role = "train" if key == "data" else key
        place, rows = record.parameters.get(key), record.data.get(role)
        if not isinstance(place, str) or rows is None or is_builtin(place) or locations.exists(place):
            return place
        for other in (self.start.record, self.goal.record):
            alike = role in other.data and other.data[role].fingerprint.columns == rows.fingerprint.columns
            if alike and other.parameters.get(key) not in (place, None):
                return other.parameters[key]
        return place


def _features(record: Record) -> list[str]:
    scored = record.data.get("score")
    return list(scored.fingerprint.columns) if scored else []
