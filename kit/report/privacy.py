"""What a view may show. Every path, host, label, id, threshold and prediction passes through here."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from kit.diff.facts import NOT_SET, Fact
from kit.diff.side import Side
from kit.diff.study import Study

HIDDEN = "(redacted)"
_PRIVATE_FACTS = re.compile(r"host\.name|tags\.|.*\.(location|executable)$|(data|score|notebook|experiment)$")


class Privacy:
    def __init__(self, study: Study, *, redact: bool) -> None:
        self._study, self.redact = study, redact
        self._labels: dict[str, str] = {}

    def secret(self, value: Any) -> Any:
        """A threshold, a category name, an id or one row's prediction."""
        return HIDDEN if self.redact and value is not None else value

    def name(self, side: Side) -> str:
        if not self.redact:
            return side.name
        return f"{'run' if side.run else 'input'} {self._study.sides.index(side) + 1}"

    def host(self, side: Side) -> str | None:
        host = _host(side)
        return f"machine {self._hosts.index(host) + 1}" if self.redact and host else host

    def label(self, label: str | None) -> str | None:
        """A class's label, which is a category name too. Redacted, it is numbered in order of appearance."""
        if not self.redact or label is None:
            return label
        for known in (*self._classes, label):
            self._labels.setdefault(known, f"#{len(self._labels)}")
        return self._labels[label]

    def column(self, name: str) -> str:
        """A prediction column, which is often named after a class."""
        if not self.redact or name == "predict":
            return name
        return f"p_{self.label(name[2:])}" if name.startswith("p_") else f"column {self.label(name)}"

    def values(self, fact: Fact) -> tuple[Any, ...]:
        if not self.redact:
            return fact.values
        private = _PRIVATE_FACTS.match(fact.name) or (fact.name == "valid" and fact.section == "parameters")
        return tuple(
            HIDDEN if value not in (None, NOT_SET) and (private or re.search(r"[/\\]", str(value))) else value
            for value in fact.values
        )

    @cached_property
    def _hosts(self) -> list[str | None]:
        return list(dict.fromkeys(filter(None, map(_host, self._study.sides))))

    @cached_property
    def _classes(self) -> tuple[str, ...]:
        trees = self._study.lead_pair.trees
        return (trees.a.spec.classes or trees.b.spec.classes or ()) if trees else ()


def _host(side: Side) -> str | None:
    return side.record.environment.get("host.name") if side.record else None
