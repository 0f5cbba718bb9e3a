"""What a view may show. Every path, host, label, id, threshold and prediction passes through here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from kit.diff.causes import Cause
from kit.diff.causes.factors import shown
from kit.diff.causes.groups import Separation
from kit.diff.records import NOT_SET, Fact
from kit.diff.side import Side
from kit.diff.study import Study
from kit.diff.trees.tree_diff import TreeDiff
from kit.errors import KitError
from kit.numeric import rounded_up
from kit.trees.forest import Forest

HIDDEN = "(redacted)"
_PRIVATE_FACTS = re.compile(
    r"host\.name$|.*\.(location|executable)$|(data|score|notebook|experiment|cluster)$"
)
# The engines' settings that name a file or a machine, even without a slash.
_PRIVATE_SETTINGS = re.compile(r"(.*[._])?(file|filename|path|dir|checkpoint|machines)$")
# A path may hold spaces, so nothing says where it ends.
_FROM_A_PATH_ON = re.compile(r"\S*[/\\].*", re.DOTALL)

Ratio = TypeVar("Ratio", float, float | None)


@contextmanager
def discreetly(redact: bool) -> Iterator[None]:
    """An error may quote any path, id or value, so a redacted one keeps none of its message."""
    try:
        yield
    except Exception as error:
        if not redact or isinstance(error, BrokenPipeError):
            raise
        raise KitError(
            "the message is withheld, as it may name a path or a value: run this without redact to see it"
        ) from None


class Privacy:
    def __init__(self, study: Study, *, redact: bool) -> None:
        self._study, self.redact = study, redact
        self._derived: dict[str, str] = {}

    def secret(self, value: Any) -> Any:
        """A threshold, a category name, an id or one row's prediction."""
        return HIDDEN if self.redact and value is not None else value

    def ratio(self, value: Ratio) -> Ratio:
        """A gap relative to a prediction, which beside the gap gives it away. Redacted, it has one digit."""
        return rounded_up(value, digits=1) if self.redact and value is not None else value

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
        return self._labels.setdefault(label, f"#{len(self._labels)}")

    def feature(self, name: str, forest: Forest | None) -> str:
        """A column that an engine derives by encoding a category is named after the category."""
        encoding = forest.spec.extras.get("encoding") if self.redact and forest else None
        if not encoding or name in (encoding["columns"] or ()):
            return name
        return self._derived.setdefault(name, f"derived column {len(self._derived)}")

    def column(self, name: str) -> str:
        """A prediction column, which is often named after a class."""
        if not self.redact or name == "predict":
            return name
        return f"p_{self.label(name[2:])}" if name.startswith("p_") else f"column {self.label(name)}"

    def values(self, fact: Fact) -> tuple[Any, ...]:
        if not self.redact:
            return fact.values
        holds_a_path = fact.name == "valid" and fact.section == "parameters"
        private = holds_a_path or _PRIVATE_FACTS.match(fact.name) or _PRIVATE_SETTINGS.match(fact.name)

        def is_hidden(value: Any) -> bool:
            return value not in (None, NOT_SET) and bool(private or self.text(str(value)) != str(value))

        return tuple(HIDDEN if is_hidden(value) else value for value in fact.values)

    def text(self, text: str, *, trees: TreeDiff | None = None) -> str:
        """Free text, which may quote a path, a host, a setting's value or a feature of these `trees`."""
        if not self.redact:
            return text
        words = {*self._private_words, *self._derived_names(trees)}
        for word in sorted((word for word in words if word in text), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", HIDDEN, text)
        return _FROM_A_PATH_ON.sub(HIDDEN, text)

    def cause(self, cause: Cause, trees: TreeDiff | None) -> Cause:
        evidence, fix = (self.text(text, trees=trees) for text in (cause.evidence, cause.fix))
        factors = tuple(self.text(name, trees=trees) for name in cause.factors)
        return replace(cause, evidence=evidence, fix=fix, factors=factors)

    def separation(self, separation: Separation) -> Separation:
        return replace(separation, traits=[self.text(traits) for traits in separation.traits])

    @cached_property
    def _hosts(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(_host, self._study.sides))))

    @cached_property
    def _private_words(self) -> list[str]:
        settings = (
            shown(value)
            for side in self._study.sides
            if side.record
            for name, value in (side.record.resolved or {}).items()
            if value and isinstance(value, str) and _PRIVATE_SETTINGS.match(name)
        )
        # A setting may name a host without its domain.
        bare = (host.partition(".")[0] for host in self._hosts if host[0].isalpha())
        return [*self._hosts, *bare, *settings]

    def _derived_names(self, trees: TreeDiff | None) -> Iterator[str]:
        for forest in (trees.a, trees.b) if trees else ():
            names = filter(None, (feature.name for feature in forest.spec.features))
            yield from (name for name in names if self.feature(name, forest) != name)

    @cached_property
    def _labels(self) -> dict[str, str]:
        trees = self._study.lead_pair.trees
        classes = (trees.a.spec.classes or trees.b.spec.classes or ()) if trees else ()
        return {label: f"#{index}" for index, label in enumerate(dict.fromkeys(classes))}


def _host(side: Side) -> str | None:
    return side.record.environment.get("host.name") if side.record else None
