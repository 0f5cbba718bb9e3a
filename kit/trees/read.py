"""Tell what a file is from its content, and read it if it is a model."""

from __future__ import annotations

import gzip
import io
import re
import zipfile
from typing import IO, TYPE_CHECKING

from kit.errors import KitError
from kit.locations import Location, is_folder, naming, opened, reaching
from kit.tables.archives import GZIP, ZIP, gunzip, unpacking
from kit.trees.forest import Forest
from kit.trees.lightgbm import reader as lightgbm
from kit.trees.mojo import reader as mojo
from kit.trees.parsing import RECORD_INSTEAD
from kit.trees.xgboost import reader as xgboost

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_HEAD = 4096
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_JSON = rb"(?:\xef\xbb\xbf)?\s*"
_PICKLE = (
    "this is a pickle or joblib file, which is never loaded because it can run code; "
    f"if you trust it, {RECORD_INSTEAD}"
)
_DUMP = (
    "this is {}, which leaves out part of the model; write the model with save_model, or " + RECORD_INSTEAD
)

# The first pattern that the start of a file matches decides: a reader, or the reason to refuse it.
_READERS = {
    rb"\{L\0{7}": xgboost.parse,
    _JSON + rb'\{\s*"(?:learner"\s*:|version"\s*:\s*\[|Config"\s*:)': xgboost.parse,
    rb"(?:\xef\xbb\xbf)?tree\r?\n\w+=": lightgbm.parse,
}
_REFUSALS = {
    rb"\x80[\x02-\x05]|ZF0x|c(?:copy_reg|copyreg|xgboost[\w.]*|lightgbm[\w.]*)\n\w+\n[pq(]": _PICKLE,
    rb"\x78[\x01\x5e\x9c\xda].*[\x00-\x08]": _PICKLE,  # joblib compresses with bare zlib
    rb"BZh\d1AY&SY|\xfd7zXZ\0|\x5d\0\0": (
        "this is compressed with bzip2 or xz; unpack it, unless it is a pickle or joblib file: "
        f"then, if you trust it, {RECORD_INSTEAD}"
    ),
    rb"binf.{0,132}\0|bs64\t|CONFIG-offset:|.{137}\0{7}[\w:]+[\x04-\x08]\0{7}(?:gbtree|gblinear|dart)": (
        "this is XGBoost's old binary format; load it with XGBoost 3.0 or older and save it "
        "with save_model('model.ubj')"
    ),
    rb"\x1c\xed.\d+\.": (
        "this is an H2O binary model, which only the H2O release that wrote it can read; "
        "load it there with h2o.load_model, and call kit.record on the model or export a MOJO"
    ),
    rb"\[info\]\r?\n\w+ = ": "this is one file of an unpacked H2O MOJO; give its folder instead",
    _JSON + rb'\[\s*"?(?:\s|\\n)*\{\s*\\?"nodeid|booster\[0\]:|0:(?:\[.*\] yes=|leaf=)': _DUMP.format(
        "an XGBoost dump"
    ),
    _JSON + rb'\{\s*"name"\s*:\s*"tree"': _DUMP.format("a LightGBM dump"),
    _JSON + rb'(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:': (
        "this is JSON, but not a model that XGBoost's save_model wrote; give such a model, "
        "or predictions as CSV, Parquet or .npy"
    ),
}


def read_model(location: Location) -> Forest | None:
    """The model in a file or an unpacked MOJO. None if it is no model, and so may be a table."""
    if is_folder(location):
        with reaching(location) as (files, path), naming(location):
            return _read_folder(files, path)
    with opened(location) as file, naming(location):
        return _read_file(file)


def _read_folder(files: AbstractFileSystem, path: str) -> Forest | None:
    if not files.isfile(f"{path}/{mojo.INDEX}"):
        return None
    root = files.info(path)["name"].rstrip("/")
    names = {name.removeprefix(f"{root}/") for name in files.find(root)}
    return mojo.parse_files(mojo.Files(names, lambda name: files.cat_file(f"{root}/{name}")))


def _read_file(file: IO[bytes]) -> Forest | None:
    head = file.read(_HEAD)
    file.seek(0)
    if head.startswith(GZIP):
        return _read_gzip(file)
    if head.startswith(ZIP):
        return mojo.parse(file.read()) if _is_mojo(file) else None
    for pattern, parse in _READERS.items():
        if re.match(pattern, head):
            return parse(file.read().removeprefix(_BYTE_ORDER_MARK))
    _refuse_by_name(head)
    return None


def _refuse_by_name(head: bytes) -> None:
    for pattern, reason in _REFUSALS.items():
        if re.match(pattern, head, re.DOTALL):
            raise KitError(reason)


def _is_mojo(file: IO[bytes]) -> bool:
    with unpacking():
        names = zipfile.ZipFile(file).namelist()
    file.seek(0)
    if any(name.endswith((".pkl", "/pipeline.pb")) or name == "schema.json" for name in names):
        raise KitError(f"this archive holds a pickled model or a pipeline, not an H2O MOJO; {RECORD_INSTEAD}")
    return mojo.index_in(names) is not None


def _read_gzip(file: IO[bytes]) -> Forest | None:
    with unpacking(), gzip.open(file) as unpacked:
        head = unpacked.read(_HEAD)
    if not head.startswith(ZIP) and not any(re.match(pattern, head) for pattern in _READERS):
        _refuse_by_name(head)
        return None
    file.seek(0)
    return _read_file(io.BytesIO(gunzip(file.read())))
