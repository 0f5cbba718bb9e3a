"""JUnit XML, as pytest, CTest and their kin write it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from kit import locations
from kit.errors import KitError
from kit.runs.checks import CheckResult, read_date
from kit.runs.outcomes import FAILURES, Outcome

MOST_BYTES = 256 * 2**20
_DEEPEST = 100
_OUTPUT_LINES = 20
_SUITES = ("testsuites", "testsuite")
# A failure counts even where a rerun passed.
_FAULTS = ("failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError")
_RAN = ("", "run", "pass", "passed", "success", "completed")
# In the words of CTest, pytest-timeout and pytest-xdist.
_HANG = re.compile(r"Timeout$|Failed: Timeout\b")
_CRASH = re.compile(
    r"(SEGFAULT|ILLEGAL|NUMERICAL|INTERRUPT|OTHER_FAULT|SIG[A-Z]+|Bus error|(Subprocess|Child) \w+)$"
    r"|.*worker '\w+' crashed"
)
_CODE_PATH = re.compile(r"^code_path[ \t]*[=:][ \t]*(\S.*?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Report:
    results: list[CheckResult]
    hosts: set[str]
    times: list[datetime]


def read_junit(location: locations.Location) -> Report:
    shown = locations.without_credentials(location)
    root = _parse(location, shown)
    try:
        results = list(_results(root, ()))
    except KitError as error:
        raise KitError(f"{shown}: {error}") from None
    if not results:
        raise KitError(f"{shown} holds zero tests, so there is nothing to record: see why none ran")
    suites = [element for element in root.iter() if element.tag in _SUITES]
    hosts = {suite.get("hostname", "").strip() for suite in suites} - {"", "localhost"}
    times = [time for suite in suites if (time := read_date(suite.get("timestamp")))]
    return Report(results, hosts, times)


def _parse(location: locations.Location, shown: str) -> Element:
    with locations.reaching(location) as (files, path), files.open(path, "rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise KitError(f"{shown} is larger than {MOST_BYTES >> 20} MiB: keep the tests' output out of it")
    try:
        root = ElementTree.fromstring(content)
    except DefusedXmlException:
        raise KitError(f"{shown} declares XML entities, which JUnit XML has no use for") from None
    except (ParseError, LookupError, ValueError) as error:
        raise KitError(f"{shown} is not well-formed XML ({error}): was it written to its end?") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in _SUITES:
        raise KitError(
            f"{shown} is not JUnit XML, as it starts with <{root.tag[:40]}>: "
            "write it with `pytest --junitxml FILE` or `ctest --output-junit FILE`"
        )
    return root


def _results(suite: Element, path: tuple[str, ...]) -> Iterator[CheckResult]:
    """`path` leaves out the outermost name, which CTest takes from the build."""
    if len(path) > _DEEPEST:
        raise KitError(f"its suites are nested more than {_DEEPEST} deep")
    cases = suite.findall("testcase")
    found = [_result(case, path) for case in cases]
    if _number(suite, "tests") in range(1, len(cases)):
        found = _with_reruns_failed(found)
    for inner in (child for child in suite if child.tag in _SUITES):
        found += _results(inner, (*path, inner.get("name", "")))
    if (unlisted := _number(suite, "tests") - len(found)) > 0 and cases and not _counts_subtests(suite):
        message = f"the suite counts {unlisted:,} more tests than it lists"
        found.append(CheckResult(".".join(filter(None, (*path, "(unlisted)"))), None, "not_run", message))
    claimed = _number(suite, "failures") + _number(suite, "errors")
    faults = [child for child in suite if child.tag in _FAULTS]
    if faults or (claimed and not any(result.outcome in FAILURES for result in found)):
        message = _message(faults, suite) or "the suite counts failures that it pins on no test"
        found.append(CheckResult(".".join(filter(None, path)) or "(suite)", None, "fail", message))
    yield from found


def _counts_subtests(suite: Element) -> bool:
    """pytest counts each subtest, and each error in a teardown, without listing it."""
    return suite.get("name") == "pytest"


def _with_reruns_failed(results: list[CheckResult]) -> list[CheckResult]:
    """pytest-rerunfailures leaves each failed attempt as an empty test case that is not counted."""
    last = {result[:2]: position for position, result in enumerate(results)}
    return [
        result._replace(outcome="fail", message="failed, and was run again")
        if result.outcome == "pass" and position < last[result[:2]]
        else result
        for position, result in enumerate(results)
    ]


def _result(case: Element, path: tuple[str, ...]) -> CheckResult:
    name, owner = case.get("name"), case.get("classname")
    if not name:
        raise KitError("a test case has no name")
    properties = {each.get("name"): each.get("value", each.text) for each in case.iter("property")}
    name, seed = _apart_from_seed(name, properties.get("repro_seed"))
    owners = path if owner is None else (*path[1:], "" if owner == name else owner)
    printed = _CODE_PATH.findall(case.findtext("system-out", ""))
    paths = [each.get("value", "") for each in case.iter("property") if each.get("name") == "code_path"]
    outcome, message = _outcome(case)
    return CheckResult(
        ".".join(filter(None, (*owners, name))),
        seed,
        outcome,
        message or None,
        code_path=", ".join(sorted(set(paths or printed))) or None,
    )


def _apart_from_seed(name: str, seed: str | None) -> tuple[str, int | None]:
    """`test[float32-7]` under seed 7 is the check `test[float32]`."""
    if seed is None:
        return name, None
    if not re.fullmatch(r"\s*\d{1,19}\s*", seed) or int(seed) >= 2**63:
        raise KitError(f"{name} has the repro_seed {seed[:40]!r}, which is no whole number from 0 to 2**63-1")
    stem, bracket, rest = name.partition("[")
    parts = rest.removesuffix("]").split("-")
    own = [position for position, part in enumerate(parts) if part == str(int(seed))]
    if bracket and own:
        del parts[own[0]]
        name = f"{stem}[{'-'.join(parts)}]" if parts else stem
    return name, int(seed)


def _outcome(case: Element) -> tuple[Outcome, str]:
    states = [case.get(key, "").strip().lower() for key in ("status", "result")]
    faults = [child for child in case if child.tag in _FAULTS]
    if faults or any(state.startswith(("fail", "error")) for state in states):
        reason = faults[0].get("message", "") if faults else ""
        outcome: Outcome = "hang" if _HANG.match(reason) else "crash" if _CRASH.match(reason) else "fail"
        return outcome, _message(faults, case)
    if (skipped := case.find("skipped")) is not None:
        return "not_run", locations.without_credentials(skipped.get("message") or skipped.get("type", ""))
    return next((("not_run", state) for state in states if state not in _RAN), ("pass", ""))


def _message(faults: list[Element], owner: Element) -> str:
    """A traceback may show the values of variables, so only its last line is kept."""
    lines = []
    for fault in faults:
        reason, ending = fault.get("message", ""), (fault.text or "").strip().rpartition("\n")[2]
        lines += [reason, ending if reason in ("", "collection failure") else ""]
    if not any((fault.text or "").strip() for fault in faults):  # CTest's account is the test's own output
        lines += owner.findtext("system-out", "").strip().splitlines()[-_OUTPUT_LINES:]
    return locations.without_credentials("\n".join(filter(None, lines)))


def _number(suite: Element, name: str) -> int:
    text = suite.get(name, "").strip()
    return int(text) if text.isdecimal() else 0
