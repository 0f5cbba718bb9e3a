"""Put the page together, within its size limit."""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from kit.diff.pair import Pair
from kit.diff.study import Study
from kit.diff.verdict import Verdict
from kit.errors import KitError
from kit.report import wording
from kit.report.html.diagrams import script_json
from kit.report.html.matrix import Sides, matrix_groups, matrix_pairs
from kit.report.html.pair_sections import FULL_DETAIL, PairSections, Scope
from kit.report.html.templates import ASSETS, templates
from kit.report.overview import groups, overview, share
from kit.report.privacy import Privacy

MOST_BYTES = 5_000_000
_BYTES_PER_DETAIL = 2000  # what a pair usually takes, for a first guess
_SLACK = 1000  # for what changes once the diagrams are drawn, and for the markup around a pair
_MOST_TRACED_ROWS = 5_000_000  # over all pairs but the lead


@dataclass(frozen=True)
class Rendered:
    html: Markup
    verdict: Verdict
    differing: str  # for its cell in the matrix


def page(study: Study, privacy: Privacy, *, show_features: bool) -> str:
    if show_features and privacy.redact:
        raise KitError("a redacted report cannot show feature values: choose one of the two")
    cells = matrix_pairs(study) if len(study.sides) > 2 else {}
    others = [sides for sides in cells.values() if sides != study.lead]
    pairs: dict[Sides, Rendered] = {}
    script = (ASSETS / "report.js").read_text("utf-8")
    context = _frame(study, privacy) | {
        "script": Markup(script),
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "cells": cells,
        "in_matrix": matrix_groups(study),
        "pairs": pairs,
    }
    template = templates().get_template("page.html.j2")
    room = MOST_BYTES - len(template.render(context).encode())
    rows = study.lead_pair.rows.compared if study.lead_pair.rows else 0
    scope = Scope(detail=FULL_DETAIL, trace=True, show_features=show_features)
    for position, sides in enumerate([study.lead, *others]):
        # The lead pair may take half, and each other an even share of what is left.
        allowance = room // (len(others) - position + 1 if position else 2 if others else 1)
        pair = _comparable(study, sides) if position else study.lead_pair
        if pair and (rendered := _fitted(study, pair, privacy, scope, allowance - _SLACK)):
            pairs[sides] = rendered
            room -= len(rendered.html.encode()) + _SLACK
        scope = replace(scope, detail=FULL_DETAIL // 4, trace=rows * len(others) <= _MOST_TRACED_ROWS)
    return template.render(context)


def summary(study: Study, privacy: Privacy) -> str:
    """A fragment with no script, whose styles reach nothing outside it. It loads no data."""
    return templates().get_template("summary.html.j2").render(_frame(study, privacy))


def _frame(study: Study, privacy: Privacy) -> dict[str, Any]:
    return {
        "study": study,
        "sentence": wording.sentence(study, privacy),
        "lead": overview(study, study.lead_pair, privacy),
        "groups": groups(study, privacy) if len(study.sides) > 2 else [],
        "redacted": privacy.redact,
    }


def _comparable(study: Study, sides: Sides) -> Pair | None:
    try:
        return study.pair(*sides)
    except KitError:  # such as a model against bare predictions, in a mixed set
        return None


def _fitted(study: Study, pair: Pair, privacy: Privacy, scope: Scope, allowance: int) -> Rendered | None:
    """The pair in as much detail as fits, with diagrams in the room that is left."""
    template = templates().get_template("pair.html.j2")
    detail = min(scope.detail, allowance // _BYTES_PER_DETAIL)
    while detail > 0:
        sections = PairSections(study, pair, privacy, replace(scope, detail=detail))
        body = template.render(pair=sections, leads=pair is study.lead_pair, many=len(study.sides) > 2)
        size = len((body + _ending(sections)).encode())
        if size <= (allowance * 3 // 4 if detail > 1 else allowance - _SLACK):
            sections.draw(allowance - size - _SLACK)
            return Rendered(Markup(body + _ending(sections)), pair.verdict, _differing(pair))
        detail //= 2
    return None


def _ending(sections: PairSections) -> str:
    """The part that changes once the diagrams are drawn."""
    data = Markup(script_json(sections.data()).decode())
    return templates().get_template("pair_ending.html.j2").render(pair=sections, data=data)


def _differing(pair: Pair) -> str:
    if pair.rows and pair.rows.label_flips:
        return f"{share(pair.rows.label_flips, pair.rows.compared)} of labels"
    if pair.rows and pair.rows.differing:
        return f"{share(pair.rows.differing, pair.rows.compared)} of rows"
    if pair.trees and pair.trees.differing:
        return f"{share(pair.trees.differing, pair.trees.compared)} of trees"
    return ""
