"""The parameters of one training: a parameter file with each matrix axis at one value."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from kit.errors import KitError
from kit.locations import without_credentials
from kit.text import listed

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Seed = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Parameters(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """None leaves the choice to the engine. Locations are absolute or built-in, and may hold credentials."""

    experiment: str
    engine: str | None = None
    notebook: str | None = None
    data: str | None = None
    score: str | None = None
    target: str | None = None
    task: Literal["classification", "regression"] | None = None
    features: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    id: str | None = None
    weight: str | None = None
    offset: str | None = None
    exclude: tuple[str, ...] = ()
    valid: Annotated[float, Meta(gt=0, lt=1)] | str | None = None
    split_seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    early_stopping: Count | None = None
    rounds: Count | None = None
    seed: Seed | None = None
    threads: Annotated[int, Meta(ge=1, le=4096)] | None = None
    packages: str | None = None
    device: Annotated[str, Meta(pattern=r"^(cpu|cuda(:\d+)?)$")] | None = None
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None
    partitions: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    nodes: Annotated[int, Meta(ge=1, le=64)] | None = None
    cluster: str | None = None
    chunk_size: Annotated[int, Meta(ge=2**12, le=2**28)] | None = None
    reproducible: bool = False
    params: dict[str, Any] = {}
    repeats: Annotated[int, Meta(ge=1, le=10_000)] = 1
    timeout: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    tags: dict[str, str] = {}

    def shown(self) -> dict[str, Any]:
        """What was asked of one training, as plain data without credentials."""
        values = msgspec.to_builtins(self)
        return scrubbed({key: values[key] for key in values if key not in ("repeats", "timeout", "tags")})

    def check_early_stopping(self) -> None:
        if self.early_stopping and self.valid is None:
            raise KitError(
                "early_stopping needs a validation set: set valid to a file, or a share such as 0.25"
            )

    def check_cluster_keys(self, library: str, *honoured: str) -> None:
        for key in CLUSTER_KEYS:
            if getattr(self, key) and key not in honoured:
                other = f" It takes {listed(honoured)}." if honoured else ""
                raise KitError(f"{library} would ignore {key}: leave it out.{other}".removesuffix("."))

    def respelled(self, main_names: Mapping[str, str]) -> Parameters:
        """With each entry of `params` under its main name, or moved out if that is in `SHARED_KEYS`."""
        values, params = msgspec.structs.asdict(self), dict[str, Any]()
        for name, value in self.params.items():
            main = main_names.get(name, name)
            if name not in main_names or main not in SHARED_KEYS:
                if params.setdefault(main, value) != value:
                    raise KitError(f"params gives {main} two values, once as {name}: keep one")
            elif values[main] not in (None, value):
                raise KitError(
                    f"params.{name} is {value!r}, but {main} is {values[main]!r}: set {main} alone"
                )
            else:  # to every engine, a thread count below 1 means that none is pinned
                values[main] = None if main == "threads" and value in (0, -1) else value
        return to_parameters(values | {"params": params})


KEYS = Parameters.__struct_fields__
SHARED_KEYS = ("seed", "threads", "rounds", "early_stopping", "device")  # engines have their own words
RUNNER_KEYS = ("engine", "notebook", "packages", "repeats", "timeout")  # no notebook can honour these
CLUSTER_KEYS = ("workers", "partitions", "nodes", "cluster", "chunk_size", "reproducible")

_EXPECTED = {
    "workers": "a whole number from 1 to 256",
    "partitions": "a whole number from 1 to 10000",
    "nodes": "a whole number from 1 to 64",
    "chunk_size": "a number of bytes from 4096 to 268435456",
    "reproducible": "true or false",
    "task": "classification or regression",
    "device": "cpu or cuda",
    "valid": "a file, or a share between 0 and 1",
    "features": "a list of column names",
    "exclude": "a list of column names",
    "params": "a mapping, such as {max_depth: 4}",
    "tags": "a mapping, such as {machine: laptop}",
    "timeout": "a number of seconds above 0",
    "threads": "a whole number from 1 to 4096",
    "repeats": "a whole number from 1 to 10000",
    "seed": "a whole number",
    "split_seed": "a whole number from 0",
    "rounds": "a whole number from 1",
    "early_stopping": "a number of rounds, from 1",
}


def to_parameters(values: Mapping[str, Any]) -> Parameters:
    for key in values:
        if key not in KEYS:
            raise KitError(f"{key!r} is not a parameter{suggestion(key, KEYS)}")
    if re.search(":.*@", without_credentials(str(values.get("cluster")))):  # it would be stored as a path
        raise KitError("cluster seems to hold a login: write it as https://user:password@host:port")
    try:
        given = {key: value for key, value in values.items() if value is not None}
        return msgspec.convert(given, Parameters, strict=False)
    except msgspec.ValidationError as error:
        key = next((key for key in values if re.search(rf"`\$\.{key}\b", str(error))), "")
        if not key:
            raise KitError(f"the parameters are not usable: {error}") from None
        raise KitError(f"{key} must be {_EXPECTED.get(key, 'text')}, not {scrubbed(values[key])!r}") from None


def scrubbed(value: Any) -> Any:
    """Plain data with the credentials taken out of every URL in it."""
    if isinstance(value, dict):
        return {key: scrubbed(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(entry) for entry in value]
    return without_credentials(value) if isinstance(value, str) else value


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, else some of them."""
    by_lower = {option.lower(): option for option in known}
    if nearest := difflib.get_close_matches(str(name).lower(), by_lower, n=1):
        return f": did you mean {by_lower[nearest[0]]!r}?"
    options = list(by_lower.values())
    return f": choose from {', '.join(options[:30])}{', ...' if len(options) > 30 else ''}"
