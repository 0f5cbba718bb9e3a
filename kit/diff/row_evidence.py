"""Which predictions stand as evidence for a pair, and which rows of data lie behind them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from kit.diff.rows.alignment import NoCommonGround, go_by_position
from kit.diff.rows.counterpart import narrowed, without_index
from kit.diff.rows.row_diff import RowDiff
from kit.diff.side import Side
from kit.diff.trees.tree_diff import TreeDiff
from kit.diff.verdict import VERDICTS
from kit.tables.predictions import INDEX, Predictions
from kit.text import listed

if TYPE_CHECKING:
    import pyarrow as pa

    from kit.diff.tracing.tracer import Tracer
    from kit.runs.record import Fingerprint
    from kit.trees.forest import Forest


@dataclass(eq=False)
class GivenRows:
    """The data that the user named, with its keys if rows match by one."""

    whole: pa.Table
    key: str | None = None
    location: str | None = None  # free of credentials; None for a frame or an array
    exclude: Collection[str] = ()
    _matched: dict[bytes, bool] = field(default_factory=dict, init=False)

    @cached_property
    def table(self) -> pa.Table:
        """What the models get. The key may be among the excluded columns."""
        from kit.tables.read import find_column

        return self.whole.drop_columns(list({find_column(self.whole, name) for name in self.exclude}))

    def matches(self, scored: Fingerprint) -> bool:
        """Runs mostly share their rows, so each fingerprint is checked once."""
        from kit.runs.sources import matches

        known = msgspec.json.encode(scored)
        if known not in self._matched:
            self._matched[known] = matches(self.whole, scored)
        return self._matched[known]

    def keyed(self, predictions: Predictions, key: str | None) -> Predictions:
        if key is None:
            return predictions
        from kit.tables.read import find_column

        name = find_column(self.whole, key)
        return replace(predictions, keys=self.whole[name].combine_chunks(), key_name=name)

    def keyed_for(self, file: Predictions, model: Predictions) -> Predictions:
        """A model's predictions for these rows, with the ids that the file's rows go by."""
        from kit.tables.names import spellings

        if file.key_name is None or (self.key is None and model.keys is not None):
            return model
        if spellings(self.whole.column_names, file.key_name):
            return self.keyed(model, file.key_name)
        has_its_own = model.key_name is not None and spellings([model.key_name], file.key_name)
        return model if has_its_own else self.keyed(model, self.key)


def same_rows(a: Fingerprint | None, b: Fingerprint | None) -> bool:
    """Whether two runs scored the same feature values in the same order."""
    if a is None or b is None or a.rows != b.rows:
        return False
    ordered_a, ordered_b = (
        {name: column.ordered for name, column in side.columns.items()} for side in (a, b)
    )
    return ordered_a == ordered_b or list(ordered_a.values()) == list(ordered_b.values())


class Evidence:
    """`rows` is the diff that the verdict rests on, which is `stored` or, by the kit itself, `scored`."""

    def __init__(self, a: Side, b: Side, trees: TreeDiff | None, given: GivenRows | None, tol: float) -> None:
        self.a, self.b, self._trees, self._given, self._tol = a, b, trees, given, tol
        self.unchecked: list[str] = []
        self.notes: list[str] = []
        new_rows = given is not None and not all(map(self._holds_given_rows, (a, b)))
        # A prediction file is for the given rows, not for those that a run scored.
        self.rows = self.stored = None if new_rows and trees is None else self._compare_stored()
        self.scored: RowDiff | None = None
        if given is not None and (new_rows or not self.stored):
            self._score(given)
        if self.rows:
            self.rows.first_trees = lambda at: self.tracer.first_trees(at) if self.tracer else None

    @property
    def scored_other_values(self) -> bool:
        """Whether `rows` sets other feature values against each other, as they share an id."""
        a, b = self.a.scored, self.b.scored
        by_id = self.rows is not None and self.rows is self.stored and not same_rows(a, b)
        return bool(by_id and a and b and a.row_set != b.row_set)

    def _compare_stored(self) -> RowDiff | None:
        a, b = self.a.predictions, self.b.predictions
        if a is None or b is None:
            lacking = "neither side holds" if a is b else f"{'A' if a is None else 'B'} holds no"
            self.unchecked.append(f"rows: {lacking} predictions; give --data to score some rows")
            return None
        other_rows = self.a.run and self.b.run and not same_rows(self.a.scored, self.b.scored)
        if other_rows and (a.keys is None or b.keys is None):
            self.unchecked.append(
                "rows: the runs did not score the same feature values in the same order; "
                "give them an `id` column, or give --data"
            )
            return None
        try:
            return self._diff(a, b)
        except NoCommonGround:
            if self._trees is None:
                raise
            self.unchecked.append("rows: the stored predictions share no id, or no column; give --data")
            return None

    def _diff(self, a: Predictions, b: Predictions) -> RowDiff:
        a, b = self._as_against(a, self.b, b), self._as_against(b, self.a, a)
        if self.a.forest and not self.b.forest:
            a = self._counterpart(a, b)
        elif self.b.forest and not self.a.forest:
            b = self._counterpart(b, a)
        if go_by_position(a, b) and a.named != b.named and min(len(a.scores), len(b.scores)) > 1:
            self.unchecked.append("column names: only one side has any, so columns were matched by position")
        return RowDiff(a, b, tol=self._tol)

    def _as_against(self, ours: Predictions, other: Side, theirs: Predictions) -> Predictions:
        """Neither a model nor an array has an index, so their lack of one says nothing."""
        if INDEX not in ours.numbers or ((theirs.named or theirs.indexed) and not other.forest):
            return ours
        ours = without_index(ours, theirs)
        if ours.keys is None:
            self.unchecked.append("the index: only one side can hold one, so rows were matched by position")
        return ours

    def _counterpart(self, model: Predictions, file: Predictions) -> Predictions:
        model, left_out = narrowed(self._given.keyed_for(file, model) if self._given else model, file)
        if left_out:
            self.unchecked.append(f"{left_out}: the prediction file holds none")
        if file.keys is not None and model.keys is None:
            self.unchecked.append("ids: only the prediction file holds any, so rows were matched by position")
        return model

    def _holds_given_rows(self, side: Side) -> bool:
        if side.forest is None:
            return True
        return bool(self._given and side.scored and side.predictions and self._given.matches(side.scored))

    def _score(self, given: GivenRows) -> None:
        """The kit scores every side that has trees, so that both meet the same rounding."""
        from kit.trees.scoring.inputs import columns_read_as_codes

        runs_apart = self.a.run and self.b.run and not self.stored
        self.unchecked = (
            ["the runs' stored predictions: they are not for the same rows"] if runs_apart else []
        )
        for forest in filter(None, (self.a.forest, self.b.forest)):
            if names := columns_read_as_codes(forest, given.table):
                self.unchecked.append(
                    f"{listed(names)}: read as category codes, as the model names no levels"
                )
        if self._trees:
            a, b = (given.keyed(side, given.key) for side in self._given_tracer.predictions())
            if names := self._given_tracer.columns_with_unseen_levels:
                self.notes.append(f"The given rows have levels of {listed(names)} that a model never saw.")
        else:
            a, b = (self._predict(side, given) for side in (self.a, self.b))
        self.scored = scored = self._diff(a, b)
        if self.stored and VERDICTS.index(self.stored.verdict) > VERDICTS.index(scored.verdict):
            self.notes.append(
                f"On the given data, scored by the kit, the rows are {scored.verdict}. "
                "The runs' stored predictions are further apart, so those are shown."
            )
            return
        self.rows = scored
        self.notes.append("The kit scored the given rows itself, from the trees.")

    def _predict(self, side: Side, given: GivenRows) -> Predictions:
        if side.predictions is not None and self._holds_given_rows(side):
            return side.predictions
        from kit.trees.scoring.score import predict

        assert side.forest is not None
        return predict(side.forest, given.table)

    @cached_property
    def _given_tracer(self) -> Tracer:
        assert self._given is not None
        return self._new_tracer(self._given.table, self._given.table)

    def _new_tracer(self, table_a: pa.Table, table_b: pa.Table) -> Tracer:
        from kit.diff.tracing.tracer import Tracer

        assert self._trees is not None
        a, b = self._trees.a, self._trees.b
        return Tracer(
            _labelled_like(a, b), _labelled_like(b, a), table_a, table_b, self._trees.kind_by_tree > 0
        )

    @cached_property
    def tables(self) -> tuple[pa.Table, pa.Table] | None:
        """Each side's data, row for row with `rows`. Loaded on first use; None where it cannot be had."""
        if self.rows is None:
            return None
        if self._given and self.rows is not self.stored:
            return self._given.table, self._given.table
        from kit.arrow import from_numpy

        alike = self.a.scored and self.b.scored and self.a.scored.columns == self.b.scored.columns
        table_a = self._scored_rows(self.a)
        table_b = table_a if alike and table_a is not None else self._scored_rows(self.b)
        table_a = table_b if alike else table_a
        if table_a is None or table_b is None:
            return None
        index_a, index_b = self.rows.alignment.index_a, self.rows.alignment.index_b
        if isinstance(index_a, slice) or isinstance(index_b, slice):
            return table_a, table_b
        return table_a.take(from_numpy(index_a)), table_b.take(from_numpy(index_b))

    def _scored_rows(self, side: Side) -> pa.Table | None:
        from kit.runs.sources import scored_rows

        if side.record is None:
            return None
        return self._given.table if self._given and self._holds_given_rows(side) else scored_rows(side.record)

    @cached_property
    def tracer(self) -> Tracer | None:
        from kit.trees.scoring.response import is_scorable

        if self._trees is None or self.tables is None:
            return None
        if not (is_scorable(self._trees.a.spec) and is_scorable(self._trees.b.spec)):
            return None
        return self._given_tracer if self.rows is not self.stored else self._new_tracer(*self.tables)


def _labelled_like(forest: Forest, other: Forest) -> Forest:
    """A model file that holds no class labels borrows the other side's, so that their columns line up."""
    if forest.spec.classes or not other.spec.classes or forest.spec.outputs != other.spec.outputs:
        return forest
    return replace(forest, spec=msgspec.structs.replace(forest.spec, classes=other.spec.classes))
