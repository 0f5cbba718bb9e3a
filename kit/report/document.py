"""A comparison as the JSON document that scripts read."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import msgspec

from kit.diff.pair import Pair
from kit.diff.rows.row_diff import RowDiff
from kit.diff.study import Study
from kit.diff.trees.tree_diff import Difference, TreeDiff
from kit.report import wording
from kit.report.privacy import Privacy
from kit.report.tables import shown_rows

SCHEMA = 1
_WORST_ROWS = 10


def document(study: Study, privacy: Privacy, *, trace: bool) -> dict[str, Any]:
    names = [privacy.name(side) for side in study.sides]
    found: dict[str, Any] = {
        "schema": SCHEMA,
        "verdict": study.verdict,
        "sentence": wording.sentence(study, privacy),
        "tol": study.tol,
        "groups": [[names[index] for index in group] for group in study.groups],
    }
    pair = _pair(study.lead_pair, privacy, trace)
    separation = privacy.separation(study.separation) if len(names) > 2 else None
    found |= pair if separation is None else {"pair": pair, "separation": asdict(separation)}
    found |= {
        "causes": [asdict(privacy.cause(cause, study.lead_pair.trees)) for cause in study.causes],
        "unchecked": [privacy.text(text) for text in study.unchecked],
        "notes": [privacy.text(note) for note in study.lead_pair.notes],
    }
    # Strict JSON has no NaN or infinity: the round trip makes them null.
    return msgspec.json.decode(msgspec.json.encode(found, enc_hook=lambda value: value.item()))


def _pair(pair: Pair, privacy: Privacy, trace: bool) -> dict[str, Any]:
    parting = pair.metrics_part
    return {
        "a": privacy.name(pair.a),
        "b": privacy.name(pair.b),
        "trees": _trees(pair.trees, privacy) if pair.trees else None,
        "rows": _rows(pair.rows, privacy, trace) if pair.rows else None,
        "first_split_that_matters": asdict(found) if trace and (found := pair.first_that_matters) else None,
        "metrics": [asdict(metric) for metric in pair.metrics],
        "metrics_part": {"round": parting[0], "metric": parting[1]} if parting else None,
        "settings": [
            {"section": fact.section, "name": fact.name, "state": fact.state}
            | dict(zip("ab", privacy.values(fact), strict=True))
            for fact in pair.facts
            if fact.state != "same"
        ],
    }


def _trees(trees: TreeDiff, privacy: Privacy) -> dict[str, Any]:
    def located(difference: Difference | None) -> dict[str, Any] | None:
        if difference is None:
            return None
        return {
            "tree": difference.tree,
            "round": difference.round,
            "class": privacy.label(difference.label),
            "path": difference.path,
            "kind": str(difference.kind),
        }

    plain = ("verdict", "compared", "differing", "only_a", "only_b", "model")
    return {name: getattr(trees, name) for name in plain} | {
        "first": located(trees.first),
        "first_split": located(trees.first_split),
        "differing_nodes": len(trees.kinds),
        "margin_bound": trees.bound,
    }


def _rows(rows: RowDiff, privacy: Privacy, trace: bool) -> dict[str, Any]:
    plain = (
        "verdict", "compared", "differing", "beyond_tolerance", "label_flips", "max_abs", "only_a", "only_b",
        "nonfinite",
    )  # fmt: skip
    worst = rows.worst(_WORST_ROWS)
    return {name: getattr(rows, name) for name in plain} | {
        **{name: privacy.ratio(getattr(rows, name)) for name in ("max_rel", "max_ulp", "passing_tolerance")},
        "matched_by": "key" if rows.alignment.by_key else "position",
        "columns_only_a": [privacy.column(name) for name in rows.alignment.columns_only_a],
        "columns_only_b": [privacy.column(name) for name in rows.alignment.columns_only_b],
        "worst": shown_rows(rows, privacy, picked=worst, trace=trace).to_pylist() if len(worst) else [],
    }
