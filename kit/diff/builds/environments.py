"""Which runs are of one environment, and which of them stand for it now."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile

from kit.diff.builds.reading import SEED_BITS, Reader, among, merged
from kit.diff.records import NOT_SET
from kit.errors import KitError
from kit.runs.checks import read_date
from kit.runs.run import Run

NAME_TAG = "environment"
HOST_TAGS = ("host", "hostname", "machine", "node")
_TIME_TAGS = ("commit", "date", "time", "timestamp", "candidate")  # the last is bisect's
_ONE_NIGHT = timedelta(hours=12)
_NO_FACTS = ("host.name", "python.executable", "packages.reprokit", "git.", "tests.")


@dataclass(frozen=True, eq=False)
class Build:
    """A run of checks, placed in time and on a machine."""

    run: Run

    @cached_property
    def when(self) -> datetime:
        record = self.run.record
        for text in (record.tags.get("date"), record.environment.get("tests.started"), record.created):
            if date := read_date(text):
                return date
        raise KitError(f"{self.run.path} is damaged: it has no date")

    @property
    def commit(self) -> str | None:
        facts = self.run.record.environment
        own = facts.get("git.commit") and facts["git.commit"] + ("-dirty" if facts.get("git.dirty") else "")
        return self.run.record.tags.get("commit") or own

    @property
    def revision(self) -> tuple[str | None, str | None]:
        return self.commit, self.run.record.tags.get("date")

    @property
    def host(self) -> str | None:
        record = self.run.record
        return next(filter(None, map(record.tags.get, HOST_TAGS)), record.environment.get("host.name"))

    @cached_property
    def setup(self) -> dict[str, str | None]:
        """All that may be blamed, the commit and the source aside: tags first."""
        record = self.run.record
        tags = {
            key: text for key, text in record.tags.items() if key not in (*HOST_TAGS, *_TIME_TAGS, NAME_TAG)
        }
        facts = {key: value for key, value in record.environment.items() if not key.startswith(_NO_FACTS)}
        facts |= {key: record.parameters[key] for key in ("packages",) if record.parameters.get(key)}
        return tags | {
            key: None if value is None else str(value) for key, value in facts.items() if key not in tags
        }


@dataclass(frozen=True)
class Environment:
    standing: list[Build]  # the latest, then those of its revision that hold other checks or seeds
    earlier: list[Build]  # newest first
    previous: Sequence[Build] = ()  # of those, the ones whose checks should still be there

    @property
    def latest(self) -> Build:
        return self.standing[0]


def environments_of(runs: Sequence[Run], reader: Reader, *, each_run: bool) -> list[Environment]:
    """With `each_run`, no run gives way to a later one. A lone environment meets its own previous run."""
    builds = [Build(run) for run in runs]
    lines = _lines(builds)
    if each_run:
        past = {build: line[position + 1 :] for line in lines for position, build in enumerate(line)}
        return [Environment([build], past[build]) for build in builds]
    found = []
    for line in lines:
        standing, earlier = _part(line, reader)
        stood = _part(earlier, reader)[0] if earlier else []
        previous = [
            b for b in earlier if b in stood or (_of_one_round(line[0], b) and _same_code(standing, b))
        ]
        found.append(Environment(standing, earlier, previous))
    if len(found) == 1:
        if not found[0].earlier:
            raise KitError(
                "these runs are of one environment and share no check and seed: nothing to compare"
            )
        found.insert(0, Environment(*_part(found[0].earlier, reader)))
    return found


def factor_table(environments: Sequence[Environment]) -> dict[str, list[str | None]]:
    """What varies among them. A tag that one lacks is not set there, and a fact is unknown."""
    builds = [each.latest for each in environments]
    tags = dict.fromkeys(key for build in builds for key in build.run.record.tags if key in build.setup)
    table = {}
    for key in tags | dict.fromkeys(key for build in builds for key in build.setup):
        unset = key in tags or key == "packages" or key.startswith("variables.")
        table[key] = [build.setup.get(key, NOT_SET if unset else None) for build in builds]
    table["commit"] = [build.commit for build in builds]
    table["source"] = [
        " ".join(sorted(filter(None, {build.run.record.code for build in each.standing}))) or None
        for each in environments
    ]
    return {key: values for key, values in table.items() if len(set(values) - {None}) > 1}


def _lines(builds: Sequence[Build]) -> list[list[Build]]:
    """Each environment's runs, newest first.

    Two machines are two environments. But a host that is seen once, and is followed by another with a new
    commit or date, is a CI runner that was thrown away.
    """
    alike: dict[object, list[Build]] = {}
    for build in sorted(builds, key=lambda build: (build.when, build.run.record.created)):
        record = build.run.record
        kind = record.tags.get(NAME_TAG) or frozenset(build.setup.items())
        alike.setdefault((record.experiment, kind), []).append(build)
    found = []
    for members in alike.values():
        seen = Counter(host for host, _ in {(build.host, build.revision) for build in members})
        lines: list[list[Build]] = []
        for build in members:
            own = (line for line in lines if line[0].host == build.host)
            left = (line for line in lines if seen[line[0].host] == 1 and _follows(build, line[0]))
            if line := next(own, None) or (seen[build.host] == 1 and next(left, None)):
                line.insert(0, build)
            else:
                lines.append([build])
        found += lines
    return found


def _follows(later: Build, earlier: Build) -> bool:
    return any(a and b and a != b for a, b in zip(later.revision, earlier.revision, strict=True))


def _part(line: list[Build], reader: Reader) -> tuple[list[Build], list[Build]]:
    """The runs that stand, and the rest. Shards of a suite or of a sweep's seeds stand side by side."""
    latest, *others = line
    shards = list(takewhile(lambda build: _of_one_round(latest, build), others))
    if not shards:
        return [latest], others
    standing, covered = [latest], reader.outcomes(latest.run).keys
    for build in shards:
        rows = reader.outcomes(build.run)
        if _same_code(standing, build):
            repeats = among(rows.keys, covered)
        else:
            repeats = among(rows.checks, covered >> SEED_BITS)
        if not repeats.any():
            standing.append(build)
            covered = merged(covered, rows.keys)
    return standing, [build for build in others if build not in standing]


def _of_one_round(latest: Build, earlier: Build) -> bool:
    """Where tests are recorded with no commit, only the clock tells this build's shards from the last's."""
    by_clock = latest.commit is None and "tests.started" in latest.run.record.environment
    return earlier.revision == latest.revision and not (by_clock and latest.when - earlier.when > _ONE_NIGHT)


def _same_code(standing: list[Build], build: Build) -> bool:
    return any(each.run.record.code == build.run.record.code for each in standing)
