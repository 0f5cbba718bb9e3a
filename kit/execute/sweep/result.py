"""What a sweep found, as plain data, and in words."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from kit.runs.outcomes import Outcome
from kit.text import count, listed, printable

if TYPE_CHECKING:
    from kit.checks.tolerance import ErrorSpread

SHOWN_GROUPS = 10
SHOWN_LINES = 12


class Replayed(Struct):
    """One seed again, each time in a fresh process."""

    verdict: Literal["always", "random"]
    outcomes: list[str]

    @classmethod
    def of(cls, outcomes: list[str]) -> Replayed:
        return cls("random" if {"pass", "not_run"} & set(outcomes) else "always", outcomes)

    def __str__(self) -> str:
        if self.verdict == "always":
            return f"always fails ({len(self.outcomes)} of {count(len(self.outcomes), 'replay')})"
        return (
            f"fails at random with a fixed seed (replays: {', '.join(self.outcomes)}): "
            "look for a race, an unseeded generator, or state left by earlier seeds"
        )


class Failure(Struct):
    seed: int
    outcome: Outcome
    message: str
    replay: str
    stack: str | None
    code_path: str | None
    replayed: Replayed | None = None  # None for a seed that was not replayed


class Group(Struct):
    """Failures whose messages differ only in their numbers."""

    outcome: Outcome
    pattern: str
    seeds: list[int]


class Rate(Struct):
    """Among the seeds that ran. `low` and `high` are the exact 95% interval."""

    value: float
    low: float
    high: float
    bound: float  # the rate is below this, with 95% confidence

    @classmethod
    def of(cls, failed: int, ran: int) -> Rate:
        """By Clopper and Pearson's method."""
        if not failed:
            return cls(0.0, 0.0, 1 - 0.025 ** (1 / ran), 1 - 0.05 ** (1 / ran))
        from scipy.special import betaincinv

        high, bound = betaincinv(failed + 1, ran - failed, [0.975, 0.95]) if failed < ran else (1, 1)
        return cls(
            failed / ran, float(betaincinv(failed, ran - failed + 1, 0.025)), float(high), float(bound)
        )

    def __str__(self) -> str:
        if not self.value:
            return f"None that ran failed: the failure rate is below {_percent(self.bound)} (95% confidence)"
        interval = f"{_percent(self.low)} to {_percent(self.high)}"
        return f"Failure rate: {_percent(self.value)} (95% interval: {interval})"


class SweepResult(Struct, kw_only=True):
    """True only if every seed passed."""

    schema: int = 1
    check: str
    total: int
    passed: int
    not_run: int
    failures: list[Failure]  # by seed
    groups: list[Group]  # the largest first
    failure_rate: Rate | None  # None where no seed ran
    not_run_reasons: dict[str, int]
    varies: bool | None  # whether results differ between seeds; None where there were none to compare
    errors: ErrorSpread | None
    code_paths: dict[str, int]
    resumed: int
    notes: list[str]
    seconds: float = 0.0
    path: str | None = None  # of the stored run

    def __bool__(self) -> bool:
        return self.passed == self.total

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def __repr__(self) -> str:
        return printable("\n".join(self._lines()))

    def _lines(self) -> list[str]:
        counts = {"passed": self.passed, "failed": len(self.failures), "not run": self.not_run}
        shown = ", ".join(
            f"{number:,} {what}" for what, number in counts.items() if number or what == "passed"
        )
        lines = [f"{self.check}: {count(self.total, 'seed')}, {shown}"]
        lines += [str(self.failure_rate)] if self.failure_rate and self.total > 1 else []
        lines += [f"Not run, {count(n, 'seed')}: {reason}" for reason, n in self.not_run_reasons.items()]
        by_seed = {failure.seed: failure for failure in self.failures}
        for group in self.groups[:SHOWN_GROUPS]:
            lines += ["", *_group_lines([by_seed[seed] for seed in group.seeds])]
        if len(self.groups) > SHOWN_GROUPS:
            lines += ["", f"{count(len(self.groups) - SHOWN_GROUPS, 'more group')}: --json lists all"]
        lines += [""] if self.groups else []
        lines += [str(self.errors)] if self.errors else []
        if self.code_paths:
            seen = (f"{path} ({count(n, 'seed')})" for path, n in self.code_paths.items())
            lines.append(f"Code paths: {listed(seen, most=SHOWN_GROUPS)}")
        return lines + self.notes + ([f"Stored as {self.path}"] if self.path else [])


def _group_lines(failures: list[Failure]) -> list[str]:
    first = failures[0]
    message = first.message.splitlines()
    details = [*message[:SHOWN_LINES], *(["…"] if message[SHOWN_LINES:] else [])]
    details += (first.stack or "").splitlines()[-SHOWN_LINES:]
    details += [f"Seed {each.seed} {each.replayed}" for each in failures if each.replayed]
    if unreplayed := sum(each.replayed is None for each in failures):
        details.append(f"Not replayed: {count(unreplayed, 'seed')}")
    heading = (
        f"{first.outcome}, {count(len(failures), 'seed')}: {listed((each.seed for each in failures), most=8)}"
    )
    return [heading, textwrap.indent("\n".join(details), "  "), f"  Replay: {first.replay}"]


def _percent(share: float) -> str:
    return f"{share * 100:.3g}%"
