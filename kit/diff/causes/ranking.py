"""The causes of a difference, likeliest first, each with its evidence and a fix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kit.diff.causes import Cause, CauseName, advice
from kit.diff.causes.factors import Factor, differing_factors, unknown_factors
from kit.diff.causes.scores import CERTAIN, FITS, Scorer
from kit.diff.causes.signature import Mechanism
from kit.text import listed

if TYPE_CHECKING:
    from kit.diff.causes.groups import Separation
    from kit.diff.pair import Pair

_CLEAR_LEAD = 2.0  # how many times the next suspect's score makes the first one likely
_LEAST_SHARE = 0.1  # of the top score, for a suspect to be worth listing
_UNSEEN = "`kit.record` does not see row weights, offsets or your own objective, and they would fit."


@dataclass(frozen=True)
class _Suspect:
    cause: CauseName
    score: float
    facts: str = ""
    factors: tuple[Factor, ...] = ()


def diagnose(pair: Pair, *, among: Separation | None = None) -> list[Cause]:
    """`among` is what a wider set of runs shows: factors that vary harmlessly, and repeats that disagree."""
    if pair.verdict == "identical":
        return []
    scorer = Scorer(pair)
    first, *rivals = _suspects(scorer, among)
    leads = first.score >= max([FITS, *(_CLEAR_LEAD * rival.score for rival in rivals)])
    evidence = f"{first.facts} {scorer.signature.observation}".strip()
    if not (leads or first.score >= CERTAIN or first.cause == "unknown"):
        evidence += f" {_undecided(first, rivals)}"
    return [
        Cause(
            suspect.cause,
            "likely" if suspect.score >= CERTAIN or (leads and suspect is first) else "possible",
            evidence if suspect is first else suspect.facts,
            advice.fix(suspect.cause, suspect.factors, scorer.records),
            tuple(factor.name for factor in suspect.factors),
        )
        for suspect in (first, *rivals)
    ]


def ranked_factors(pair: Pair) -> list[Factor]:
    """Every factor that differs, the most suspect first."""
    return sorted(differing_factors(pair.a, pair.b), key=Scorer(pair).score, reverse=True)


def _suspects(scorer: Scorer, among: Separation | None) -> list[_Suspect]:
    suspects = {suspect.cause: suspect for suspect in _recorded(scorer, among.harmless if among else ())}
    for suspect in _unrecorded(scorer, list(suspects.values()), bool(among and among.repeats_disagree)):
        known = suspects.get(suspect.cause)
        suspects[suspect.cause] = replace(known, score=max(known.score, suspect.score)) if known else suspect
    ranked = sorted(suspects.values(), key=lambda suspect: -suspect.score)
    return [suspect for suspect in ranked if suspect.score >= _LEAST_SHARE * ranked[0].score]


def _recorded(scorer: Scorer, harmless: Sequence[str]) -> list[_Suspect]:
    """The suspects that a difference between the records points to."""
    by_cause: dict[CauseName, list[tuple[float, Factor]]] = {}
    for factor in differing_factors(scorer.pair.a, scorer.pair.b):
        if score := scorer.score(factor) * (0.1 if factor.name in harmless else 1):
            by_cause.setdefault(_blamed(factor, scorer), []).append((score, factor))
    suspects = []
    for cause, scored in by_cause.items():
        scored.sort(key=lambda entry: -entry[0])
        best = scored[0][0]
        factors = tuple(factor for score, factor in scored if score >= best / 3)
        suspects.append(_Suspect(cause, best, advice.facts(cause, factors, scorer.records), factors))
    return suspects


def _blamed(factor: Factor, scorer: Scorer) -> CauseName:
    stops = any(record.training.early_stopping for record in scorer.records)
    if scorer.signature.mechanism == Mechanism.PREFIX and stops and factor.cause in ("parameters", "data"):
        return "early-stopping"
    if factor.cause == "parameters" and _is_changed_default(factor, scorer.pair):
        return "version"
    return factor.cause


def _is_changed_default(factor: Factor, pair: Pair) -> bool:
    a, b = pair.a.record, pair.b.record
    if not (a and b and a.engine == b.engine and a.parameters and b.parameters):
        return False
    release = f"packages.{a.engine}"
    asked_alike = all(a.parameters.get(key) == b.parameters.get(key) for key in ("params", factor.name))
    return asked_alike and "data" in a.parameters and a.environment.get(release) != b.environment.get(release)


def _unrecorded(scorer: Scorer, recorded: list[_Suspect], repeats_disagree: bool) -> list[_Suspect]:
    """The suspects that only the signature points to."""
    pair, mechanism = scorer.pair, scorer.signature.mechanism
    best = max((suspect.score for suspect in recorded), default=0)
    if mechanism == Mechanism.SCORING:
        if pair.evidence.scored_other_values:
            return [_Suspect("data", CERTAIN, "The runs scored other feature values.")]
        # Another build or release may score with other last digits.
        rounding = best >= 0.15 and pair.rows is not None and pair.rows.verdict == "close"
        return [_Suspect("scoring", 0.15 if rounding else CERTAIN)]
    if mechanism == Mechanism.PREFIX and not any(s.cause == "parameters" and s.score > 0.5 for s in recorded):
        return [_Suspect("early-stopping", CERTAIN)]
    if unknown := unknown_factors(pair.a, pair.b):
        return _guesses(scorer, unknown)
    # Where the user's own code trained, it may have used more than the recorded rows.
    all_seen = all(record.source and record.source.location for record in scorer.records)
    unseen_would_fit = not all_seen and mechanism not in (Mechanism.DRIFT, Mechanism.TIE)
    if recorded and not repeats_disagree:
        chance = _Suspect("nondeterministic", scorer.mark("nondeterministic"), "Repeats may differ anyway.")
        # Above a thread count that does not fit, and below any setting that changed.
        return [chance, _Suspect("data", 0.12, _UNSEEN)] if unseen_would_fit and best < FITS else [chance]
    facts = "Nothing that the runs recorded can account for it."
    if repeats_disagree:
        facts = "Runs with equal records gave different results."
    if unseen_would_fit:
        return [_Suspect("nondeterministic", 0.9, facts), _Suspect("data", 0.7, _UNSEEN)]
    return [_Suspect("nondeterministic", 1.1 * CERTAIN, facts)]


def _guesses(scorer: Scorer, unknown: list[CauseName]) -> list[_Suspect]:
    suspects = [_Suspect("unknown", 0.25, f"The sides do not record their {listed(unknown, most=9)}.")]
    for cause in unknown if scorer.signature.mechanism != Mechanism.UNCLEAR else ():
        if (mark := scorer.mark(cause)) >= FITS:
            share = 0.2 if cause == "device" else 0.3  # another device fits any mark, but is rare
            facts = "It is unknown whether this differs, but it would fit."
            suspects.append(_Suspect(cause, mark * share, facts))
    return suspects


def _undecided(first: _Suspect, rivals: Sequence[_Suspect]) -> str:
    between = f" between this and {listed(rival.cause for rival in rivals)}" if rivals else ""
    control = f"with B's {first.factors[0].name} alone" if first.factors else "as it is"
    if first.facts == _UNSEEN:
        control = "with B's weights, offsets and objective"
    return f"The evidence does not decide{between}. Control run: repeat A {control}."
