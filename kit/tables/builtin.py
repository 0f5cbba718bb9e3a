"""The tables that a name alone gives: Covertype, and a stand-in for it that needs no network."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from kit.errors import KitError
from kit.locations import Location
from kit.numeric import GOLDEN_GAMMA, Array, splitmix

if TYPE_CHECKING:
    import pyarrow as pa

REAL = "covertype"
SYNTHETIC = "synthetic-covertype"
DEFAULT_ROWS = 20_000
MAX_ROWS = 10_000_000

# Each measure's lowest, most usual and highest value.
_MEASURES = {
    "Elevation": (1859, 3000, 3858),
    "Aspect": (0, 130, 360),
    "Slope": (0, 13, 66),
    "Horizontal_Distance_To_Hydrology": (0, 220, 1397),
    "Vertical_Distance_To_Hydrology": (-173, 30, 601),
    "Horizontal_Distance_To_Roadways": (0, 2000, 7117),
    "Hillshade_9am": (0, 218, 254),
    "Hillshade_Noon": (0, 226, 254),
    "Hillshade_3pm": (0, 143, 254),
    "Horizontal_Distance_To_Fire_Points": (0, 1700, 7173),
}
COLUMNS = (
    *_MEASURES,
    *(f"Wilderness_Area{number}" for number in range(1, 5)),
    *(f"Soil_Type{number}" for number in range(1, 41)),
    "Cover_Type",
)
# From the valley to the tree line: the cover types, and the felt heights at which one gives way to the next.
_COVERS = np.array([4, 3, 6, 5, 2, 1, 7])
_COVER_LIMITS = np.array([2330, 2500, 2590, 2670, 3050, 3370])


def is_builtin(source: Location) -> bool:
    """Only a bare name is: ./covertype is a file."""
    return isinstance(source, str) and (source == REAL or source.partition(":")[0] == SYNTHETIC)


def load_builtin(name: str) -> pa.Table:
    import pyarrow as pa

    from kit.arrow import from_numpy

    columns = _real() if name == REAL else _synthetic(_row_count(name))
    return pa.table([from_numpy(column.astype(np.int64)) for column in columns], names=COLUMNS)


def _row_count(name: str) -> int:
    _, colon, rows = name.partition(":")
    if not colon:
        return DEFAULT_ROWS
    if not (rows.isdecimal() and len(rows) < 20 and 1 <= int(rows) <= MAX_ROWS):
        raise KitError(f"{name!r} needs a row count from 1 to {MAX_ROWS}, as in {SYNTHETIC}:5000")
    return int(rows)


def _real() -> list[Array]:
    from http.client import HTTPException

    from sklearn.datasets import fetch_covtype

    try:
        features, target = fetch_covtype(return_X_y=True)
    except (OSError, EOFError, HTTPException) as error:
        raise KitError(
            f"scikit-learn could not download Covertype ({error}): "
            f"set `data` to the path of a copy, or to {SYNTHETIC}, which needs no network"
        ) from None
    return [*features.T, target]


def _synthetic(rows: int) -> list[Array]:
    """Integer arithmetic alone, so every machine gets the same values. More rows only add to the end."""
    streams = count(1)

    def uniform(limit: int) -> Array:
        # SplitMix64 of the stream and the row: NumPy's generators may change between releases.
        bits = np.arange(rows, dtype=np.uint64) + np.uint64(next(streams) << 32)
        return (splitmix(bits * GOLDEN_GAMMA) >> np.uint64(33)).astype(np.int64) % limit

    def bell(reach: int) -> Array:
        return (uniform(2 * reach + 1) + uniform(2 * reach + 1) + uniform(2 * reach + 1)) // 3 - reach

    def measure(low: int, usual: int, high: int) -> Array:
        offset = bell(4096)
        return usual + offset * np.where(offset < 0, usual - low, high - usual) // 4096

    measures = [measure(*spread) for spread in _MEASURES.values()]
    elevation, aspect, slope, water, _, road, _, noon, _, fire = measures
    area = np.where(elevation + bell(300) < 2500, 3, np.array([0, 0, 0, 1, 2, 2, 2])[uniform(7)])
    soil = np.clip((elevation - 2100) // 38 + bell(12), 0, 39)
    north = np.abs(aspect - 180) - 60
    felt_height = (
        elevation
        + north * slope // 16
        - (water - 300) // 4
        + (road - fire) // 30
        - (noon - 215)
        + np.array([-40, 90, 20, -60])[area]
        + (soil * 7 % 5 - 2) * 35
        + bell(220)
    )
    cover = _COVERS[np.searchsorted(_COVER_LIMITS, felt_height)]
    return [*measures, *(area == n for n in range(4)), *(soil == n for n in range(40)), cover]
