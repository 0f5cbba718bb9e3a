"""The verdict, whether it matters, and the likely cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from kit.diff.pair import Pair
from kit.diff.study import Study
from kit.diff.verdict import Verdict
from kit.report import wording
from kit.report.explorer.markup import joined, letter, note, prose, table, tag
from kit.report.overview import Overview, overview
from kit.report.palette import VERDICT_COLOURS, VERDICT_SIGNS
from kit.report.privacy import Privacy
from kit.text import shortened


def of_study(study: Study, privacy: Privacy) -> Markup:
    return _banner(study.verdict, wording.sentence(study, privacy), tag("p", study.separation.finding))


def of_pair(study: Study, pair: Pair, privacy: Privacy) -> Markup:
    seen = overview(study, pair, privacy)
    names = (
        tag("p.name", letter(side), shortened(name, 120)) for side, name in zip("AB", seen.names, strict=True)
    )
    bodies = {
        "Does it matter?": list(_impact(seen)),
        "Why?": list(_causes(seen)),
        "Where do they part?": list(_divergences(seen)),
    }
    cards = (tag("div.card", tag("h4", title), *body) for title, body in bodies.items() if body)
    return joined(
        [
            _banner(seen.verdict, seen.sentence, *names),
            tag("div.cards", *cards),
            table(seen.metrics[0], seen.metrics[1:]) if seen.metrics else "",
            _unchecked(seen.unchecked),
            *map(note, seen.notes),
        ]
    )


def _banner(verdict: Verdict, sentence: str, *below: object) -> Markup:
    word, _, rest = sentence.partition(":")
    text = tag("div", tag("p.sentence", tag("b", word, ":"), rest), *below)
    return tag(
        "div.banner", tag("span.sign", VERDICT_SIGNS[verdict]), text, style=f"--c:{VERDICT_COLOURS[verdict]}"
    )


def _impact(seen: Overview) -> Iterator[Markup]:
    if seen.impact:
        first, stop, rest = seen.impact.partition(". ")
        yield from (tag("p.lead", first, stop), tag("p", rest))
        yield from (tag("p", tag("b", each.value), " ", each.meaning) for each in seen.figures)


def _causes(seen: Overview) -> Iterator[Markup]:
    for rank, cause in enumerate(seen.causes):
        title = wording.cause_title(cause)
        body = tag("p", prose(cause.evidence)), tag("p", tag("b", "Fix: "), prose(cause.fix))
        yield tag("details", tag("summary", title), *body) if rank else joined([tag("p.lead", title), *body])


def _divergences(seen: Overview) -> Iterator[Markup]:
    for rank, each in enumerate(seen.divergences):
        yield tag("p" if rank else "p.lead", f"{each.title}: {each.place}", tag("small", f" {each.kind}"))
        yield from (tag("p.code", letter("A"), each.a), tag("p.code", letter("B"), each.b))
    if seen.outside:
        yield tag("p", seen.outside)


def _unchecked(lines: Sequence[str]) -> Markup:
    return (
        tag("div.warning", tag("b", "Not checked"), *(tag("p", line) for line in lines))
        if lines
        else Markup()
    )
