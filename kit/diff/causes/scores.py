"""How well a factor accounts for a signature, from 0 (it cannot) to 1 (it must have changed the result)."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.causes import CauseName
from kit.diff.causes.factors import Factor
from kit.diff.causes.signature import Mechanism as M
from kit.diff.causes.signature import read_signature
from kit.trees.forest import Forest

if TYPE_CHECKING:
    from kit.diff.pair import Pair

CERTAIN = 1.0
FITS = 0.3  # below this, a cause is never likely, even with no rival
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
    "nondeterministic": {M.DRIFT: 0.2, M.TIE: 0.2},
}

# Sampling picks by position, so where this field of `Training` is true, the cause must change the model.
_SAMPLING = {
    "seed": "uses_seed",
    "row-order": "samples_rows",
    "column-order": "samples_columns",
    "threads": "samples_per_thread",
}

_ANY = tuple(mechanism for mechanism in M if mechanism != M.SCORING)
# The words that tree libraries use for settings, and the marks that those leave, the usual one first.
_SETTINGS: list[tuple[str, tuple[M, ...]]] = [
    (r"^engine$|objective|distribution|booster$|boosting$", _ANY),
    (r"^rounds$|stopping|metric|^score_|ntrees|num_iterations", (M.PREFIX,)),
    (r"verbos|cache|pool|_col_wise|_row_wise|deterministic|validate|debug", (M.DRIFT,)),
    (r"col_?sample|feature_fraction|mtries|interaction", (M.CANDIDATES, M.TIE, M.GROWTH)),
    (r"subsample|sample_rate|bagging|sampl.*(method|strategy)|(top|other)_rate|drop", (M.ROWS,)),
    (r"(pos|class)_weight|balance", (M.ROWS, M.START, M.LEAVES)),
    (r"base_score|boost_from_average", (M.START, M.LEAVES)),
    (r"bin|tree_method|histogram|sketch|extra_trees", (M.BINS, M.CANDIDATES, M.TIE)),
    (r"cat_|onehot|monoton|missing", (M.BINS, M.CANDIDATES, M.GROWTH, M.TIE, M.LEAVES)),
    (r"^eta$|learn.*rate", (M.LEAVES,)),
    (r"lambda|alpha|delta_step|smooth|leafnode", (M.LEAVES, M.BINS, M.CANDIDATES, M.GROWTH, M.DRIFT, M.TIE)),
    (r"depth|leaves|grow_policy|gamma|gain|improvement", (M.GROWTH,)),
    (r"^min_", (M.GROWTH, M.BINS, M.CANDIDATES)),
]
# The settings that count only under one method.
_METHODS = {"goss": r"(top|other)_rate", "dart": r"drop_rate|max_drop|uniform_drop"}


class Scorer:
    def __init__(self, pair: Pair) -> None:
        self.pair, self.signature = pair, read_signature(pair.trees)
        self.records = [side.record for side in (pair.a, pair.b) if side.record]

    def mark(self, cause: CauseName) -> float:
        return _MARKS.get(cause, {}).get(self.signature.mechanism, _FAINT)

    def score(self, factor: Factor) -> float:
        mechanism, trees = self.signature.mechanism, self.pair.trees
        if mechanism == M.SCORING and factor.cause in ("data", "row-order", "seed", "cluster"):
            return 0
        if factor.cause == "parameters":
            return self._of_setting(factor)
        if factor.cause == "version":
            return self._of_version(factor)
        if factor.name == "validation rows":
            return 0.8 if mechanism in (M.PREFIX, M.FRAME) else 0
        if factor.cause == "seed" and self._all_say("uses_seed", False):
            return 0
        if factor.cause == "seed" and factor.name != "seed":  # it may seed a step that is not in use
            return self.mark("seed")
        if factor.name.startswith("category coding") and mechanism == M.FRAME:
            return CERTAIN
        if factor.cause == "column-order" and mechanism == M.FRAME and trees:
            return CERTAIN if "input order" in trees.model else 0
        if mechanism not in (M.PREFIX, M.SCORING, M.FRAME):
            if factor.cause == "data":
                return CERTAIN if self._data_must_matter(factor) else 0.8
            if factor.cause in _SAMPLING and self._all_say(_SAMPLING[factor.cause], True):
                return CERTAIN
        return self.mark(factor.cause) * (0.5 if factor.name.startswith(("cpu.", "os.", "gpu.")) else 1)

    def _all_say(self, field: str, value: bool) -> bool:
        return {getattr(record.training, field) for record in self.records} == {value}

    def _data_must_matter(self, factor: Factor) -> bool:
        """A feature's value may change within its bin, but every target and weight counts."""
        scored = self.pair.a.scored
        if factor.name != "training rows" or not scored:
            return factor.name == "validation split"
        outcomes_a, outcomes_b = (
            [column.values for column in record.source.fingerprint.columns.values()][len(scored.columns) :]
            for record in self.records
            if record.source
        )
        return outcomes_a != outcomes_b

    def _of_setting(self, factor: Factor) -> float:
        mechanism, trees = self.signature.mechanism, self.pair.trees
        if (trees and _has_no_hold(factor, [trees.a, trees.b])) or self._is_switched_off(factor):
            return 0
        governed = next((found for words, found in _SETTINGS if re.search(words, factor.name)), None)
        if governed is None:
            return self.mark("parameters") * 0.8
        if mechanism in governed:
            return 0.9 if mechanism == governed[0] or governed is _ANY else 0.65
        if governed[0] in (M.PREFIX, M.DRIFT) or mechanism == M.SCORING:
            return _FAINT if mechanism in (M.FRAME, M.UNCLEAR) else 0
        # It may well change later trees, but something else came first.
        return 0.4 if mechanism == M.UNCLEAR else 0.15

    def _is_switched_off(self, factor: Factor) -> bool:
        """A setting of a method that neither run uses."""
        in_use = [value for record in self.records for value in (record.resolved or {}).values()]
        return any(
            re.fullmatch(words, factor.name) and name not in in_use for name, words in _METHODS.items()
        )

    def _of_version(self, factor: Factor) -> float:
        usual = self.mark("version")
        if factor.name == "code":
            return usual * 0.8
        if self.records and all(record.engine != factor.name for record in self.records):
            return _FAINT  # the fingerprints vouch for the data that other packages prepared
        mechanism = M.BINS if self.signature.mechanism == M.TIE else self.signature.mechanism
        revisions = [record.training.revisions.get(mechanism) for record in self.records]
        if len(revisions) < 2 or None in revisions:
            return usual
        return 0.85 if revisions[0] != revisions[1] else usual * 0.5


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
        return all(forest.depth.max(initial=0) < limit for forest in forests)
    return all((forest.trees.size.max(initial=1) + 1) // 2 < limit for forest in forests)
