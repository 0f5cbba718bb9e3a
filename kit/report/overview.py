"""What every report opens with: how large the difference is, whether it matters, where it starts and why."""

from __future__ import annotations

from dataclasses import dataclass

from kit.diff.causes import Cause
from kit.diff.metrics import Metric, Spread
from kit.diff.pair import Pair
from kit.diff.study import Study
from kit.diff.trees.tree_diff import Difference, TreeDiff
from kit.diff.verdict import Verdict
from kit.report import wording
from kit.report.palette import KIND_MEANINGS
from kit.report.privacy import Privacy
from kit.report.wording import number
from kit.text import count, listed

_MOST_CAUSES = 3
_MOST_METRICS = 12


@dataclass(frozen=True)
class Figure:
    value: str
    meaning: str


@dataclass(frozen=True)
class Divergence:
    title: str
    tree: int
    place: str
    kind: str
    a: str
    b: str


@dataclass(frozen=True)
class Overview:
    """Of one pair, and as far as it may be shown."""

    verdict: Verdict
    sentence: str
    names: tuple[str, str]
    figures: list[Figure]
    impact: str
    metrics: list[list[str]]  # a table whose first line holds the titles, or nothing
    causes: list[Cause]
    divergences: list[Divergence]
    outside: str  # what differs outside the trees
    unchecked: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Group:
    traits: str
    members: list[str]


def overview(study: Study, pair: Pair, privacy: Privacy) -> Overview:
    leads = (pair.a, pair.b) == (study.lead_pair.a, study.lead_pair.b)
    spreads = study.seed_spread(pair) if pair.verdict != "identical" else {}
    return Overview(
        pair.verdict,
        wording.pair_sentence(pair, privacy),
        (privacy.name(pair.a), privacy.name(pair.b)),
        _figures(pair),
        _impact(pair, spreads),
        _metric_table(pair.metrics[:_MOST_METRICS], spreads),
        [
            privacy.cause(cause, pair.trees)
            for cause in (study.causes if leads else pair.causes)[:_MOST_CAUSES]
        ],
        _divergences(pair.trees, privacy) if pair.trees else [],
        wording.outside_trees(pair.trees),
        [privacy.text(text) for text in (study.unchecked if leads else pair.unchecked)],
        [privacy.text(note) for note in pair.notes],
    )


def groups(study: Study, privacy: Privacy) -> list[Group]:
    return [
        Group(traits, [privacy.name(study.sides[index]) for index in members])
        for members, traits in zip(study.groups, privacy.separation(study.separation).traits, strict=True)
    ]


def share(part: int, whole: int) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    percent = 100 * part / max(1, whole)
    if 0 < percent < 0.1 or 99.9 < percent < 100:
        return "<0.1%" if percent < 1 else ">99.9%"
    return f"{percent:.1f}".removesuffix(".0") + "%"


def _figures(pair: Pair) -> list[Figure]:
    trees, rows, found = pair.trees, pair.rows, []
    if trees:
        found.append(
            Figure(share(trees.differing, trees.compared), f"of {count(trees.compared, 'tree')} differ")
        )
        if extra := trees.only_a or trees.only_b:
            found.append(Figure(f"{extra:,}", f"further trees in {'A' if trees.only_a else 'B'} alone"))
    if rows:
        found.append(Figure(share(rows.differing, rows.compared), f"of {count(rows.compared, 'row')} differ"))
        if rows.labels:
            found.append(
                Figure(f"{rows.label_flips:,}", "label flips" if rows.label_flips == 1 else "labels flip")
            )
        if rows.numbers:
            found.append(Figure(number(rows.max_abs), "largest gap in a prediction"))
    return found


def _impact(pair: Pair, spreads: dict[str, Spread]) -> str:
    rows, parts = pair.rows, []
    if pair.verdict == "identical":
        return ""
    if rows is None:
        parts.append("No rows were compared, so the effect on predictions is not known.")
    elif not rows.differing:
        parts.append("None of the rows on both sides gets another prediction.")
    elif rows.label_flips:
        parts.append(f"The predicted label changes in {share(rows.label_flips, rows.compared)} of the rows.")
    else:
        beyond = f"{share(rows.beyond_tolerance, rows.compared)} of the rows move"
        moved = f"{beyond if rows.beyond_tolerance else 'No row moves'} beyond the tolerance of {rows.tol:g}"
        parts.append(f"{moved}, and no label changes." if rows.labels else f"{moved}.")
    if rows and rows.one_sided:
        parts.append("Some predictions are on one side only.")
    if bound := wording.margin_bound(pair.trees):
        parts.append(bound)
    beyond_seeds = {
        metric.name: abs(metric.change) > spread.highest - spread.lowest
        for metric in pair.metrics
        if metric.change is not None and metric.same_rows and (spread := spreads.get(metric.name))
    }
    if any(beyond_seeds.values()):
        names = listed(name for name, beyond in beyond_seeds.items() if beyond)
        parts.append(f"The change in {names} is larger than the spread between seeds.")
    elif beyond_seeds:
        parts.append("The held-out metrics move no more than they do between seeds.")
    return " ".join(parts)


def _metric_table(metrics: list[Metric], spreads: dict[str, Spread]) -> list[list[str]]:
    def cells(metric: Metric) -> list[str]:
        spread = spreads.get(metric.name)
        return [
            metric.name + ("" if metric.same_rows else " (on different rows)"),
            number(metric.a, digits=6),
            number(metric.b, digits=6),
            "unknown" if metric.change is None else f"{metric.change:+.3g}" if metric.change else "none",
            f"{number(spread.highest - spread.lowest)} ({spread.seeds} seeds)" if spread else "",
        ]

    table = [["Metric", "A", "B", "Change", "Seed spread"], *map(cells, metrics)] if metrics else []
    return table if any(line[-1] for line in table[1:]) else [line[:-1] for line in table]


def _divergences(trees: TreeDiff, privacy: Privacy) -> list[Divergence]:
    def described(title: str, found: Difference) -> Divergence:
        place = wording.place(found, privacy, outputs=trees.a.spec.outputs)
        values = wording.both_values(trees, found, privacy)
        return Divergence(title, found.tree, place, KIND_MEANINGS[found.kind], *values)

    found = [described("First divergence", trees.first)] if trees.first else []
    if trees.first_split and trees.first_split != trees.first:
        found.append(described("First differing split", trees.first_split))
    return found
