"""What there is to say about one check, line by line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kit.report.builds.wording import spans
from kit.text import count


def findings(check: dict[str, Any]) -> list[str]:
    """Where, why and since when."""
    width = len(check["cells"])
    lines = []
    if failing := check["failing"]:
        worst = f", on up to {max(check['failures']):,} of {count(check['seeds'], 'seed')}" * bool(
            check["seeds"]
        )
        lines.append(f"Fails in {len(failing):,} of {width:,} environments ({spans(failing)}){worst}.")
    if total := check["seeds_differing"]["total"]:
        lines.append(
            f"The results differ for {count(total, 'seed')}." if check["seeds"] else "The results differ."
        )
    if missing := check["not_run"]:
        extent = ", or not on every seed," if check["seeds"] else ""
        lines.append(f"Not run{extent} in {len(missing):,} of {width:,} environments ({spans(missing)}).")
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
        yield f"{subject} gives " + "; ".join(map(_result, each["results"]))
    if differing["total"] > most:
        yield f"and {count(differing['total'] - most, 'more seed')} with different results"


def _result(result: dict[str, Any]) -> str:
    failure = "" if result["outcome"] == "pass" else result["outcome"]
    value = f"{failure} {(result['digest'] or '')[:16]}".strip() or "no value"
    error = "" if result["error"] is None else f" (error {result['error']})"
    return f"{value}{error} in {spans(result['environments'])}"
