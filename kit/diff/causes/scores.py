"""How well a factor accounts for a signature, from 0 (it cannot) to 1 (it must have changed the result)."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.causes import CauseName
from kit.diff.causes.factors import Factor
from kit.diff.causes.signature import Mechanism as M
from kit.diff.causes.signature import Signature
from kit.runs.record import Training
from kit.trees.forest import LEAF, Forest

if TYPE_CHECKING:
    from kit.diff.pair import Pair

CERTAIN = 1.0
_FAINT = 0.02

# The marks that each cause leaves, where nothing more is known of it.
_MARKS: dict[CauseName, dict[M, float]] = {
    "data": {M.START: 0.5, M.ROWS: 0.4, M.LEAVES: 0.4, M.BINS: 0.3, M.CANDIDATES: 0.2, M.FRAME: 0.3},
    "row-order": {M.BINS: 0.55, M.DRIFT: 0.5, M.TIE: 0.35, M.UNCLEAR: 0.3, M.CANDIDATES: 0.2, M.GROWTH: 0.1},
    "column-order": {M.TIE: 0.8, M.FRAME: 0.8, M.UNCLEAR: 0.1},
    "parameters": dict.fromkeys(M, 0.25)
    | {M.SCORING: _FAINT, M.DRIFT: 0.1, M.TIE: 0.1, M.GROWTH: 0.5, M.LEAVES: 0.5},
    "seed": {M.ROWS: 0.5, M.CANDIDATES: 0.5, M.UNCLEAR: 0.2},
    "version": dict.fromkeys(M, 0.35) | {M.START: 0.6, M.PREFIX: 0.1, M.SCORING: 0.2},
    "build": {M.DRIFT: 0.5, M.TIE: 0.4, M.CANDIDATES: 0.1, M.ROWS: 0.1, M.SCORING: 0.15, M.UNCLEAR: 0.15},
    "device": dict.fromkeys(M, 0.7) | {M.PREFIX: 0.1, M.FRAME: _FAINT, M.START: 0.2, M.SCORING: 0.4},
    "threads": {M.DRIFT: 0.45, M.TIE: 0.3, M.BINS: 0.08, M.ROWS: 0.08, M.UNCLEAR: 0.1, M.FRAME: 0.1},
    "cluster": dict.fromkeys([M.ROWS, M.CANDIDATES, M.UNCLEAR, M.FRAME], 0.3)
    | {M.BINS: 0.6, M.DRIFT: 0.55, M.TIE: 0.4},
    "scoring": {M.SCORING: CERTAIN},
    "nondeterministic": {M.DRIFT: 0.2, M.TIE: 0.15},
}

# The words that tree libraries use for the settings of each mechanism. The first match counts.
_SETTINGS: list[tuple[str, tuple[M, ...]]] = [
    (r"^engine$|objective|distribution|booster$|boosting$", tuple(set(M) - {M.SCORING})),
    (r"^rounds$|stopping|metric|^score_|ntrees|num_iterations", (M.PREFIX,)),
    (r"verbos|cache|pool|_col_wise|_row_wise|deterministic|validate|debug", (M.DRIFT,)),
    (r"col_?sample|feature_fraction|mtries|interaction", (M.CANDIDATES, M.TIE)),
    (r"subsample|sample_rate|bagging|sampl.*(method|strategy)|(top|other)_rate|drop", (M.ROWS,)),
    (r"(pos|class)_weight|balance", (M.ROWS, M.START, M.LEAVES)),
    (r"base_score|boost_from_average", (M.START, M.LEAVES)),
    (r"bin|tree_method|histogram|sketch|extra_trees", (M.BINS, M.CANDIDATES, M.TIE)),
    (r"cat_|onehot|monoton|missing", (M.BINS, M.CANDIDATES, M.GROWTH)),
    (r"^eta$|learn.*rate", (M.LEAVES,)),
    (r"lambda|alpha|delta_step|smooth|leafnode", (M.LEAVES, M.BINS, M.CANDIDATES, M.GROWTH, M.DRIFT, M.TIE)),
    (r"depth|leaves|grow_policy|gamma|gain|improvement", (M.GROWTH,)),
    (r"^min_", (M.GROWTH, M.BINS, M.CANDIDATES)),
]


_METHODS = {"goss": r"(top|other)_rate", "dart": r"drop_rate|max_drop|uniform_drop"}


def mark(cause: CauseName, signature: Signature) -> float:
    return _MARKS.get(cause, {}).get(signature.mechanism, _FAINT)


def suspicion(factor: Factor, signature: Signature, pair: Pair) -> float:
    trainings = [side.record.training for side in (pair.a, pair.b) if side.record]
    mechanism = signature.mechanism
    if mechanism == M.SCORING and factor.cause in ("data", "row-order", "seed", "cluster"):
        return 0
    if factor.cause == "parameters":
        return _of_setting(factor, signature, pair)
    if factor.cause == "version":
        return _of_version(factor, signature, pair, trainings)
    if factor.name == "validation rows":
        return 0.8 if mechanism in (M.PREFIX, M.FRAME) else 0
    if factor.cause == "seed" and trainings and all(each.uses_seed is False for each in trainings):
        return 0
    # Sampling picks by position, so under it these change the model whatever else differs.
    needs = {"seed": "uses_seed", "row-order": "samples_rows", "column-order": "samples_columns"}
    needs["threads"] = "samples_per_thread"
    sampled = (
        factor.cause in needs and trainings and all(getattr(each, needs[factor.cause]) for each in trainings)
    )
    if factor.cause == "seed" and factor.name != "seed":  # it may seed a step that is not in use
        return mark("seed", signature)
    if factor.name.startswith("category coding") and mechanism == M.FRAME:
        return CERTAIN
    if (sampled or factor.cause == "data") and mechanism not in (M.PREFIX, M.SCORING, M.FRAME):
        return CERTAIN if _must_matter(factor, pair) else 0.8
    if factor.cause == "column-order" and mechanism == M.FRAME and pair.trees:
        return CERTAIN if "input order" in pair.trees.model else 0
    return mark(factor.cause, signature) * (0.5 if factor.name.startswith(("cpu.", "os.", "gpu.")) else 1)


def _must_matter(factor: Factor, pair: Pair) -> bool:
    """A feature's value may change within its bin, but every target and weight counts."""
    sources = [side.record.source for side in (pair.a, pair.b) if side.record and side.record.source]
    if factor.name != "training rows" or len(sources) < 2 or not pair.a.scored:
        return factor.cause != "data" or factor.name == "validation split"
    features = len(pair.a.scored.columns)
    outcomes_a, outcomes_b = (
        [column.values for column in source.fingerprint.columns.values()][features:] for source in sources
    )
    return outcomes_a != outcomes_b


