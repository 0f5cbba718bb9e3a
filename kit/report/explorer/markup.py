"""HTML in which every plain string stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from kit.text import printable


def joined(parts: Iterable[object]) -> Markup:
    return Markup().join(part if isinstance(part, Markup) else printable(str(part)) for part in parts)


def tag(element: str, /, *content: object, **attributes: object) -> Markup:
    """`tag("p.note", text)` is a paragraph of the class `rk-note`."""
    name, *classes = element.split(".")
    attributes["class"] = " ".join(f"rk-{each}" for each in classes if each)
    written = Markup().join(
        Markup(' {}="{}"').format(key, printable(str(value))) for key, value in attributes.items() if value
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, joined(content))


def prose(text: str) -> Markup:
    """One of the kit's own sentences, with its `code` set as such."""
    parts = text.split("`")
    return joined(tag("span.code", part) if at % 2 else part for at, part in enumerate(parts))


def note(*content: object) -> Markup:
    return tag("p.note", *content)


def letter(side: str) -> Markup:
    return tag(f"b.side.{side.lower()}", side)


def swatch(colour: str, meaning: str) -> Markup:
    return tag("span.key", tag("i", style=f"background:{colour}"), meaning)


def table(titles: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    head = tag("tr", *(tag("th", title) for title in titles))
    return tag("table.table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))


def bar(share: float, colour: str) -> Markup:
    return tag("i.bar", style=f"width:{120 * share:.0f}px;background:{colour}")
