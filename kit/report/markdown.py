"""A comparison as a short Markdown summary, for a pull request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from kit.diff.study import Study
from kit.report import wording
from kit.report.overview import Overview, groups, overview
from kit.report.privacy import Privacy
from kit.report.settings import settings
from kit.text import count, printable, shortened

_MOST_LISTED = 12
_LONGEST_NAME, _LONGEST_SENTENCE = 120, 600
# Hosts such as GitHub make links and mentions of these even when they are escaped, but not in code.
_LINKED = r"[^\s(]*(?:@|://|www\.|#\d|:\w+:)(?:\S*[^\s.,;:)])?"


def markdown(study: Study, privacy: Privacy) -> str:
    pair = study.lead_pair
    shown = overview(study, pair, privacy)
    verdict, _, finding = wording.sentence(study, privacy).partition(":")
    blocks = [f"**{verdict}:**{prose(finding)}"]
    if len(study.sides) > 2:
        blocks += _groups(study, privacy)
    if len(study.sides) == 2 or len(study.groups) > 1:
        blocks += _pair(shown)
        differing = [(each.name, each.a, each.b) for each in settings(pair, privacy, only_differing=True)]
        blocks.append(table(("Setting, data or environment", "A", "B"), differing, code))
    for title, texts in (("Not checked", shown.unchecked), ("Note", shown.notes)):
        blocks += [f"**{title}:** {prose(text)}" for text in texts[:_MOST_LISTED]]
        blocks.append(_more(texts))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _groups(study: Study, privacy: Privacy) -> Iterator[str]:
    rows = [
        (str(number), str(len(group.members)), group.traits, group.members[0])
        for number, group in enumerate(groups(study, privacy), 1)
    ]
    titles = "Group", "Members", "Factors", "First member"
    yield table(titles, rows, lambda text: text if text.isdecimal() else code(text))
    yield prose(study.separation.finding)


def _pair(shown: Overview) -> Iterator[str]:
    yield "\n".join(f"- {letter}: {code(name)}" for letter, name in zip("AB", shown.names, strict=True))
    if shown.impact:
        yield f"**Does it matter?** {prose(shown.impact)}"
    if shown.metrics:
        yield table(shown.metrics[0], shown.metrics[1:], prose)
    for cause in shown.causes:
        yield (
            f"**{wording.cause_title(cause)}.** {prose(cause.evidence)} "
            f"**Fix:** {prose(cause.fix, kept=rf'`[^`]+`|{_LINKED}')}"
        )
    for found in shown.divergences:
        yield (
            f"**{found.title}:** {prose(found.place)} ({found.kind})\n\n"
            f"- A: {code(found.a)}\n- B: {code(found.b)}"
        )


def table(titles: Sequence[str], rows: Sequence[Sequence[str]], style: Callable[[str], str]) -> str:
    def cell(text: str) -> str:
        return style(text).replace("|", "\\|")

    lines = [titles, ["---"] * len(titles), *([cell(text) for text in row] for row in rows[:_MOST_LISTED])]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"{body}\n\n{_more(rows)}".rstrip() if rows else ""


def _more(items: Sequence[object]) -> str:
    return f"And {count(len(items) - _MOST_LISTED, 'more line')}." if len(items) > _MOST_LISTED else ""


def _one_line(text: str, most: int) -> str:
    return shortened(printable(text).replace("\n", "\\n"), most)


def code(text: str) -> str:
    text = _one_line(text, _LONGEST_NAME)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def prose(text: str, *, kept: str = _LINKED) -> str:
    """What matches `kept` becomes code, and all else that Markdown would act on is escaped."""
    parts = re.split(f"({kept})", _one_line(text, _LONGEST_SENTENCE))
    parts[::2] = [re.sub(r"[\\`*_\[\]<>$~&]", r"\\\g<0>", part) for part in parts[::2]]
    parts[1::2] = [code(part.strip("`")) for part in parts[1::2]]
    return "".join(parts)
