"""The sentences about a build matrix."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from kit.diff.builds.matrix import BuildMatrix
from kit.diff.builds.reading import NOT_RUN
from kit.text import count, listed, shortened

MARKS = {
    "pass": "✓",
    "not_run": "-",
    "fail": "✗",
    "nonfinite": "N",
    "hang": "H",
    "crash": "C",
    "differs": "≠",
}
_LONGEST_VALUE = 40


def sentence(matrix: BuildMatrix, hosts: list[str]) -> str:
    total, width = len(matrix.states), len(matrix.environments)
    counts, failing = matrix.counts, int(matrix.failing.any(axis=0).sum())
    where = count(width, "environment") + (f" on {listed(hosts, most=4)}" if hosts else "")

    def some(number: int, one: str, many: str) -> str:
        share = count(total, "check") if number == total else f"{number:,} of {count(total, 'check')}"
        return f"{share} {one if number == 1 else many}" if number else ""

    if matrix.objection() is None:
        return f"Identical: {some(total, 'passes', 'pass')} in all {where}."
    if matrix.verdict == "identical":
        alike = some(counts["fails_everywhere"], "fails", "fail")
        return f"Identical, but failing: {alike} alike in all {where}."
    failed = int(matrix.has["fails"].sum())
    extent = f"in {failing:,} of" if failing < width else "in all"
    parts = [
        some(failed, f"fails {extent}", f"fail {extent}"),
        some(int(matrix.has["differs"].sum()), "gives different results", "give different results"),
        some(int(matrix.has["not_run"].sum()), "was not run everywhere", "were not run everywhere"),
        some(int(matrix.has["opaque"].sum()), "was compared only in part", "were compared only in part"),
    ]
    first, *rest = filter(None, parts)
    gap = "ran" if counts["not_run"] else "could be compared"
    lead = "Different" if failed or counts["differs"] else f"Different, as not all {gap}"
    return f"{lead}: {'; '.join([f'{first} {where}' if failed else f'{first}, among {where}', *rest])}."


def notes(matrix: BuildMatrix) -> Iterator[str]:
    latest = [each.latest for each in matrix.environments]
    standing = {build.run.path for each in matrix.environments for build in each.standing}
    if history := len({side.name for side in matrix.sides} - standing):
        yield (
            f"The latest run of each environment stands for it, with {count(history, 'earlier run')} as "
            "history only. To compare particular runs, name them."
        )
    if len(commits := {build.commit for build in latest} - {None}) > 1:
        yield f"The environments are at {len(commits)} different commits."
    newest = max(build.when for build in latest)
    if stale := sum((newest - build.when).days > 7 for build in latest):
        yield f"{count(stale, 'environment')} last ran more than a week before the newest."
    if (matrix.results.outcome != NOT_RUN).any() and not matrix.results.details["digest"].any():
        yield "No check returned a value, so its outcomes were compared and not what it computed."
    if matrix.results.any_vanished:
        yield "Checks, or seeds that failed, have gone since an earlier run. They count as not run."


def commit(name: str) -> str:
    return re.sub(r"^([0-9a-f]{10})[0-9a-f]{22,}", r"\1", name)


def point(found: dict[str, Any]) -> str:
    return found["date"][:10] + (f" (commit {commit(found['commit'])})" if found["commit"] else "")


def onset(found: dict[str, Any]) -> str:
    began, passed = found["began"], found["last_passed"]
    if passed is None:
        return f"Failing since {point(began)}, and no earlier run is known to have passed."
    text = f"Began to fail on {point(began)}; last passed on {point(passed)}."
    if found["changed"]:
        return f"{text} What changed then: {listed(found['changed'])}."
    if began["commit"] and began["commit"] == passed["commit"]:
        return f"{text} The commit is the same, so the check is flaky or the cause lies outside the code."
    return text


def values(words: list[str]) -> str:
    shown = [shortened(commit(word), _LONGEST_VALUE) for word in words[:3]]
    return " or ".join(shown) + (f" or {len(words) - 3:,} more" if words[3:] else "")


def blame(found: dict[str, Any], *, failing: bool) -> str:
    def those(number: int, kind: str) -> str:
        return f"the {kind} environment has" if number == 1 else f"the {number:,} {kind} environments have"

    suspects = those(len(found["suspects"]), "failing" if failing else "differing")
    others = those(len(found["others"]), "passing" if failing else "other")
    factors = found["factors"]
    if not factors:
        return "No recorded factor sets these environments apart: tag what else differs, or suspect chance."
    held, lacked = (
        listed((f"{each['name']}={values(each[side])}" for each in factors), most=4)
        for side in ("suspects", "others")
    )
    if found["how"] == "together":
        return f"No one factor explains it. {suspects.capitalize()} {held} together, as no other does."
    text = f"{suspects.capitalize()} {held}; {others} {lacked}."
    if found["how"] == "confounded":
        text += " These factors are confounded: the runs cannot tell which of them matters."
    return text


def spans(numbers: list[int]) -> str:
    """`1-3, 7`."""
    ranges: list[list[int]] = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ", ".join(str(start) if start == end else f"{start}-{end}" for start, end in ranges)
