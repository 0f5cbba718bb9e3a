"""Which way a split sends a value. These mean the same for arrays and for single numbers in compiled code."""

from __future__ import annotations

from typing import Any

import numpy as np

from kit.numeric import Array


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, if_true, if_false)


def right_of_threshold(x: Any, threshold: Any, zero_is_missing: Any, missing_right: Any) -> Any:
    missing = (x != x) | ((x == 0) & zero_is_missing)
    return (missing & missing_right) | (~missing & (x >= threshold))


def right_of_set(x: Any, below: Any, above: Any, bit_of_zero: Any, missing_right: Any, bits: Array) -> Any:
    code = choose(x > below, x, below)
    bit = np.uint64(bit_of_zero + np.int64(choose(code < above, code, above)))
    return choose(x != x, missing_right, (bits[bit >> np.uint8(3)] >> (bit & np.uint8(7))) & np.uint8(1) != 0)
