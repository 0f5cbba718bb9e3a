"""Judging a command by its exit status and by the end of what it printed."""

from __future__ import annotations

import re
import signal

from kit.checks.seeds.trial import LONGEST_STACK, Trial, cleaned

SKIPPED = 77  # by the convention of Automake, Meson and many CTest suites
NOT_FOUND = (126, 127)  # from the shell
_MAY_HAVE_RUN_NOTHING = (0, 4, 5)  # pytest's for an absent file, and for no tests
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_PYTEST_SUMMARY = re.compile(
    r"(?m)^=* ?((?:no tests ran"
    r"|\d+ (?:x?passed|x?failed|skipped|deselected|warnings?|errors?|tests? collected))"
    r"(?:, \d+ [a-z ]+)*) in [\d.]+s\b"
)
_NOTHING_RAN = re.compile(
    r"(?m)^(?:No tests were found!!!|Ran 0 tests in .*|\[  PASSED  \] 0 tests\."
    r"|ERROR: (?:file or directory )?not found: .*"
    r"|Ran (\d+) tests? in .*\n\nOK \(skipped=\1\))$|\A[sx]+ +\[100%\]\s*\Z"
)
_SOME_FAILED = re.compile(
    r"(?m)^(?:FAILED \((?:failures|errors)=.*|\d+% tests passed, [1-9]\d* tests? failed .*"
    r"|\[  FAILED  \] \d+ tests?, listed below:)$"
)
_CTEST_PASS = re.compile(r"(?m) Passed +[\d.]+ sec$")
_TEST_RUNNER = re.compile(r"(?m)^(?:Ran \d+ tests? in |Total Test time|\[=+\] \d+ tests? from )")
# The line that best tells one failure from another, in order of preference.
_REASONS = [
    re.compile(r"(?m)^E {3,}(\S.*)"),
    re.compile(r"(?m)^((?:\w+\.)*\w*(?:Error|Exception)\b.*)"),
    re.compile(r"(?m)^((?:FAILED|ERROR) .*)"),
]
_FRAME = re.compile(r'(?m)^  File "(.*)", (line \d+,? in .*)')
_MACHINERY = re.compile(r"<frozen runpy>|.*/(?:kit/checks/seeds|kit/execute/sweep|_pytest|pluggy)/")


def judge_command(seed: int, status: int, out: str, err: str, digest: str | None) -> Trial:
    """`digest` is of all its standard output."""
    out, err = _COLOUR.sub("", out), _COLOUR.sub("", err)
    both = f"{out}\n{err}"
    if _PYTEST_SUMMARY.search(both) or _TEST_RUNNER.search(both):
        digest = None  # they print timings, and no result
    if 128 < status < 128 + signal.NSIG:  # how the shell tells of a signal
        status = 128 - status
    if status < 0:
        return Trial(seed, "crash", death(status, err), stack=dumped_stack(err))
    if status in (SKIPPED, *NOT_FOUND):
        return Trial(seed, "not_run", _reason(status, out, err))
    if status == 0 and (failed := _failed(both)):  # as `pytest | tee log` exits
        return Trial(seed, "fail", cleaned(f"exit status 0, but it printed: {failed}"))
    if status in _MAY_HAVE_RUN_NOTHING and (nothing := _nothing_ran(both)):
        return Trial(seed, "not_run", cleaned(f"the test runner reports: {nothing}"))
    if status == 0:
        return Trial(seed, "pass", digest=digest)
    return Trial(seed, "fail", _reason(status, out, err), digest)


def _failed(output: str) -> str | None:
    """A test runner's words for that. Of pytest's summaries the last counts, as tests may run pytest too."""
    summaries = _PYTEST_SUMMARY.findall(output)
    if summaries and re.search(r"\d (failed|error)", summaries[-1]):
        return summaries[-1]
    return next(iter(_SOME_FAILED.findall(output)), None)


def _nothing_ran(output: str) -> str | None:
    """A test runner's words for that."""
    summaries = _PYTEST_SUMMARY.findall(output)
    if summaries and not any(re.search(r"\d (x?passed|failed|error)", each) for each in summaries):
        return summaries[-1]
    if "The following tests did not run:" in output and not _CTEST_PASS.search(output):
        return "every test was skipped"
    found = _NOTHING_RAN.search(output)
    return " ".join(found[0].split()) if found else None


def death(status: int, output: str) -> str:
    """How a process ended. Native code often says why, just before Python dumps its stack."""
    if status >= 0:
        return f"the process exited with status {status} instead of returning"
    name = signal.strsignal(-status) or f"signal {-status}"
    if status == -signal.SIGKILL:
        return f"{name}, as when memory runs out"
    said = _last_line(output.partition("Fatal Python error")[0]) if status == -signal.SIGABRT else ""
    return cleaned(f"{name}: {said}") if said else name


def dumped_stack(output: str) -> str | None:
    """Each Python thread as a fatal signal found it, outermost frame first, and the main thread last."""
    threads = []
    for part in output.partition("Fatal Python error")[2].split("\n\n"):
        frames = [
            f'  File "{file}", {place}' for file, place in _FRAME.findall(part) if not _MACHINERY.match(file)
        ]
        threads += ["\n".join(frames[::-1])] if frames else []
    return cleaned("\n\n".join(threads), most=LONGEST_STACK) or None


def _reason(status: int, out: str, err: str) -> str:
    telling = (found[1] for pattern in _REASONS if (found := pattern.search(f"{out}\n{err}")))
    said = cleaned(next(telling, None) or _last_line(err) or _last_line(out))
    return f"exit status {status}: {said}".removesuffix(": ")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()
