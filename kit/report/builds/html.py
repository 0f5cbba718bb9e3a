"""A build matrix as a page, and as the fragments that a notebook shows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from markupsafe import Markup

from kit.diff.builds.blame import CODE_PATH
from kit.report.builds import details, wording
from kit.report.builds.view import MOST_SEEDS, View
from kit.report.html.page import MOST_BYTES
from kit.report.html.templates import templates

_MOST_DETAILED, _MOST_PASSING, _MOST_ROWS = 200, 50, 2000
_MOST_COLUMNS, _MOST_FACTORS = 400, 10
_CELLS = {name: Markup('<td class="{}">{}</td>').format(name, mark) for name, mark in wording.MARKS.items()}


class Fragments:
    def __init__(self, view: View) -> None:
        self.view = view
        self.lead = view.check(view.matrix.order[0]) if view.matrix.troubled else None
        self.width = min(len(view.columns), _MOST_COLUMNS)
        shared = {"view": view, "fragments": self, "wording": wording, "details": details}
        self.parts: Any = templates().get_template("builds_parts.html.j2").make_module(shared)

    def headers(self) -> list[tuple[str, bool, list[tuple[str, int]]]]:
        """Each factor's name, whether it is blamed, and its values with the columns that each spans."""
        environments = self.view.environments[: self.width]
        found = self.lead["separation"] if self.lead else None
        blamed = [each["name"] for each in found["factors"]] if found else []
        names = map(self.view.privacy.text, self.view.factors[:_MOST_FACTORS])
        rows = {name: [each["factors"][name] for each in environments] for name in names}
        if found and any(found["code_paths"]):
            rows[CODE_PATH] = found["code_paths"][: self.width]
        rows = dict(sorted(rows.items(), key=lambda row: row[0] not in blamed))
        if any(hosts := [each["host"] for each in environments]):
            rows["host"] = hosts
        return [
            (name, name in blamed, [(value or "?", len(list(run))) for value, run in groupby(values)])
            for name, values in rows.items()
        ]

    def cells(self, check: int) -> Markup:
        """Joined here, as a template's loop over a page's cells would take most of its time."""
        return Markup("".join(map(_CELLS.__getitem__, self.view.cells(check)[: self.width])))

    def grid(self, checks: Sequence[int]) -> Markup:
        return self.parts.grid([self.parts.row(check, linked=False) for check in checks])

    def detail(self, check: int, *, history: bool) -> Markup:
        timeline = self.view.timeline(check) if history else None
        return self.parts.detail(self.view.check(check), timeline, MOST_SEEDS)


def page(view: View) -> str:
    """Half of the room goes to the checks' details, and the rest to the matrix."""
    fragments, matrix = Fragments(view), view.matrix
    template = templates().get_template("builds.html.j2")
    context = {
        "view": view,
        "builds": fragments.parts,
        "sentence": view.sentence,
        "script": None,
        "timeline": view.timeline(matrix.order[0]) if fragments.lead and fragments.lead["failing"] else None,
    }
    room = MOST_BYTES - 10_000 - len(template.render(context, rows=[], sections=[]).encode())
    detailed = matrix.troubled[:_MOST_DETAILED]
    sections, used = _fitting(
        (fragments.parts.section(c, fragments.detail(c, history=False)) for c in detailed), room // 2
    )
    listed = matrix.order[: min(len(matrix.troubled) + _MOST_PASSING, _MOST_ROWS)]
    drawn = (fragments.parts.row(check, linked=at < len(sections)) for at, check in enumerate(listed))
    return template.render(context, rows=_fitting(drawn, room - used)[0], sections=sections)


def summary(view: View) -> str:
    fragments = Fragments(view)
    return fragments.parts.summary(fragments.grid(view.matrix.order[:10]))


def _fitting(pieces: Iterable[Markup], room: int) -> tuple[list[Markup], int]:
    kept, used = [], 0
    for piece in pieces:
        if used + (size := len(piece.encode())) > room:
            break
        kept.append(piece)
        used += size
    return kept, used
