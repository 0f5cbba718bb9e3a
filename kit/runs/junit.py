"""JUnit XML, as pytest, CTest and their kin write it."""

from __future__ import annotations

import re
from collections import Counter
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
_NO_HOSTS = {"", "localhost", "tbd"}  # the last is Catch2's
_RAN = ("", "run", "pass", "passed", "success", "completed")
# In the words of CTest, pytest-timeout and pytest-xdist.
_HANG = re.compile(r"Timeout$|Failed: Timeout\b")
_CRASH = re.compile(
    r"(SEGFAULT|ILLEGAL|NUMERICAL|INTERRUPT|OTHER_FAULT|SIG[A-Z]+|Bus error|(Subprocess|Child) \w+)$"
    r"|.*worker '\w+' crashed"
)
_CODE_PATH = re.compile(r"^code_path[ \t]*[=:][ \t]*(\S.*?)\s*$", re.MULTILINE)


class _Unreadable(Exception):
    """Its message follows the name of the file."""


@dataclass(frozen=True)
class Report:
    results: list[CheckResult]
    host: str | None
    started: datetime | None


def read_junit(*files: locations.Location) -> Report:
    """The files of one build, as one."""
    results: list[CheckResult] = []
    suites: list[dict[str, str]] = []
    for file in files:
        try:
            root = _parse(file)
            if not (found := _results(root, ())):
                raise _Unreadable("holds zero tests, so there is nothing to record: see why none ran")
        except _Unreadable as error:
            raise KitError(f"{locations.without_credentials(file)} {error}") from None
        results += found
        suites += [element.attrib for element in root.iter() if element.tag in _SUITES]
    hosts = {suite.get("hostname", "").strip() for suite in suites} - _NO_HOSTS
    # GoogleTest dates a suite that did not run to 1970.
    times = [time for suite in suites if (time := read_date(suite.get("timestamp"))) and time.year > 1970]
    return Report(list(_told_apart(results)), ", ".join(sorted(hosts)) or None, min(times, default=None))


def _told_apart(results: list[CheckResult]) -> Iterator[CheckResult]:
    """Tests of one name are numbered, or a build that lacks one of them would look complete."""
    met: Counter[object] = Counter()
    for result in results:
        met[result[:2]] = number = met[result[:2]] + 1
        yield result if number == 1 else result._replace(check=f"{result.check} ({number})")


def _parse(location: locations.Location) -> Element:
    with locations.opened(location) as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise _Unreadable(f"is larger than {MOST_BYTES >> 20} MiB: keep the tests' output out of it")
    try:
        root = ElementTree.fromstring(content)
    except DefusedXmlException:
        raise _Unreadable("declares XML entities, which JUnit XML has no use for") from None
    except (ParseError, LookupError, ValueError) as error:
        raise _Unreadable(f"is not well-formed XML ({error}): was it written to its end?") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in _SUITES:
        raise _Unreadable(
            f"is not JUnit XML, as it starts with <{root.tag[:40]}>: "
            "write it with `pytest --junitxml FILE` or `ctest --output-junit FILE`"
        )
    return root


def _results(suite: Element, path: tuple[str, ...]) -> list[CheckResult]:
    """`path` leaves out the outermost name, which CTest takes from the build."""
    if len(path) > _DEEPEST:
        raise _Unreadable(f"has suites nested more than {_DEEPEST} deep")
    found = [_result(case, path) for case in suite.findall("testcase")]
    inner = [child for child in suite if child.tag in _SUITES]
    counted = 0 if _counts_assertions(suite) or (inner and not found) else _number(suite, "tests")
    if 0 < counted < len(found):
        found = _with_attempts_merged(found)
    for each in inner:
        found += _results(each, (*path, each.get("name", "")))
    # pytest counts each subtest without listing it.
    if counted > len(found) and suite.get("name") != "pytest":
        message = f"the suite counts {counted - len(found):,} more tests than it lists"
        found.append(CheckResult(_dotted(*path, "(unlisted)"), None, "not_run", message))
    claimed = _number(suite, "failures") + _number(suite, "errors")
    faults = [child for child in suite if child.tag in _FAULTS]
    if faults or (claimed and not any(result.outcome in FAILURES for result in found)):
        message = _message(faults, suite) or "the suite counts failures that it pins on no test"
        found.append(CheckResult(_dotted(*path) or "(suite)", None, "fail", message))
    return found


def _counts_assertions(suite: Element) -> bool:
    """As Catch2 and doctest do, in place of tests."""
    return suite.get("hostname") == "tbd" or "doctest_version" in suite.attrib


def _with_attempts_merged(results: list[CheckResult]) -> list[CheckResult]:
    """pytest-rerunfailures leaves each failed attempt as an empty test case that is not counted."""
    merged: dict[object, CheckResult] = {}
    for result in results:
        earlier = merged.setdefault(result[:2], result)
        if earlier is not result and earlier.outcome not in FAILURES:
            retried = result._replace(outcome="fail", message="failed, and was run again")
            merged[result[:2]] = result if result.outcome in FAILURES else retried
    return list(merged.values())


def _result(case: Element, path: tuple[str, ...]) -> CheckResult:
    outcome, message = _outcome(case)
    name, owner = case.get("name"), case.get("classname")
    if not name:  # pytest's test that was interrupted, or GoogleTest's failure outside any test
        name, owner = "(unnamed)", None
        if outcome == "pass":
            outcome, message = "not_run", "a test has no name, as when the run is interrupted"
    name, seed = _apart_from_seed(name, next(iter(_properties(case, "repro_seed")), None))
    owners = path if owner is None else (*path[1:], "" if owner == name else owner)
    paths = _properties(case, "code_path") or _CODE_PATH.findall(case.findtext("system-out", ""))
    code_path = ", ".join(sorted(set(paths))) or None
    return CheckResult(_dotted(*owners, name), seed, outcome, message or None, code_path=code_path)


def _properties(case: Element, name: str) -> list[str]:
    return [each.get("value", each.text or "") for each in case.iter("property") if each.get("name") == name]


def _dotted(*names: str) -> str:
    return ".".join(filter(None, names))


def _apart_from_seed(name: str, seed: str | None) -> tuple[str, int | None]:
    """`test[float32-7]` under seed 7 is the check `test[float32]`."""
    if seed is None:
        return name, None
    if not re.fullmatch(r"\s*\d{1,19}\s*", seed) or int(seed) >= 2**63:
        raise _Unreadable(f"gives {name} the repro_seed {seed[:40]!r}, not a whole number from 0 to 2**63-1")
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
