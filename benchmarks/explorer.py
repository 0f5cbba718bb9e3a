"""Each step in the explorer, through its widgets, on two diverged runs of 7,000 trees and 581,012 rows."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import kit
from benchmarks.harness import Result, timed
from benchmarks.inputs import scored_file, stored_run

LIMIT = 0.2
_REPEATS = 5


def measure() -> Iterator[Result]:
    """The slowest of five of each step, the first included. The browser's painting is not."""
    explorer = kit.compare(stored_run("a"), stored_run("b"), data=scored_file()).explore()
    overview, trees, rows = (explorer.tabs.panel(title) for title in ("Map", "Trees", "Rows"))
    table, turn = rows.table, itertools.count(1)

    def click(picture: Any, title: str, *, nth: int = 0) -> None:
        [button for button in picture.buttons if button.tooltip.startswith(title)][nth].click()

    def move_tolerance() -> None:
        rows.tolerance.index = (rows.tolerance.index + 1) % len(rows.tolerance.options)

    steps: dict[str, Callable[[], object]] = {
        "next difference": trees.next.click,
        "choose a tree": lambda: setattr(trees.tree, "value", next(turn) * 997 % 7000),
        "move the map's close-up": lambda: click(overview.overview, "Close-up", nth=next(turn)),
        "turn a page": table.next.click,
        "sort by a gap": lambda: click(table.table, f"Sort by {('ULP', 'Passes at')[next(turn) % 2]}"),
        "sort by first tree": lambda: click(table.table, "Sort by First tree"),
        "move the tolerance": move_tolerance,
        "choose a row": lambda: click(table.table, "Follow row", nth=next(turn) % 12),
    }
    rows.listing.value = "beyond the tolerance"  # so that the table follows the tolerance too
    for name, step in steps.items():
        slowest = max(timed(step, repeats=1) for _ in range(_REPEATS))
        if explorer.guard.message.value:
            raise RuntimeError(f"{name}: {explorer.guard.message.value}")
        yield Result(f"Explorer: {name}", slowest, "the limit", LIMIT, 1)
