"""A comparison as text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

import numpy as np

from kit.diff.pair import Pair
from kit.diff.rows import RowDiff
from kit.diff.study import Study
from kit.diff.trees import TreeDiff
from kit.report import wording
from kit.report.document import shown_rows
from kit.report.privacy import Privacy
from kit.report.wording import number
from kit.text import columns, count, listed, printable, shortened

_WIDTH = 110
_WORST_ROWS = 5
_MOST_FACTS = 15
_MOST_LISTED = 12


def summary(study: Study, privacy: Privacy, *, trace: bool) -> str:
    pair = study.lead_pair
    sections: dict[str, Iterator[str]] = {}
    if len(study.sides) > 2:
        sections["Groups"] = _groups(study, privacy)
    if len(study.sides) == 2 or len(study.groups) > 1:
        sides = (
            f"{letter}  {privacy.name(side)}" for letter, side in zip("AB", (pair.a, pair.b), strict=True)
        )
        sections["Compared" if len(study.sides) == 2 else "One pair in detail"] = sides
        sections |= {
            "Cause": _causes(study, privacy),
            "Trees": _trees(pair, privacy, trace),
            "Rows": _rows(pair, privacy, trace),
            "Metrics": _metrics(study),
            "Settings, data and environment that differ": _facts(pair, privacy),
        }
    sections["Not checked"] = (line for text in study.unchecked for line in wrapped(text))
    sections["Notes"] = (line for text in pair.notes for line in wrapped(privacy.text(text)))
    blocks = [wording.sentence(study, privacy)]
    for title, lines in sections.items():
        if body := [f"  {line}".replace("\n", "\\n") for line in lines]:
            blocks.append("\n".join([title, *body]))
    return printable("\n\n".join(blocks))


def wrapped(text: str, *, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=indent, subsequent_indent=f"{indent}  ", break_on_hyphens=False,
        break_long_words=False,
    )  # fmt: skip


def _groups(study: Study, privacy: Privacy) -> Iterator[str]:
    for position, group in enumerate(study.groups[:_MOST_LISTED]):
        traits = privacy.text(study.separation.traits[position])
        yield f"{position + 1}. {count(len(group), 'member')}{': ' + traits if traits else ''}"
        yield from (f"     {privacy.name(study.sides[index])}" for index in group[:_MOST_LISTED])
        if len(group) > _MOST_LISTED:
            yield f"     and {len(group) - _MOST_LISTED} more (--json lists all)"
    if len(study.groups) > _MOST_LISTED:
        yield f"and {count(len(study.groups) - _MOST_LISTED, 'more group')} (--json lists all)"
    yield from wrapped(study.separation.finding)


def _causes(study: Study, privacy: Privacy) -> Iterator[str]:
    for cause in map(privacy.cause, study.causes[:3]):
        yield f"{cause.cause} ({cause.confidence})"
        yield from wrapped(cause.evidence, indent="  ")
        yield from wrapped(f"Fix: {cause.fix}", indent="  ")


def _trees(pair: Pair, privacy: Privacy, trace: bool) -> Iterator[str]:
    trees = pair.trees
    if trees is None or trees.equal:
        return
    if trees.model:
        yield f"Outside the trees: {listed(trees.model, most=20)}"
    yield from _first_differences(trees, privacy)
    if len(trees.kinds) > 1:
        later = trees.differing - 1
        behind = (
            f"{count(later, 'later tree')} {'differs' if later == 1 else 'differ'} too; " if later else ""
        )
        yield f"Cascade: {behind}{count(len(trees.kinds), 'node')} in all"
    if trees.bound is not None:
        yield f"The splits are the same, so no input can move a margin by more than {number(trees.bound)}"
    elif trace and pair.tracer and len(trees.split_trees):
        yield wording.moving_split(pair.first_that_matters)


def _first_differences(trees: TreeDiff, privacy: Privacy) -> Iterator[str]:
    firsts = {"First divergence": trees.first}
    if trees.first_split != trees.first:
        firsts["First differing split"] = trees.first_split
    for title, difference in firsts.items():
        if difference:
            place = wording.place(difference, privacy, outputs=trees.a.spec.outputs)
            yield f"{title}: {place}: {difference.kind}"
            for letter, text in zip("AB", wording.both_values(trees, difference, privacy), strict=True):
                yield f"  {letter}  {text}"


def _rows(pair: Pair, privacy: Privacy, trace: bool) -> Iterator[str]:
    rows = pair.rows
    if rows is None or rows.verdict == "identical":
        return
    lined = rows.alignment
    for letter, extra, names in (
        ("A", rows.only_a, lined.columns_only_a),
        ("B", rows.only_b, lined.columns_only_b),
    ):
        if extra:
            yield f"Only in {letter}: {count(extra, 'row')}"
        if names:
            yield f"Only in {letter}: {count(len(names), 'column')}, {listed(map(privacy.column, names))}"
    if not rows.differing:
        return
    flips = f"; {count(rows.label_flips, 'label')} flipped" if rows.labels else ""
    yield f"{rows.differing:,} differ; {rows.beyond_tolerance:,} beyond the tolerance of {rows.tol:g}{flips}"
    if rows.numbers:
        largest = map(number, (rows.max_abs, privacy.ratio(rows.max_rel), privacy.ratio(rows.max_ulp)))
        yield "Largest gap: {} absolute, {} relative, {} ULP".format(*largest)
    if any(rows.nonfinite.values()):
        yield "NaN: {nan_a:,} in A, {nan_b:,} in B. Infinite: {inf_a:,} in A, {inf_b:,} in B".format(
            **rows.nonfinite
        )
    if rows.passing_tolerance is not None:
        yield f"Smallest tolerance that these rows pass: {privacy.ratio(rows.passing_tolerance)!r}"
    yield from _worst_rows(rows, privacy, trace)
    if trace and pair.trees and pair.tracer is None:
        yield f"Not traced: {wording.why_untraced(pair)}."


def _worst_rows(rows: RowDiff, privacy: Privacy, trace: bool) -> list[str]:
    worst = shown_rows(rows, rows.worst(_WORST_ROWS), privacy, trace=trace)
    titles = {"row": "worst rows", "key": "key", "column": "column", "a": "A", "b": "B", "abs": "gap"}
    titles |= {"label_a": "label A", "label_b": "label B", "first_tree": "first tree"}
    names = [name for name in titles if any(row.get(name) is not None for row in worst)]
    single = all(values.dtype == np.float32 for pair in rows.numbers.values() for values in pair)

    def cell(name: str, value: object) -> str:
        if isinstance(value, float) and name != "key":
            return number(value) if name == "abs" else str(np.float32(value) if single else value)
        return "" if value is None else str(value)

    return columns(
        [[titles[name] for name in names], *([cell(name, row[name]) for name in names] for row in worst)]
    )


def _metrics(study: Study) -> Iterator[str]:
    pair = study.lead_pair
    spreads = study.seed_spread(pair) if pair.verdict != "identical" else {}
    yield from columns(
        [[metric.name, wording.metric_text(metric, spreads.get(metric.name))] for metric in pair.metrics]
    )
    if pair.metrics_part:
        yield "Per-round metrics first part in round {} ({})".format(*pair.metrics_part)


def _facts(pair: Pair, privacy: Privacy) -> Iterator[str]:
    differing = [fact for fact in pair.facts if fact.differs]
    table = [
        [
            fact.section,
            fact.name,
            *(shortened(wording.fact_text(value), 48) for value in privacy.values(fact)),
        ]
        for fact in differing[:_MOST_FACTS]
    ]
    yield from columns([["", "", "A", "B"], *table]) if table else ()
    if len(differing) > _MOST_FACTS:
        yield f"and {len(differing) - _MOST_FACTS} more (--json and --html list all)"
