"""The likely causes of a difference, ranked, each with its evidence and a fix."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kit.diff.causes import Cause, CauseName
from kit.diff.causes.factors import CHUNK_LAYOUTS, Factor, differing_factors, shown, unknown_factors
from kit.diff.causes.scores import CERTAIN, mark, suspicion
from kit.diff.causes.signature import Mechanism, Signature, read_signature
from kit.diff.records import NOT_SET
from kit.diff.row_evidence import same_rows
from kit.text import count, listed

if TYPE_CHECKING:
    from kit.diff.causes.groups import Separation
    from kit.diff.pair import Pair

_CLEAR_LEAD = 2.0  # how many times the next suspect's score makes the first one likely
_LEAST_SHARE = 0.1  # of the top score, for a suspect to be worth listing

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


@dataclass(frozen=True)
class _Suspect:
    cause: CauseName
    score: float
    facts: str
    factors: tuple[Factor, ...] = ()


def diagnose(pair: Pair, *, among: Separation | None = None) -> list[Cause]:
    """`among` is what a wider set of runs shows: factors that vary harmlessly, and repeats that disagree."""
    if pair.verdict == "identical":
        return []
    signature = read_signature(pair.trees)
    suspects = sorted(_suspects(pair, signature, among), key=lambda suspect: -suspect.score)
    suspects = [suspect for suspect in suspects if suspect.score >= _LEAST_SHARE * suspects[0].score]
    runner_up = suspects[1].score if len(suspects) > 1 else 0
    causes = []
    for rank, suspect in enumerate(suspects):
        leads = rank == 0 and suspect.score >= _CLEAR_LEAD * runner_up and suspect.cause != "unknown"
        likely = leads or suspect.score >= CERTAIN
        evidence = suspect.facts if rank else f"{suspect.facts} {signature.observation}".strip()
        if rank == 0 and not likely and suspect.cause != "unknown":
            rivals = listed(other.cause for other in suspects[1:])
            evidence += f" The evidence does not decide between this and {rivals}. {_control(suspect)}"
        names = tuple(factor.name for factor in suspect.factors)
        causes.append(
            Cause(suspect.cause, "likely" if likely else "possible", evidence, _fix(suspect, pair), names)
        )
    return causes


def ranked_factors(pair: Pair) -> list[Factor]:
    """Every factor that differs, the most suspect first."""
    signature = read_signature(pair.trees)
    return sorted(differing_factors(pair.a, pair.b), key=lambda factor: -suspicion(factor, signature, pair))


def _suspects(pair: Pair, signature: Signature, among: Separation | None) -> list[_Suspect]:
    by_cause: dict[CauseName, list[tuple[float, Factor]]] = {}
    for factor in differing_factors(pair.a, pair.b):
        score = suspicion(factor, signature, pair) * (0.1 if among and factor.name in among.harmless else 1)
        if score:
            by_cause.setdefault(_blamed(factor, signature, pair), []).append((score, factor))
    suspects = {cause: _from_factors(cause, scored, pair) for cause, scored in by_cause.items()}
    unknown = unknown_factors(pair.a, pair.b)
    for suspect in _from_signature(pair, signature, among, list(suspects.values()), unknown):
        known = suspects.get(suspect.cause)
        suspects[suspect.cause] = replace(known, score=max(known.score, suspect.score)) if known else suspect
    return list(suspects.values())


def _blamed(factor: Factor, signature: Signature, pair: Pair) -> CauseName:
    records = [side.record for side in (pair.a, pair.b) if side.record]
    stops = any(record.training.early_stopping for record in records)
    if signature.mechanism == Mechanism.PREFIX and stops and factor.cause in ("parameters", "data"):
        return "early-stopping"
    if factor.cause == "parameters" and _is_changed_default(factor, pair):
        return "version"
    return factor.cause


def _is_changed_default(factor: Factor, pair: Pair) -> bool:
    a, b = pair.a.record, pair.b.record
    if not (a and b and a.engine == b.engine and a.parameters and b.parameters):
        return False
    release = f"packages.{a.engine}"
    asked_alike = all(a.parameters.get(key) == b.parameters.get(key) for key in ("params", factor.name))
    return asked_alike and "data" in a.parameters and a.environment.get(release) != b.environment.get(release)


def _from_factors(cause: CauseName, scored: list[tuple[float, Factor]], pair: Pair) -> _Suspect:
    scored.sort(key=lambda entry: -entry[0])
    factors = tuple(factor for score, factor in scored if score >= scored[0][0] / 3)
    facts = [_described(factor, cause, pair) for factor in factors]
    text = "; ".join(facts[:4]) + (f"; and {len(facts) - 4} more" if len(facts) > 4 else "")
    return _Suspect(
        cause, scored[0][0], f"{text[0].upper() if text.startswith('the ') else text[0]}{text[1:]}.", factors
    )


def _described(factor: Factor, cause: CauseName, pair: Pair) -> str:
    if cause == "version" and factor.cause == "parameters":
        return f"the default changed: {factor}"
    if factor.name == "row order":
        return "the training rows are the same, in another order"
    sources = [side.record.source for side in (pair.a, pair.b) if side.record and side.record.source]
    if factor.name != "training rows" or len(sources) < 2:
        return str(factor)
    a, b = (source.fingerprint for source in sources)
    if one_sided := sorted(a.columns.keys() ^ b.columns.keys()):
        return f"the training columns differ ({listed(one_sided)} on one side only)"
    if a.rows != b.rows:
        return f"the training data has {count(a.rows, 'row')} in A and {b.rows:,} in B"
    changed = [name for name in a.columns if a.columns[name].values != b.columns[name].values]
    return (
        f"the training values differ in {listed(changed)}" if changed else "the same values lie in other rows"
    )


def _from_signature(
    pair: Pair,
    signature: Signature,
    among: Separation | None,
    known: list[_Suspect],
    unknown: list[CauseName],
) -> list[_Suspect]:
    """The suspects that no recorded difference points to."""
    mechanism, best = signature.mechanism, max((suspect.score for suspect in known), default=0)
    if mechanism == Mechanism.SCORING:
        a, b = pair.a.scored, pair.b.scored
        if pair.rows is pair.evidence.stored and a and b and a.row_set != b.row_set and not same_rows(a, b):
            return [_Suspect("data", CERTAIN, "The runs scored other feature values.")]
        return [_Suspect("scoring", CERTAIN if best < 0.15 or not _last_digits(pair) else 0.15, "")]
    if mechanism == Mechanism.PREFIX and not any(s.cause == "parameters" and s.score > 0.5 for s in known):
        return [_Suspect("early-stopping", CERTAIN, "")]
    if among and among.repeats_disagree:
        return [
            _Suspect("nondeterministic", 1.1 * CERTAIN, "Runs with equal records gave different results.")
        ]
    if not unknown:
        if not known:
            return _from_equal_records(pair, mechanism)
        return [
            _Suspect("nondeterministic", mark("nondeterministic", signature), "Repeats may differ anyway.")
        ]
    fitting = [cause for cause in unknown if mark(cause, signature) >= 0.3 and mechanism != Mechanism.UNCLEAR]
    guesses = [
        _Suspect(
            cause,
            mark(cause, signature) * (0.2 if cause == "device" else 0.3),  # it fits any mark, but is rare
            "It is unknown whether this differs, but it would fit.",
        )
        for cause in fitting
    ]
    return [_Suspect("unknown", 0.25, f"The sides do not record their {listed(unknown, most=9)}."), *guesses]


def _from_equal_records(pair: Pair, mechanism: Mechanism) -> list[_Suspect]:
    chance = _Suspect("nondeterministic", CERTAIN, "Nothing that the runs recorded can account for it.")
    sources = [side.record.source for side in (pair.a, pair.b) if side.record]
    if mechanism in (Mechanism.DRIFT, Mechanism.TIE) or all(source and source.location for source in sources):
        return [chance]
    unseen = "`kit.record` does not see row weights, offsets or your own objective, and they would fit."
    return [replace(chance, score=0.9), _Suspect("data", 0.7, unseen)]


def _last_digits(pair: Pair) -> bool:
    return pair.rows is not None and pair.rows.verdict == "close"


def _control(suspect: _Suspect) -> str:
    if not suspect.factors:
        return "Control run: repeat A as it is."
    return f"Control run: repeat A with B's {suspect.factors[0].name} alone."


def _fix(suspect: _Suspect, pair: Pair) -> str:
    if suspect.cause == "cluster" and (shared := _cluster_settings(suspect.factors, pair)):
        return f"{FIXES['cluster']} On both sides, set {', '.join(shared)}."
    settings = [factor for factor in suspect.factors if factor.cause in ("parameters", "seed", "threads")]
    values = listed(
        f"{factor.name}: {shown(factor.a)}" for factor in settings if not isinstance(factor.a, list)
    )
    if suspect.cause == "version" and suspect.factors and suspect.factors[0].name == "code":
        return "Run one version of the notebook on both sides."
    if suspect.cause == "version" and suspect.factors and suspect.factors[0].cause == "version":
        values = f"{suspect.factors[0].name}=={shown(suspect.factors[0].a)}"
    return FIXES[suspect.cause] + (f" For A's result, use {values}." if values else "")


def _cluster_settings(factors: tuple[Factor, ...], pair: Pair) -> list[str]:
    """Only keys of a parameter file. A cluster that the user started keeps its size and its switches."""
    records = [side.record for side in (pair.a, pair.b) if side.record]
    attached = any("cluster" in record.parameters for record in records)
    keys = ("workers", "partitions", *(() if attached else ("nodes", "reproducible")))
    values = {factor.name: factor.a for factor in factors if factor.name in keys}
    sizes = [size for record in records if (size := record.training.cluster.get("chunk_size"))]
    if sizes and any(factor.name in CHUNK_LAYOUTS for factor in factors):
        values["chunk_size"] = min(sizes) if attached else sizes[0]  # uploaded chunks have a limit
    return [f"`{key}: {'null' if value == NOT_SET else str(value).lower()}`" for key, value in values.items()]
