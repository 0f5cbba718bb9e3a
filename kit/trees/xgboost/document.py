"""XGBoost's model document, from JSON or UBJSON. Every field is listed, so a new one is noticed."""

from __future__ import annotations

import re
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import numpy as np
from msgspec import Raw, Struct

from kit.errors import KitError
from kit.numeric import Array
from kit.trees.parsing import (
    COMPARE_PREDICTIONS,
    RECORD_INSTEAD,
    Ragged,
    parse_lists,
    require,
    to_float32,
    unknown,
)
from kit.trees.xgboost import ubjson

T = TypeVar("T")


class _Closed(Struct, forbid_unknown_fields=True):
    pass


class Levels(_Closed):
    offsets: list[int] = []
    utf8_bytes: list[int] | None = None
    type: int | None = None
    values: list[int] = []


class Recoder(_Closed):
    enc: list[Levels] | None = None
    feature_segments: Any = None
    sorted_idx: Any = None


class ModelParam(_Closed):
    num_trees: str
    num_parallel_tree: str | None = None
    size_leaf_vector: str = "0"


class Model(_Closed, Generic[T]):
    gbtree_model_param: ModelParam
    trees: T
    tree_info: list[int] | None = None
    iteration_indptr: list[int] | None = None
    cats: Recoder | None = None
    weight_drop: list[float] | None = None


class Booster(_Closed, Generic[T]):
    name: str = "gbtree"
    model: Model[T] | None = None
    gbtree: Booster[T] | None = None
    weight_drop: list[float] | None = None


class LearnerParam(_Closed):
    base_score: str
    num_feature: str | None = None
    num_class: str = "0"
    num_target: str = "1"
    boost_from_average: Any = None


class Learner(_Closed, Generic[T]):
    gradient_booster: Booster[T]
    learner_model_param: LearnerParam
    objective: dict[str, Any]
    attributes: dict[str, str] = {}
    feature_names: list[str] = []
    feature_types: list[str] = []


class Document(_Closed, Generic[T]):
    learner: Learner[T]
    version: tuple[int, ...] = ()


class TreeFields(Protocol):
    """Each field of the trees, over all of them at once."""

    count: int
    names: set[str]

    def integers(self, name: str) -> Ragged: ...

    def floats(self, name: str) -> Ragged: ...

    def parameter(self, name: str) -> Array: ...


class _BinaryTrees:
    def __init__(self, table: ubjson.Table) -> None:
        require(isinstance(table, ubjson.Table), "its trees are not a list")
        self.count, self.names, self.columns = table.rows, set(table.columns), table.columns

    def integers(self, name: str) -> Ragged:
        require(self.columns[name].dtype.kind in "iu", f"{name} is not a list of integers")
        return self.columns[name].numbers()

    def floats(self, name: str) -> Ragged:
        require(self.columns[name].dtype == ">f4", f"{name} is not a list of floats")
        return self.columns[name].numbers()

    def parameter(self, name: str) -> Array:
        return self.columns[f"tree_param.{name}"].integers(decimal=True)

    def identifiers(self) -> Array:
        return self.columns["id"].integers(decimal=False)


class _TextTrees:
    def __init__(self, trees: list[dict[str, Raw]]) -> None:
        self.count, self.trees = len(trees), trees
        self.parameters = msgspec.json.decode(self._all("tree_param"), type=list[dict[str, str]])
        self.names = set().union(*trees) - {"tree_param"}
        self.names |= {f"tree_param.{name}" for name in set().union(*self.parameters)}

    def _all(self, name: str) -> bytes:
        return b"[%b]" % b",".join([tree[name] for tree in self.trees])

    def _lists(self, name: str) -> list[bytes]:
        texts = [bytes(tree[name]) for tree in self.trees]
        require(all(text.startswith(b"[") for text in texts), f"{name} is not a list")
        return [text[1:-1].strip() for text in texts]

    def integers(self, name: str) -> Ragged:
        texts = self._lists(name)
        if name == "default_left":  # booleans until 1.5
            texts = [text.replace(b"true", b"1").replace(b"false", b"0") for text in texts]
        return parse_lists(texts, int)

    def floats(self, name: str) -> Ragged:
        parsed = parse_lists(self._lists(name), float)
        return Ragged(to_float32(parsed.values), parsed.sizes)

    def parameter(self, name: str) -> Array:
        return np.array([int(parameters[name]) for parameters in self.parameters], np.int64)

    def identifiers(self) -> Array:
        return np.array(msgspec.json.decode(self._all("id"), type=list[int]), np.int64)


def decode(content: bytes) -> tuple[Document[Any], Model[Any], TreeFields]:
    """The document, the part of it that holds the trees, and those trees."""
    binary = content.startswith(b"{L")
    try:
        if binary:
            document = msgspec.convert(ubjson.loads(content, table="trees"), Document[Any])
        else:
            document = msgspec.json.decode(
                _strict_json(content), type=Document[list[dict[str, Raw]]], strict=False
            )
    except msgspec.ValidationError as error:
        _refuse_other_layouts(content, str(error))
        raise
    booster = document.learner.gradient_booster
    if booster.name not in ("gbtree", "dart"):
        raise unknown(f"the XGBoost booster {booster.name!r}")
    model = booster.gbtree.model if booster.name == "dart" and booster.gbtree else booster.model
    if model is None or (booster.model and booster.gbtree):
        raise ValueError("it does not have one list of trees")
    if booster.gbtree and booster.gbtree.weight_drop:
        raise unknown("this layout of DART weights")
    trees = _BinaryTrees(model.trees) if binary else _TextTrees(model.trees)
    require(trees.count == int(model.gbtree_model_param.num_trees), "trees are missing")
    # XGBoost places each tree by its id, and always writes them in order.
    in_order = "id" not in trees.names or np.array_equal(trees.identifiers(), np.arange(trees.count))
    require(in_order, "its trees are out of order")
    return document, model, trees


_FLOAT_LIST = re.compile(
    rb'"(?:base_weights|leaf_weights|loss_changes|split_conditions|sum_hessian|weight_drop)"'
    rb'\s*:\s*\[[^\]"]*\]'
)
_BACKSLASH = re.compile(rb"\\(?:\\|(?=u(?![0-9a-fA-F]{4})))")


def _strict_json(content: bytes) -> bytes:
    """XGBoost writes NaN and infinity bare, and does not escape a backslash that comes before a u."""

    def quoted(match: re.Match[bytes]) -> bytes:
        text = match[0].replace(b"NaN", b'"NaN"').replace(b"Infinity", b'"Infinity"')
        return text.replace(b'-"', b'"-')

    if b"N" in content or b"I" in content:  # one letter is found much faster than a word
        content = _FLOAT_LIST.sub(quoted, content)
    return _BACKSLASH.sub(rb"\\\\", content) if b"\\" in content else content


def _refuse_other_layouts(content: bytes, complaint: str) -> None:
    if re.search(rb'name(?:"\s*:\s*"|SL\0{7}\x08)gblinear', content):
        raise KitError(f"this is an XGBoost gblinear model, which has no trees; {COMPARE_PREDICTIONS}")
    if b"learner_train_param" in content:
        raise KitError(
            "this is XGBoost's configuration or memory snapshot, not a saved model; "
            f"write the model with save_model, or {RECORD_INSTEAD}"
        )
    if field := re.search("unknown field `(.*?)`", complaint):
        raise unknown(f"the XGBoost field {field[1][:80]!r}")
