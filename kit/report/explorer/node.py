"""One node of both trees, in full."""

from __future__ import annotations

from markupsafe import Markup

from kit.diff.trees.tree_diff import TreeDiff
from kit.report import wording
from kit.report.explorer.markup import joined, letter, note, swatch, table, tag
from kit.report.palette import KIND_COLOURS, KIND_MEANINGS
from kit.report.privacy import Privacy
from kit.report.tree_layout import Box
from kit.text import count
from kit.trees.forest import LEAF

_MOST_LEVELS = 40


def node_details(trees: TreeDiff, tree: int, box: Box, privacy: Privacy) -> Markup:
    sides = [(forest, forest.find(tree, box.path)) for forest in (trees.a, trees.b)]
    weighted = tree < trees.compared and trees.reweighted[tree]
    shared = wording.shared_levels(trees, sides[0][1], sides[1][1], box.kind)
    lines = []
    for side, (forest, node), drawn in zip("AB", sides, (box.a, box.b), strict=True):
        if drawn is None:
            lines.append([letter(side), "no such node"])
            continue
        text = tag(
            "span.code", wording.node_text(forest, node, privacy, most_levels=_MOST_LEVELS, last=shared)
        )
        missing = "" if forest.nodes.feature[node] == LEAF else wording.missing_text(forest, node)
        statistics = (
            "" if value is None else wording.number(value, digits=9) for value in (drawn.gain, drawn.cover)
        )
        weight = [wording.exact(forest.trees.weight[tree], forest)] if weighted else []
        lines.append([letter(side), text, missing, *statistics, *weight])
    kind = swatch(KIND_COLOURS[box.kind], KIND_MEANINGS[box.kind])
    title = joined([f"At {wording.node_name(box.path)} ", kind])
    remarks = ["It lies below a differing split."] if box.cascade else []
    if box.moved:
        remarks.append(
            f"Rows that get here in both trees: {box.moved.reached:,}. Of those, {box.moved.moved:,} "
            f"go different ways here, which changes the value of {count(box.moved.changed, 'row')}."
        )
    titles = ["", title, "", "gain", "cover", *(["tree weight"] if weighted else [])]
    return tag("div.details", table(titles, lines), note(" ".join(remarks)))
