"""Draw the boxes of a tree's layout, and say where each can be clicked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

from markupsafe import Markup

from kit.diff.trees.nodes import Kind
from kit.report.explorer.controls import Spot
from kit.report.explorer.markup import letter, tag
from kit.report.explorer.view import WIDTH
from kit.report.palette import KIND_COLOURS, KIND_MEANINGS, SIDE_COLOURS
from kit.report.tree_layout import COLUMNS, Box
from kit.report.wording import number
from kit.text import count, printable, shortened

_PITCH = WIDTH // COLUMNS
_BOX = _PITCH - 7
_LINE, _PADDING, _GAP = 14, 10, 30  # pixels
_PER_LINE = 21  # characters of the style sheet's fixed-width font

Line = tuple[Markup, int]  # and how many lines it wraps to


def diagram(boxes: Sequence[Box], chosen: str, choose: Callable[[str], None]) -> tuple[Markup, list[Spot]]:
    lines = {box: list(_lines(box)) for box in boxes}
    heights = {box: _PADDING + _LINE * sum(wraps for _, wraps in lines[box]) for box in boxes}
    tallest = [0] * (boxes[-1].level + 1)
    for box in boxes:
        tallest[box.level] = max(tallest[box.level], heights[box])
    tops = list(accumulate((height + _GAP for height in tallest), initial=4))
    edges: list[Markup] = []
    drawn, spots = [], []
    for box in boxes:
        area = _centre(box) - _BOX / 2, tops[box.level], _BOX, heights[box]
        marks = {"differs": box.kind, "cascade": box.cascade, "chosen": box.path == chosen}
        element = ".".join(["div.node", *(name for name, marked in marks.items() if marked)])
        style = f"{_placed(area)};--c:{KIND_COLOURS[box.kind]}"
        drawn.append(tag(element, *(line for line, _ in lines[box]), style=style))
        spots.append(Spot(area, f"Node {box.path or 'root'}", partial(choose, box.path)))
        if box.parent is None:
            continue
        level = box.parent.level
        edges += _edge(box, _centre(box.parent), tops[level] + heights[box.parent], tops[box.level])
        step = box.path[: len(box.parent.path) + 1]
        answer = "yes" if step[-1] == "L" else "no"
        label = area[0], area[1] - _LINE - 2, _BOX, _LINE
        if box.skipped:
            answer += f", {count(box.skipped, 'equal split')}"
            spots.append(Spot(label, f"Node {step}", partial(choose, step)))
        drawn.append(tag("div.answer", tag("span", answer), style=_placed(label)))
    height = tops[-1] - _GAP + 6
    picture = tag("svg", *edges, width=WIDTH, height=height)
    return tag("div.diagram", picture, *drawn, style=f"width:{WIDTH}px;height:{height}px"), spots


def _centre(box: Box) -> float:
    return WIDTH / 2 + box.x * _PITCH


def _placed(area: tuple[float, float, float, float]) -> str:
    return "left:{:.1f}px;top:{}px;width:{}px;height:{}px".format(*area)


def _edge(box: Box, from_x: float, from_y: int, to_y: int) -> Iterator[Markup]:
    def curve(shift: int, style: str) -> Markup:
        start, end, bend = from_x + shift, _centre(box) + shift, to_y - _GAP + 8
        return tag(
            "path",
            d=f"M{start} {from_y}V{bend - 8}C{start} {bend + 6} {end} {bend - 6} {end} {to_y}",
            style=style,
        )

    if box.on_a:
        yield curve(-3, f"stroke:{SIDE_COLOURS['A']};stroke-width:4")
    if box.on_b:
        yield curve(3, f"stroke:{SIDE_COLOURS['B']};stroke-width:4;stroke-dasharray:7 3")
    if not (box.on_a or box.on_b):
        yield curve(0, "stroke-dasharray:2 3" if box.skipped else "")


def _lines(box: Box) -> Iterator[Line]:
    passing = [letter(side) for side, passes in zip("AB", (box.on_a, box.on_b), strict=True) if passes]
    title = KIND_MEANINGS[box.kind] if box.kind != Kind.SAME else shortened(box.path or "root", 12)
    yield tag("div.title", title, tag("span", *passing)), 1
    nodes = {side: node for side, node in zip("AB", (box.a, box.b), strict=True) if node}
    if box.kind == Kind.SAME:
        yield _test("", nodes["A"].text)
    else:
        yield from (_test(side, node.text) for side, node in nodes.items())
    for name in ("gain", "cover"):
        values = [number(value) for node in nodes.values() if (value := getattr(node, name)) is not None]
        if values:
            yield tag("div.statistic", f"{name} {' | '.join(dict.fromkeys(values))}"), 1
    if box.moved and box.moved.moved:
        yield tag("div.moved", f"{count(box.moved.moved, 'row')} moved"), 1
    if box.folded:
        yield tag("div.folded", f"⊕ {box.folded}"), 1


def _test(side: str, text: str) -> Line:
    text = shortened(printable(text), 4 * _PER_LINE - 2)
    mark = tag(f"b.{side.lower()}", f"{side} ") if side else ""
    # A number that wraps in the middle is hard to compare with the one below it.
    head, space, tail = text.rpartition(" ")
    taken = len(head) + 2 * bool(side)
    if 0 < len(tail) <= _PER_LINE < taken + len(space + tail) and taken % _PER_LINE + len(tail) >= _PER_LINE:
        return tag("div.test", mark, head, "\n", tail), -(-taken // _PER_LINE) + 1
    return tag("div.test", mark, text), -(-(taken + len(space + tail)) // _PER_LINE)
