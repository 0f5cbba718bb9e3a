"""A model gives labels and every probability, and a user's file often holds only some of that, or more."""

from __future__ import annotations

import re
from dataclasses import replace

from kit.diff.rows.alignment import as_text, same_meaning
from kit.diff.rows.labels import is_regression
from kit.numeric import Array, are_whole
from kit.tables.predictions import INDEX, Predictions


def narrowed(model: Predictions, file: Predictions) -> tuple[Predictions, str | None]:
    """The part of a model's predictions that the file claims to hold, and what that leaves out."""
    columns, others = file.columns, "the model's other outputs"
    lone = _lone_score(model, file)
    has_scores = bool(_own_name(model, file)) or not all(map(are_whole, file.numbers.values()))
    if len(columns) == 1 and model.label and not has_scores:
        labels = {columns[0]: model.texts[model.label]}
        return replace(model, numbers={}, texts=labels, label=columns[0]), "probabilities"
    if lone and has_scores and len(columns) == 2 and model.label and file.label and file.named:
        return replace(model, numbers=lone), others
    if lone and len(columns) == 1:
        kept = lone
    elif model.label and not file.label and not file.texts and len(columns) == len(model.numbers):
        kept = model.numbers
    else:
        return model, None
    whole = model.label is None and len(kept) == len(model.numbers)
    part = replace(model, numbers=kept, texts={}, label=None, regression=is_regression(model))
    return part, None if whole else others


def _lone_score(model: Predictions, file: Predictions) -> dict[str, Array]:
    """The model's column for a file's only one of scores: the one that it names, or else the last."""
    if len(file.scores) != 1:
        return {}
    own = _own_name(model, file)
    if own is None and len(model.numbers) == (2 if model.label else 1):
        own = model.scores[-1]
    return {file.scores[0]: model.numbers[own]} if own else {}


def _own_name(model: Predictions, file: Predictions) -> str | None:
    if not (file.named and file.scores):
        return None
    name = file.scores[0]
    if name in model.numbers:
        return name
    found = [own for own in model.numbers if same_meaning(own, name)]
    if not (found or are_whole(file.numbers[name])):
        found = [own for own in model.numbers if own.startswith("p_") and _mentions(name, own[2:])]
    return max(found, key=len, default=None)


def _mentions(name: str, label: str) -> bool:
    """The number in `prob_class_0` is a class, and that in `seed_0` is not."""
    words = _words(name)
    return _words(label) in words and (not label.isdigit() or bool(re.search(r" (p|prob\w*|class) ", words)))


def _words(name: str) -> str:
    """`P(bad)`, `bad_prob` and `prob0` come apart, with a space on both sides of each word."""
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", name.casefold()), ""])


def without_index(file: Predictions, other: Predictions) -> Predictions:
    """For a side that cannot have an index. One that holds that side's ids is what the rows match by."""
    from kit.tables.names import positions

    numbers = {name: values for name, values in file.numbers.items() if name != INDEX}
    has_names = bool(file.texts) or list(numbers) != positions(len(numbers))
    rest = replace(file, numbers=numbers, named=has_names)
    if other.keys is None:
        return rest
    index = as_text(file.numbers[INDEX])
    holds_ids = set(index.to_pylist()) == set(as_text(other.keys).to_pylist())
    return replace(rest, keys=index, key_name=other.key_name) if holds_ids else rest
