"""The sentences that every view shares."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from kit.diff.causes import Cause
from kit.diff.pair import MovingSplit, Pair
from kit.diff.rows.row_diff import RowDiff
from kit.diff.side import Side
from kit.diff.study import Study
from kit.diff.trees.nodes import Kind
from kit.diff.trees.tree_diff import Difference, TreeDiff
from kit.report.privacy import HIDDEN, Privacy
from kit.text import count, listed
from kit.trees.forest import LEAF, Forest, Missing


def sentence(study: Study, privacy: Privacy) -> str:
    """The verdict, what it rests on, and the machines and devices that it covers."""
    if len(study.sides) == 2:
        return pair_sentence(study.lead_pair, privacy)
    things = count(len(study.sides), "run" if all(side.run for side in study.sides) else "input")
    sizes = listed((len(group) for group in study.groups), most=8)
    finding = f"{things} fall into {len(study.groups)} groups, of {sizes}"
    if len(study.groups) == 1:
        finding = f"all {things} agree" + (
            ", but not all their rows could be compared" if study.partial else ""
        )
    elif len(study.groups) == len(study.sides):
        finding = f"no two of the {things} are identical"
    return f"{study.verdict.capitalize()}: {finding}{_coverage(study.sides, privacy)}."


def pair_sentence(pair: Pair, privacy: Privacy) -> str:
    findings = []
    if pair.trees:
        unproven = pair.trees.equal and pair.trees.verdict != "identical"
        findings.append(
            _tree_finding(pair.trees) + (" only as far as the engine shows them" if unproven else "")
        )
    if pair.rows:
        findings.append(_row_finding(pair.rows))
    elif pair.partial:
        findings.append("the rows could not be compared")
    within = f", within the tolerance of {pair.tol:g}" if pair.verdict == "close" else ""
    coverage = _coverage([pair.a, pair.b], privacy)
    # Without the comma, the rows would read as one more thing that the models differ in.
    joint = ", and " if pair.trees and pair.trees.model else " and "
    return f"{pair.verdict.capitalize()}: {joint.join(findings)}{within}{coverage}."


def _tree_finding(trees: TreeDiff) -> str:
    if trees.equal:
        return (
            f"all {count(trees.compared, 'tree')} are equal"
            if trees.compared != 1
            else "the one tree is equal"
        )
    parts = []
    if trees.differing:
        parts.append(f"{trees.differing:,} of {count(trees.compared, 'tree')} {differ(trees.differing)}")
    if extra := trees.only_a or trees.only_b:
        parts.append(f"{'A' if trees.only_a else 'B'} has {count(extra, 'more tree')}")
    if trees.model:
        parts.append(f"the models differ in {listed(trees.model)}")
    return ", ".join(parts)


def _row_finding(rows: RowDiff) -> str:
    finding = f"{rows.differing:,} of {count(rows.compared, 'row')} {differ(rows.differing)}"
    if not rows.differing:
        finding = (
            f"all {count(rows.compared, 'row')} are equal" if rows.compared > 1 else "the one row is equal"
        )
    lined = rows.alignment
    extras = {"row": rows.only_a + rows.only_b, "column": len(lined.columns_only_a + lined.columns_only_b)}
    if one_sided := [count(number, noun) for noun, number in extras.items() if number]:
        finding += f", with {listed(one_sided)} on one side only"
    return finding


def differ(number: int) -> str:
    return "differs" if number == 1 else "differ"


def _coverage(sides: Sequence[Side], privacy: Privacy) -> str:
    devices: dict[str, dict[str, None]] = {}
    for side in sides:
        if side.record:
            device = side.record.training.device or "unknown device"
            gpu = side.record.environment.get("gpu.name") if device.startswith("cuda") else None
            on_host = devices.setdefault(privacy.host(side) or "an unknown machine", {})
            on_host[f"{device}, {gpu}" if gpu else device] = None
    places = [f"{host} ({' and '.join(used)})" for host, used in devices.items()]
    if places and not all(side.record for side in sides):
        places.append("an unknown machine")
    return f", on {listed(places, most=8)}" if places else ""


def number(value: float | None, *, digits: int = 3) -> str:
    if value is None:
        return "unknown"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 and digits <= 3 else f"{value:.{digits}g}"


def exact(value: float, forest: Forest) -> str:
    """The shortest text that tells a threshold or a leaf from its neighbours."""
    return str(np.dtype(forest.spec.arithmetic.stored).type(value)).removesuffix(".0")


def node_name(path: str) -> str:
    return f"node {path}" if path else "the root"


def place(difference: Difference, privacy: Privacy, *, outputs: int) -> str:
    label = f", class {privacy.label(difference.label)}" if outputs > 1 else ""
    where = f"tree {difference.tree} (round {difference.round}{label})"
    return (
        where if difference.kind in (Kind.ABSENT, Kind.WEIGHT) else f"{where}, {node_name(difference.path)}"
    )


def moving_split(split: MovingSplit | None) -> str:
    if split is None:
        return "No differing split moves any of these rows"
    where = f"tree {split.tree}, {node_name(split.path)}"
    return f"First split that moves rows: {where} ({count(split.moved, 'row')})"


def outside_trees(trees: TreeDiff | None) -> str:
    return (
        f"Outside the trees, they differ in {listed(trees.model, most=20)}." if trees and trees.model else ""
    )


def margin_bound(trees: TreeDiff | None) -> str:
    if trees is None or trees.equal or trees.bound is None:
        return ""
    return f"The splits are the same, so no input can move a margin by more than {number(trees.bound)}."


def metrics_part(pair: Pair) -> str:
    return (
        "Per-round metrics first part in round {} ({}).".format(*pair.metrics_part)
        if pair.metrics_part
        else ""
    )


def row_remarks(rows: RowDiff, privacy: Privacy) -> Iterator[str]:
    """What no gap can express: rows and columns on one side only, NaN and infinity."""
    lined = rows.alignment
    sides = ("A", rows.only_a, lined.columns_only_a), ("B", rows.only_b, lined.columns_only_b)
    for letter, extra, names in sides:
        if extra:
            yield f"Only in {letter}: {count(extra, 'row')}."
        if names:
            yield f"Only in {letter}: {count(len(names), 'column')}, {listed(map(privacy.column, names))}."
    if any(rows.nonfinite.values()):
        counts = "NaN: {nan_a:,} in A, {nan_b:,} in B. Infinite: {inf_a:,} in A, {inf_b:,} in B."
        yield counts.format(**rows.nonfinite)


def cause_title(cause: Cause) -> str:
    if cause.cause == "unknown":
        return "The cause is not known"
    return f"{cause.confidence.capitalize()} cause: {cause.cause}"


def why_untraced(pair: Pair) -> str:
    if pair.evidence.tables is None:
        scored = [side.record.data.get("score") for side in (pair.a, pair.b) if side.record]
        if not any(data and data.location for data in scored):
            return "a run keeps no rows, and these scored no file. Give the rows with --data"
        return "the scored data is gone or has changed. Give it with --data"
    return "reprokit cannot score these models itself"


def shared_levels(trees: TreeDiff, node_a: int, node_b: int, kind: Kind) -> set[str]:
    """The levels that both of two differing category sets hold."""
    if kind != Kind.CATEGORIES:
        return set()
    return set(trees.a.level_names(node_a)) & set(trees.b.level_names(node_b))


def node_text(
    forest: Forest, node: int, privacy: Privacy, *, most_levels: int = 8, last: Collection[str] = ()
) -> str:
    """A leaf's value, or the test that sends a row to the left. The levels in `last` are the first cut."""
    nodes = forest.nodes
    if node < 0:
        return "no such tree"
    if nodes.feature[node] == LEAF:
        # A leaf of a small model is a row's prediction.
        values = [exact(value, forest) for value in nodes.leaf[node]]
        return f"leaf {privacy.secret(listed(values, most=most_levels))}"
    name = privacy.feature(forest.spec.feature_name(nodes.feature[node]), forest)
    if nodes.categorical[node]:
        levels = sorted(forest.level_names(node), key=last.__contains__)
        shown = [*levels[:most_levels], f"+{len(levels) - most_levels:,} more"][
            : min(len(levels), most_levels + 1)
        ]
        inside = f"{count(len(levels), 'level')} {HIDDEN}" if privacy.redact else ", ".join(shown)
        return f"{name} {'not in' if nodes.unseen_left[node] else 'in'} {{{inside}}}"
    if math.isnan(nodes.threshold[node]):
        return f"{name} is present"
    sign = "<=" if forest.spec.arithmetic.ties_go_left else "<"
    return f"{name} {sign} {privacy.secret(exact(nodes.threshold[node], forest))}"


def missing_text(forest: Forest, node: int) -> str:
    what = {
        Missing.NAN: "missing goes",
        Missing.NAN_AND_ZERO: "missing and zero go",
        Missing.AS_ZERO: "missing, as 0, goes",
    }
    side = "left" if forest.nodes.missing_left[node] else "right"
    return f"{what[Missing(forest.nodes.missing_type[node])]} {side}"


def both_values(trees: TreeDiff, difference: Difference, privacy: Privacy) -> tuple[str, str]:
    """What each side has where they differ."""

    def text(forest: Forest, node: int) -> str:
        if difference.kind == Kind.ABSENT:
            return "has this tree" if node >= 0 else "ends before it"
        if difference.kind == Kind.WEIGHT:
            return f"weight {exact(forest.trees.weight[difference.tree], forest)}"
        shared = shared_levels(trees, difference.node_a, difference.node_b, difference.kind)
        described = node_text(forest, node, privacy, last=shared)
        return f"{described}; {missing_text(forest, node)}" if difference.kind == Kind.MISSING else described

    return text(trees.a, difference.node_a), text(trees.b, difference.node_b)
