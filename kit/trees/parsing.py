"""What the readers of model files share: limits, refusals and per-tree lists."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from kit.errors import KitError
from kit.numeric import Array

MAX_FEATURES = 2**24
MAX_OUTPUTS = 100_000
RECORD_INSTEAD = "load it with its own library and call kit.record on the model"
COMPARE_PREDICTIONS = "save its predictions and compare those files instead"

_DECODING_ERRORS = (
    ValueError,
    IndexError,
    OverflowError,
    RecursionError,
    struct.error,
    msgspec.MsgspecError,
)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever decoding raises into a refusal of the file."""
    try:
        # Narrowing a float may overflow, and damaged bytes may hold signalling NaNs.
        with np.errstate(all="ignore"):
            yield
    except (KeyError, *_DECODING_ERRORS) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise KitError(f"this {what} is damaged or cut short ({cause}); save or copy it again") from None


def require(condition: object, otherwise: str) -> None:
    """A check inside `reading`."""
    if not condition:
        raise ValueError(otherwise)


def unknown(what: str) -> KitError:
    return KitError(
        f"this release of reprokit does not know {what}, which may change predictions; "
        f"upgrade reprokit, or {COMPARE_PREDICTIONS}"
    )


def bounded(count: int, limit: int, what: str) -> int:
    require(count >= 0, f"the number of {what} is negative")
    if count > limit:
        raise KitError(f"the model claims {count:,} {what}, and the limit is {limit:,}")
    return count


@dataclass(frozen=True, eq=False)
class Ragged:
    """One list of numbers per tree, end to end."""

    values: Array
    sizes: Array

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def sized(self, sizes: Array, name: str) -> Array:
        require((self.sizes == sizes).all(), f"a tree's {name} has the wrong length")
        return self.values


def at_every_byte(buffer: bytes | Array, dtype: DTypeLike) -> Array:
    """A view in which entry i is the value that starts at byte i."""
    return np.ndarray(len(buffer) - np.dtype(dtype).itemsize + 1, dtype, buffer, strides=1)


def parse_lists(texts: Sequence[bytes], kind: type[int] | type[float]) -> Ragged:
    """Lists of JSON numbers without their brackets, as int64 or float64. NaN and infinity come in quotes."""
    sizes = np.array([text.count(b",") + 1 if text else 0 for text in texts], np.int64)
    joined = b"[%b]" % b",".join(filter(None, texts))
    numbers = msgspec.json.decode(joined, type=list[int] if kind is int else list[float], strict=False)
    require(len(numbers) == sizes.sum(), "a list of numbers is malformed")
    return Ragged(np.fromiter(numbers, np.int64 if kind is int else np.float64, len(numbers)), sizes)


def to_float32(parsed: Array) -> Array:
    """The float32 nearest to each decimal that was parsed as a float64."""
    nearest = parsed.astype(np.float32)
    # Rounding twice errs only where the first lands exactly halfway between two float32 values.
    other = 2 * parsed - nearest
    for index in np.flatnonzero((other != nearest) & (other == other.astype(np.float32))):
        value = float(parsed[index])
        written, halfway = Decimal(repr(value)), Decimal(value)
        if written != halfway and (written > halfway) == (other[index] > value):
            nearest[index] = other[index]
    return nearest


def set_bits(packed: Array, sizes: Array) -> tuple[Array, Array]:
    """For bitsets of `sizes` bytes laid end to end: the bitset and the number of every set bit."""
    bits = np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))
    owner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[bits >> 3]
    return owner, bits - 8 * (np.cumsum(sizes) - sizes)[owner]
