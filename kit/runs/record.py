"""What `run.json` holds. Throughout, None means unknown, and unknown never counts as equal."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
from msgspec import Struct

from kit.errors import KitError

FORMAT = 1
RECORD_FILE = "run.json"
TREES_FILE = "trees.parquet"
PREDICTIONS_FILE = "predictions.parquet"
CHECKS_FILE = "checks.parquet"
NOTEBOOK_FILE = "notebook.ipynb"

Status = Literal["ok", "failed", "timeout", "crashed"]


class StoredFile(Struct):
    sha256: str
    size: int


class ColumnDigest(Struct):
    values: str  # the same for any row order
    ordered: str


class Fingerprint(Struct):
    """Tells changed values from a changed row order or column order."""

    rows: int
    columns: dict[str, ColumnDigest]  # in the table's order
    row_set: str  # whole rows: the same for any row order and any column order


class Data(Struct, kw_only=True):
    """The rows in one role: `train` and `valid` with target and weights, `score` with features alone."""

    fingerprint: Fingerprint
    location: str | None = None  # absolute and free of credentials, or a built-in name; None for a live frame
    form: str | None = None  # how the engine was handed the rows: frame, array, sparse...


class Training(Struct, kw_only=True):
    """What diagnosis needs, in terms that all engines share."""

    device: str | None = None  # the one that really trained: cpu or cuda
    threads: int | None = None  # those really used
    seed: int | None = None
    samples_rows: bool | None = None
    samples_columns: bool | None = None
    uses_seed: bool | None = None
    samples_per_thread: bool | None = None  # each thread draws its own rows, so their number matters
    early_stopping: bool | None = None
    # For each mechanism (bins, rows, candidates, start), the release that last changed it, where documented.
    revisions: dict[str, str] = {}
    # Whatever decides how rows are dealt out to workers: nodes, chunks, partitions.
    cluster: dict[str, Any] = {}


class ScorerCheck(Struct):
    """The kit's scorer against the engine's own predictions, on a sample of the scored rows."""

    rows: int
    mismatches: int
    max_abs: float | None


class Record(Struct, kw_only=True):
    format: int = FORMAT
    kind: Literal["model", "check"] = "model"
    experiment: str
    id: str
    created: str  # ISO 8601, UTC, to the microsecond
    status: Status
    error: str | None = None
    seconds: float | None = None
    tags: dict[str, str] = {}
    batch: str | None = None  # shared by the runs of one `reprokit run`
    batch_size: int | None = None  # how many runs that command set out to make for this experiment
    cell: dict[str, Any] = {}  # this run's values of the matrix axes
    repeat: int = 0
    engine: str | None = None
    code: str | None = None  # a digest of the code of the user's own notebook, where one ran
    parameters: dict[str, Any] = {}  # as asked for, in the parameter file's keys
    # As the engine resolved them, flat, less what `training` holds and what is volatile (ids, paths).
    resolved: dict[str, Any] | None = None
    training: Training = msgspec.field(default_factory=Training)
    data: dict[str, Data] = {}  # by role: train, valid, score, and unsplit before a share was split off
    environment: dict[str, Any] = {}  # flat, with dotted keys: see docs/formats.md
    history: dict[str, list[float | None]] = {}  # per round, as "train.rmse"; None where not scored
    metrics: dict[str, float | None] = {}  # of the final model, as "valid.rmse" or "score.rmse"
    importances: dict[str, float | None] = {}
    scorer: ScorerCheck | None = None
    notes: list[str] = []
    files: dict[str, StoredFile] = {}

    @property
    def reason(self) -> str:
        """The error in one line, without the stack."""
        return (self.error or "no reason recorded").strip().partition("\n")[0].removesuffix(", at:")

    @property
    def remarks(self) -> list[str]:
        """What to tell whoever has just made the run."""
        doubt = f"The kit's scorer disagrees with {self.engine} on some rows, so traces may be wrong."
        return [*self.notes, doubt] if self.scorer and self.scorer.mismatches else self.notes

    @property
    def source(self) -> Data | None:
        """The training data as it was given, before any validation share was split off."""
        return self.data.get("unsplit") or self.data.get("train")


class _Versioned(Struct):
    format: int


def encode_record(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def decode_record(content: bytes, source: str) -> Record:
    try:
        version = msgspec.json.decode(content, type=_Versioned).format
        if version > FORMAT:
            raise KitError(
                f"{source} has format {version}, and this reprokit reads up to {FORMAT}: upgrade it"
            )
        record = msgspec.json.decode(content, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise KitError(f"{source} is damaged: {error}") from None
    for name in record.files:
        if name in ("", ".", "..") or set(name) & set("/\\:"):
            raise KitError(f"{source} is damaged: the file {name!r} would lie outside its run")
    return record
