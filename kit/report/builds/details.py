"""What there is to say about one check, line by line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kit.report.builds.wording import spans
from kit.text import count, listed

_OUTCOMES = {
    "pass": "pass",
    "fail": "failure",
    "nonfinite": "NaN or infinity",
    "hang": "hang",
    "crash": "crash",
}
_LAST_LINES, _LONGEST_LINE = 3, 120


def findings(check: dict[str, Any]) -> list[str]:
    """Where, why and since when."""
    width = len(check["cells"])
    lines = []
    if failing := check["failing"]:
        seeds = check["seeds"]
        worst = f", on up to {max(check['failures']):,} of {count(seeds, 'seed')}" if seeds else ""
        lines.append(f"Fails in {len(failing):,} of {width:,} environments ({spans(failing)}){worst}.")
    if total := check["seeds_differing"]["total"]:
        lines.append(
            f"The results differ for {count(total, 'seed')}." if check["seeds"] else "The results differ."
        )
    if missing := check["not_run"]:
        extent = ", or not on every seed," if check["seeds"] else ""
        lines.append(f"Not run{extent} in {len(missing):,} of {width:,} environments ({spans(missing)}).")
    if check["opaque"]:
        lines.append(
            "It returns an object that may hide state. Return numbers, arrays or containers of them."
        )
    if check["separation"]:
        lines.append(check["separation"]["finding"])
    onsets = check["onsets"]
    lines += [f"In {spans(each['environments'])}: " * bool(onsets[1:]) + each["finding"] for each in onsets]
    return lines or [f"Passes in all {width:,} environments."]


def seed_lines(check: dict[str, Any], *, most: int) -> Iterator[str]:
    partial, differing = check["seeds_failing_on_some"], check["seeds_differing"]
    if check["seeds"]:
        for each in partial["first"][:most]:
            failing, passing = spans(each["failing"]), spans(each["passing"])
            yield f"Seed {each['seed']} fails in {failing} and passes in {passing}"
        if partial["total"] > most:
            yield f"and {count(partial['total'] - most, 'more seed')} that only some environments fail"
    for each in differing["first"][:most]:
        subject = "It" if each["seed"] is None else f"Seed {each['seed']}"
        yield f"{subject} gives " + "; ".join(_results(each["results"]))
    if differing["total"] > most:
        yield f"and {count(differing['total'] - most, 'more seed')} with different results"


def excerpt(message: str) -> list[str]:
    """Whole lines: an assertion names its cause in the first, and a stack or a test's output in the last."""
    first, *rest = [line.rstrip() for line in message.splitlines() if line.strip()] or [""]
    lines = [first, *(["…"] if rest[_LAST_LINES:] else []), *rest[-_LAST_LINES:]]
    return [line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…" for line in lines]


def _results(results: list[dict[str, Any]]) -> Iterator[str]:
    """Each is told by what sets it apart. Failures that look alike here differ in their messages."""
    varies = {name for name in ("outcome", "digest", "error") if len({each[name] for each in results}) > 1}
    told = set()
    for each in results:
        parts = (
            [f"a {_OUTCOMES[each['outcome']]}"] if "outcome" in varies or each["outcome"] != "pass" else []
        )
        if "digest" in varies:
            parts.append(f"a value with the digest {each['digest']}" if each["digest"] else "no value")
        if "error" in varies:
            parts.append("no noted error" if each["error"] is None else f"an error of {each['error']}")
        text = listed(parts)
        yield f"{text}{' with another message' * (text in told)} in {spans(each['environments'])}"
        told.add(text)
