"""The matplotlib figures. None goes through pyplot, so the user's own figures are left alone."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from kit.diff.trees.nodes import Kind
from kit.numeric import Array
from kit.report.by_round import Gap, History
from kit.report.explorer.markup import tag
from kit.report.explorer.view import WIDTH
from kit.report.histograms import Bin
from kit.report.palette import KIND_COLOURS, SIDE_COLOURS, VERDICT_COLOURS
from kit.report.tree_map import TreeMap
from kit.text import printable, shortened

# The map's place in its figure, in pixels, so that buttons can be laid over it.
MAP_LEFT, MAP_TOP, MAP_WIDTH = 110, 24, WIDTH - 120
_MOST_LANE_TITLES = 12
_INK = "#33383f"
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 11,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.titlesize": 12,
    "axes.titlelocation": "left",
    "axes.edgecolor": "#9aa1a9",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "legend.frameon": False,
}


def map_height(trees: TreeMap) -> int:
    return min(max(16 * len(trees.lanes), 36), 16 * _MOST_LANE_TITLES)


def overview(trees: TreeMap) -> Markup:
    """Every tree as a cell, with the first that differs marked."""
    grid, height = trees.grid(), map_height(trees)
    colours = to_rgba_array([*(KIND_COLOURS[kind] for kind in sorted(Kind)), "white"])
    kinds = np.where(grid < 0, -1, trees.kind[grid].astype(int))
    with _figure(MAP_TOP + height + 24) as figure:
        axes = _axes(figure, MAP_LEFT, MAP_TOP, MAP_WIDTH, height)
        axes.imshow(colours[kinds], aspect="auto", interpolation="none")
        titled = range(0, len(trees.lanes), -(-len(trees.lanes) // _MOST_LANE_TITLES))
        axes.set_yticks(titled, [printable(shortened(trees.lanes[lane], 16)) for lane in titled])
        if trees.first is not None:
            at = int(trees.round[trees.first])
            late = at > trees.rounds / 2
            above: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": _INK, "clip_on": False}
            axes.plot(at, 1 + 6 / height, "v", **above)
            text = f"first divergence: round {at:,}"
            beside = at + (-8 if late else 8) * trees.rounds / MAP_WIDTH
            axes.text(beside, 1 + 4 / height, text, ha="right" if late else "left", **above)
        return _image(figure, "All trees by round and class")


def by_round(gap: Gap | None, histories: Mapping[str, tuple[History, History]]) -> Markup:
    """How the gap grows, beside each training metric of both sides."""
    places = [(60 + 306 * (n % 3), 24 + 170 * (n // 3), 240, 112) for n in range(len(histories) + bool(gap))]
    with _figure(places[-1][1] + 150) as figure:
        panels = [_axes(figure, *place) for place in places]
        if gap:
            panels[0].set_title("Margin gap")
            marker = _marker(gap.mean)
            panels[0].plot(gap.largest, color=VERDICT_COLOURS["different"], label="largest", marker=marker)
            panels[0].plot(gap.mean, color=_INK, linestyle=":", label="mean", marker=marker)
            panels[0].set_ylim(bottom=0)
        for axes, (name, sides) in zip(panels[bool(gap) :], histories.items(), strict=True):
            axes.set_title(printable(shortened(name, 36)))
            for (side, colour), values, line in zip(SIDE_COLOURS.items(), sides, ("-", "--"), strict=True):
                rounds = [index for index, value in enumerate(values) if value is not None]
                scored = [value for value in values if value is not None]
                axes.plot(rounds, scored, color=colour, linestyle=line, label=side, marker=_marker(rounds))
        for axes in panels:
            axes.legend()
            axes.set_xlabel("round", labelpad=1)
            axes.yaxis.set_major_locator(MaxNLocator(4))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}"))
        return _image(figure, "The gap and the training metrics, round by round")


def histograms(binned: Mapping[str, Sequence[Bin]]) -> Markup:
    with _figure(160) as figure:
        for position, (title, bins) in enumerate(binned.items()):
            axes = _axes(figure, 20 + position * WIDTH // 2, 24, WIDTH // 2 - 40, 92)
            bars = axes.bar(range(len(bins)), [each.rows for each in bins], color=SIDE_COLOURS["A"])
            axes.bar_label(bars, [f"{each.rows:,}" if each.rows else "" for each in bins], fontsize=9)
            slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(bins) > 9 else {}
            axes.set_xticks(range(len(bins)), [each.label for each in bins], fontsize=10, **slant)
            axes.set(title=title, yticks=[], xlim=(-0.6, max(len(bins), 6) - 0.4))
            axes.margins(y=0.18)
            axes.spines.left.set_visible(False)
        return _image(figure, "Histograms of the rows' differences")


def _marker(points: Sequence[object] | Array) -> str:
    return "o" if len(points) == 1 else ""


@contextmanager
def _figure(height: int) -> Iterator[Figure]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in its own fonts
        yield Figure((WIDTH / 72, height / 72), dpi=72)


def _axes(figure: Figure, left: int, top: int, width: int, height: int) -> Axes:
    whole = figure.bbox.height
    axes = figure.add_axes((left / WIDTH, 1 - (top + height) / whole, width / WIDTH, height / whole))
    axes.xaxis.set_major_locator(MaxNLocator(width // 60, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    return axes


def _image(figure: Figure, description: str) -> Markup:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"
    return tag("img", src=source, alt=description, width=WIDTH)
