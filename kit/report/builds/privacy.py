"""What a view of checks may show: redacted, no message, path or host."""

from __future__ import annotations

from functools import cached_property
from typing import cast

from kit.diff.builds.environments import HOST_TAGS, Build
from kit.diff.builds.matrix import BuildMatrix
from kit.diff.study import Study
from kit.report.privacy import Privacy


class BuildPrivacy(Privacy):
    def __init__(self, matrix: BuildMatrix, *, redact: bool) -> None:
        super().__init__(cast(Study, matrix), redact=redact)  # what is used here needs only its sides
        self._sides = {side.name: side for side in matrix.sides}

    def run(self, build: Build) -> str:
        return self.name(self._sides[build.run.path])

    def machine(self, build: Build) -> str | None:
        host = build.host
        return f"machine {self._hosts.index(host) + 1}" if self.redact and host else host

    def check(self, name: str, position: int) -> str:
        """Where a path hides part of a name, a number keeps it apart from others."""
        shown = self.text(name)
        return name if shown == name else f"check {position + 1}: {shown}"

    @cached_property
    def _hosts(self) -> list[str]:
        records = [side.record for side in self._sides.values() if side.record]
        found = (
            host
            for record in records
            for host in (*map(record.tags.get, HOST_TAGS), record.environment.get("host.name"))
        )
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def _private_words(self) -> list[str]:
        hosts = {host for joined in self._hosts for host in joined.split(", ")}
        bare = {host.partition(".")[0] for host in hosts if not host[:1].isdigit()}
        return sorted(filter(None, hosts | bare), key=len, reverse=True)
