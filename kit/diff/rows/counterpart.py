"""A model gives labels and every probability, and a user's file often holds only some of that."""

from __future__ import annotations

from dataclasses import replace

from kit.diff.rows.alignment import same_meaning
from kit.diff.rows.labels import are_whole
from kit.tables.predictions import INDEX, Predictions


def narrowed(model: Predictions, file: Predictions) -> tuple[Predictions, str | None]:
    """The part of a model's predictions that the file claims to hold, and what that leaves out."""
    columns = file.columns
    if len(columns) == 1 and file.named and (own := _own_name(model, columns[0])):
        kept = {columns[0]: model.numbers[own]}
    elif len(columns) == 1 and model.label and all(map(are_whole, file.numbers.values())):
        labels = {columns[0]: model.texts[model.label]}
        return replace(model, numbers={}, texts=labels, label=columns[0]), "probabilities"
    elif len(columns) == 1 and len(model.numbers) == (2 if model.label else 1):
        kept = {columns[0]: model.numbers[model.scores[-1]]}
    elif model.label and not file.label and not file.texts and len(columns) == len(model.numbers):
        kept = model.numbers
    else:
        return model, None
    whole = model.label is None and len(kept) == len(model.numbers)
    return replace(model, numbers=kept, texts={}, label=None), None if whole else "the model's other outputs"


def without_index(file: Predictions) -> Predictions:
    numbers = {name: values for name, values in file.numbers.items() if name != INDEX}
    has_names = bool(file.texts) or list(numbers) != [str(position) for position in range(len(numbers))]
    return replace(file, numbers=numbers, named=has_names)


def _own_name(model: Predictions, name: str) -> str | None:
    if name in model.numbers:
        return name
    return next((own for own in model.numbers if same_meaning(own, name)), None)
