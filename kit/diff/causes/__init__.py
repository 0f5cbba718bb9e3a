"""Why two results differ, from their records and trees alone.

`factors` lists what differs between the records, and `signature` reads the first divergence of the trees.
`scores` says how well a factor fits that signature, and `ranking` turns the best into causes.
`advice` words their facts and fixes, and `groups` adds what three or more runs show.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

CauseName = Literal[
    "data", "row-order", "column-order", "parameters", "seed", "version", "build", "device", "threads",
    "cluster", "early-stopping", "scoring", "nondeterministic", "unknown",
]  # fmt: skip
Confidence = Literal["possible", "likely", "confirmed"]


@dataclass(frozen=True)
class Cause:
    cause: CauseName
    confidence: Confidence
    evidence: str
    fix: str
    factors: tuple[str, ...] = ()
