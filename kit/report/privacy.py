"""What a view may show. Every path, host, label, id, threshold and prediction passes through here."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from functools import cached_property
from typing import Any, TypeVar

from kit.diff.causes import Cause
from kit.diff.causes.factors import shown
from kit.diff.causes.groups import Separation
from kit.diff.records import NOT_SET, Fact
from kit.diff.side import Side
from kit.diff.study import Study
from kit.trees.forest import Forest

HIDDEN = "(redacted)"
_PRIVATE_FACTS = re.compile(r"host\.name|tags\.|.*\.(location|executable)$|(data|score|notebook|experiment)$")
# The engines' settings that name a file or a machine, even without a slash.
_PRIVATE_SETTINGS = re.compile(r"(.*[._])?(file|filename|path|dir|checkpoint|machines)$")
# A path may hold spaces, so nothing says where it ends.
_FROM_A_PATH_ON = re.compile(r"\S*[/\\].*", re.DOTALL)

Ratio = TypeVar("Ratio", float, float | None)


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
        private = _PRIVATE_FACTS.match(fact.name) or _PRIVATE_SETTINGS.match(fact.name)
        named = private or (fact.name == "valid" and fact.section == "parameters")
        return tuple(
            HIDDEN
            if value not in (None, NOT_SET) and (named or self.text(str(value)) != str(value))
            else value
            for value in fact.values
        )

    def text(self, text: str) -> str:
        """Free text, such as a note, which may quote a path, a host or a setting's value."""
        if not self.redact:
            return text
        for word in (word for word in self._private_words if word in text):
            text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", HIDDEN, text)
        return _FROM_A_PATH_ON.sub(HIDDEN, text)

    def cause(self, cause: Cause) -> Cause:
        return replace(cause, evidence=self.text(cause.evidence), fix=self.text(cause.fix))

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
        trees = self._study.lead_pair.trees
        derived = (
            feature.name
            for forest in ((trees.a, trees.b) if trees else ())
            for feature in forest.spec.features
            if feature.name and self.feature(feature.name, forest) != feature.name
        )
        return sorted({*self._hosts, *settings, *derived}, key=len, reverse=True)

    @cached_property
    def _labels(self) -> dict[str, str]:
        trees = self._study.lead_pair.trees
        classes = (trees.a.spec.classes or trees.b.spec.classes or ()) if trees else ()
        return {label: f"#{index}" for index, label in enumerate(dict.fromkeys(classes))}


def rounded_up(value: float, *, digits: int) -> float:
    """Upwards, so that a tolerance that passes still does."""
    return float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(value)))


def _host(side: Side) -> str | None:
    return side.record.environment.get("host.name") if side.record else None
