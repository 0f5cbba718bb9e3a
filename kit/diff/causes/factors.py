"""The things about a run that can change its result. Host names, times and paths are not among them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from kit.diff.causes import CauseName
from kit.diff.records import NOT_SET, settings_of
from kit.diff.side import Side
from kit.runs.record import Record
from kit.text import shortened

# By cause and name. None is unknown.
FactorValues = dict[tuple[CauseName, str], Any]

# By the start of an environment key. The machine's own make counts with the build: neither is a setting.
_ENVIRONMENT: dict[str, CauseName] = {
    "packages.": "version",
    "build.version": "version",
    "build.commit": "version",
    "build.": "build",
    "cpu.model": "build",
    "cpu.architecture": "build",
    "cpu.features": "build",
    "os.name": "build",
    "os.libc": "build",
    "java.version": "build",
    "gpu.name": "device",
    "gpu.driver": "device",
}
CHUNK_LAYOUTS = ("chunk_layout", "valid_layout")


@dataclass(frozen=True)
class Factor:
    cause: CauseName
    name: str
    a: Any
    b: Any

    def __str__(self) -> str:
        if is_digest(self.cause, self.name) or self.cause == "scoring":
            return f"the {self.name} {'differ' if self.name.endswith('s') else 'differs'}"
        if self.cause == "cluster" and isinstance(self.a, list):
            return f"{self.name} differs"
        return f"{self.name} is {shown(self.a)} in A and {shown(self.b)} in B"


def is_digest(cause: CauseName, name: str) -> bool:
    """Whether a factor's values mean nothing to a reader."""
    return cause in ("data", "row-order", "column-order") or name == "code"


def shown(value: Any) -> str:
    text = str(value) or "empty"
    return "(a path)" if "/" in text or "\\" in text else shortened(text, 40)


def recorded_factors(record: Record) -> FactorValues:
    training = record.training
    found: FactorValues = {("parameters", "engine"): record.engine}
    if record.source:
        rows = record.source.fingerprint
        split = [record.parameters.get("valid"), record.parameters.get("split_seed", 0)]
        found |= {
            ("data", "training rows"): rows.row_set,
            ("row-order", "row order"): sorted(column.ordered for column in rows.columns.values()),
            ("column-order", "column order"): [column.values for column in rows.columns.values()],
            ("data", "sparseness of the training rows"): record.source.form == "sparse",
            ("data", "validation split"): split if "unsplit" in record.data else NOT_SET,
        }
    if "valid" in record.data and "unsplit" not in record.data:
        found["data", "validation rows"] = record.data["valid"].fingerprint.row_set
    if score := record.data.get("score"):
        found["scoring", "form of the scored rows"] = score.form
    for name, value in settings_of(record.resolved or {}).items():
        found["seed" if name.endswith("_seed") else "parameters", name] = value
    found["seed", "seed"] = training.seed
    found["device", "device"] = training.device
    found["threads", "threads"] = training.threads
    undivided = dict.fromkeys(("workers", "partitions"), NOT_SET) if "data" in record.parameters else {}
    found |= {("cluster", name): value for name, value in (undivided | training.cluster).items()}
    found["version", "code"] = record.code
    for key, value in record.environment.items():
        cause = next((cause for start, cause in _ENVIRONMENT.items() if key.startswith(start)), None)
        gpu_only = cause == "device" or key in ("build.cuda", "build.nccl")
        if cause and not (gpu_only and training.device == "cpu"):
            found[cause, key.removeprefix("packages.")] = value
    return found


def _model_factors(side: Side) -> FactorValues:
    if side.forest is None:
        return {}
    spec = side.forest.spec
    names = [feature.name for feature in spec.features]
    return {
        ("parameters", "engine"): spec.engine,
        ("version", spec.engine): spec.about.get("version"),
        ("data", "training columns"): None if None in names else sorted(map(str, names)),
        ("column-order", "column order"): None if None in names else names,
    }


def differing_factors(a: Side, b: Side) -> list[Factor]:
    """The factors known to differ."""
    of_a, of_b = (recorded_factors(side.record) if side.record else _model_factors(side) for side in (a, b))
    versions_differ = any(key[0] == "version" and of_a.get(key) != of_b.get(key) for key in of_a | of_b)
    both_resolved = all(side.record and side.record.resolved for side in (a, b))
    factors = []
    for key in of_a | of_b:
        # A setting that only one release has is part of the release.
        is_setting = key[0] == "parameters" or key[1].endswith("_seed")
        absent = NOT_SET if is_setting and both_resolved and not versions_differ else None
        value_a, value_b = of_a.get(key, absent), of_b.get(key, absent)
        if None not in (value_a, value_b) and value_a != value_b:
            factors.append(Factor(*key, value_a, value_b))
    return _without_echoes(factors, a, b) + _other_categories(a, b)


def _other_categories(a: Side, b: Side) -> list[Factor]:
    """A fingerprint sees values, not which columns are categories or how their levels are coded."""
    if not (a.forest and b.forest):
        return []
    of_b = {feature.name: feature for feature in b.forest.spec.features if feature.name}
    for ours in a.forest.spec.features:
        if theirs := of_b.get(ours.name or ""):
            known = ours.levels and theirs.levels and set(ours.levels) == set(theirs.levels)
            if ours.categorical != theirs.categorical or (known and ours.levels != theirs.levels):
                return [Factor("data", f"category coding of {ours.name}", "A's", "B's")]
    return []


def _without_echoes(factors: list[Factor], a: Side, b: Side) -> list[Factor]:
    """Other values change the digests of order too, and other column names look like other values."""
    names = {factor.name for factor in factors}
    dropped: set[str] = set()
    if bool(a.record) != bool(b.record):
        dropped = {"column order"}  # a record and a bare model describe it in other terms
    elif "training rows" in names and "row order" not in names:
        dropped = {"training rows", "validation rows"}
    elif names & {"training rows", "training columns"}:
        dropped = {"row order", "column order"}
    if any(factor.cause in ("data", "row-order") for factor in factors):
        dropped |= {"partition_rows", "partition_fingerprints"}
    if not names & set(CHUNK_LAYOUTS):
        dropped |= {"chunk_size"}  # two sizes that cut the rows alike
    return [factor for factor in factors if factor.name not in dropped]


def unknown_factors(a: Side, b: Side) -> list[CauseName]:
    """The causes that the two sides do not say enough to rule out."""
    unknown: list[CauseName] = []
    for record in (a.record, b.record):
        if not (record and "train" in record.data):
            unknown += ["data", "row-order", "column-order"]
        if not (record and record.resolved):
            unknown += ["parameters", "seed", "version", "build", "device", "threads"]
    if all(side.forest and side.forest.spec.about.get("version") for side in (a, b)):
        unknown = [cause for cause in unknown if cause != "version"]  # the model files name their releases
    return list(dict.fromkeys(unknown))
