"""What to tell the user of a cause: the facts that point to it, and how to fix it."""

from __future__ import annotations

from collections.abc import Sequence

from kit.diff.causes import CauseName
from kit.diff.causes.factors import CHUNK_LAYOUTS, Factor, shown
from kit.diff.records import NOT_SET
from kit.runs.record import Record
from kit.text import count, listed

_MOST_FACTS = 4

FIXES: dict[CauseName, str] = {
    "data": "Give both one snapshot of the data, with the same types and weights.",
    "row-order": "Sort the rows by a unique key before training.",
    "column-order": "List `features` in one order on both sides.",
    "parameters": "Give both runs the same settings.",
    "seed": "Set the same `seed` on both sides.",
    "version": "Pin one release on every machine.",
    "build": "Install the same wheel or container image on every machine.",
    "device": "Train on one kind of device: the CPU and CUDA sketch, sum and sample differently.",
    "threads": "Set `threads` to one value on every machine.",
    "cluster": "Use as many workers or nodes, and deal the rows out to them in the same way, from one file.",
    "early-stopping": "Fix `rounds`, or stop on the same validation rows, metric and scoring interval.",
    "scoring": "Hand both models their rows in one form: a sparse matrix makes zeros missing, and "
    "categories need the codes that they were trained with.",
    "nondeterministic": "Set `threads: 1` or the engine's deterministic mode, seed whatever prepares the "
    "model's inputs, and check with `repeats: 3`.",
    "unknown": "Train both with `reprokit run`, or store them with `kit.record(..., train=(X, y))`, "
    "so that their data, settings and environments are known.",
}


def facts(cause: CauseName, factors: Sequence[Factor], records: Sequence[Record]) -> str:
    found = [_fact(cause, factor, records) for factor in factors]
    more = [f"and {len(found) - _MOST_FACTS} more"] if len(found) > _MOST_FACTS else []
    text = "; ".join(found[:_MOST_FACTS] + more)
    # A setting's name keeps its case.
    return f"T{text[1:]}." if text.startswith("the ") else f"{text}."


def _fact(cause: CauseName, factor: Factor, records: Sequence[Record]) -> str:
    if cause == "version" and factor.cause == "parameters":
        return f"the default changed: {factor}"
    if factor.name == "row order":
        return "the training rows are the same, in another order"
    if factor.name != "training rows":
        return str(factor)
    a, b = (record.source.fingerprint for record in records if record.source)
    if one_sided := sorted(a.columns.keys() ^ b.columns.keys()):
        return f"the training columns differ ({listed(one_sided)} on one side only)"
    if a.rows != b.rows:
        return f"the training data has {count(a.rows, 'row')} in A and {b.rows:,} in B"
    if changed := [name for name in a.columns if a.columns[name].values != b.columns[name].values]:
        return f"the training values differ in {listed(changed)}"
    return "the same values lie in other rows"


def fix(cause: CauseName, factors: Sequence[Factor], records: Sequence[Record]) -> str:
    """`factors` come most suspect first."""
    if cause == "cluster" and (shared := _cluster_settings(factors, records)):
        return f"{FIXES[cause]} On both sides, set {', '.join(shared)}."
    if factors and factors[0].name == "code":
        return "Run one version of the notebook on both sides."
    if factors and factors[0].cause == "version":
        return f"{FIXES[cause]} For A's result, use {factors[0].name}=={shown(factors[0].a)}."
    values = listed(
        f"{factor.name}: {shown(factor.a)}"
        for factor in factors
        if factor.cause in ("parameters", "seed", "threads") and not isinstance(factor.a, list)
    )
    return FIXES[cause] + (f" For A's result, use {values}." if values else "")


def _cluster_settings(factors: Sequence[Factor], records: Sequence[Record]) -> list[str]:
    """Only keys of a parameter file. A cluster that the user started keeps its size and its switches."""
    attached = any("cluster" in record.parameters for record in records)
    keys = ("workers", "partitions", *(() if attached else ("nodes", "reproducible")))
    values = {factor.name: factor.a for factor in factors if factor.name in keys}
    sizes = [size for record in records if (size := record.training.cluster.get("chunk_size"))]
    if sizes and any(factor.name in CHUNK_LAYOUTS for factor in factors):
        values["chunk_size"] = min(sizes) if attached else sizes[0]  # uploaded chunks have a limit
    return [f"`{key}: {'null' if value == NOT_SET else str(value).lower()}`" for key, value in values.items()]