def _of_setting(factor: Factor, signature: Signature, pair: Pair) -> float:
    forests = [pair.trees.a, pair.trees.b] if pair.trees else []
    if (forests and _has_no_hold(factor, forests)) or _is_switched_off(factor, pair):
        return 0
    mechanisms = next((found for words, found in _SETTINGS if re.search(words, factor.name)), None)
    if mechanisms is None:
        return mark("parameters", signature) * 0.8
    if signature.mechanism in mechanisms:
        return 0.9 if signature.mechanism == mechanisms[0] or len(mechanisms) > 6 else 0.65
    if mechanisms[0] in (M.PREFIX, M.DRIFT) or signature.mechanism == M.SCORING:
        return _FAINT if signature.mechanism in (M.FRAME, M.UNCLEAR) else 0
    # It may well change later trees, but something else came first.
    return 0.4 if signature.mechanism == M.UNCLEAR else 0.15


def _is_switched_off(factor: Factor, pair: Pair) -> bool:
    """A setting of a method that neither run uses."""
    method = next((name for name, words in _METHODS.items() if re.fullmatch(words, factor.name)), None)
    settings = [side.record.resolved for side in (pair.a, pair.b) if side.record and side.record.resolved]
    return method is not None and not any(method in each.values() for each in settings)


def _has_no_hold(factor: Factor, forests: list[Forest]) -> bool:
    """A limit that no tree reaches, or a setting for categories where there are none."""
    if re.search(r"cat_|_cats|onehot", factor.name):
        return not any(feature.categorical for forest in forests for feature in forest.spec.features)
    if not (re.fullmatch(r"max_depth|(max|num)_leaves", factor.name) and isinstance(factor.a, int)):
        return False
    limit = min(
        (value for value in (factor.a, factor.b) if isinstance(value, int) and value > 0), default=np.inf
    )
    if "depth" in factor.name:
        return all(_depth(forest) < limit for forest in forests)
    return all((forest.trees.size.max(initial=1) + 1) // 2 < limit for forest in forests)


def _depth(forest: Forest) -> int:
    level, depth = forest.root, 0
    while len(left := forest.left[level[forest.nodes.feature[level] != LEAF]]):
        level, depth = np.concatenate([left, left + 1]), depth + 1
    return depth


def _of_version(factor: Factor, signature: Signature, pair: Pair, trainings: list[Training]) -> float:
    usual = mark("version", signature)
    if factor.name == "code":
        return usual * 0.8
    engines = {side.record.engine for side in (pair.a, pair.b) if side.record}
    if engines and factor.name not in engines:
        return _FAINT  # the fingerprints vouch for the data that other packages prepared
    mechanism = M.BINS if signature.mechanism == M.TIE else signature.mechanism
    revisions = [training.revisions.get(mechanism) for training in trainings]
    if len(revisions) < 2 or None in revisions:
        return usual
    return 0.85 if revisions[0] != revisions[1] else usual * 0.5
