"""The kernels as machine code. Importing this loads Numba, so only large jobs do."""

from __future__ import annotations

from collections.abc import Callable

from numba import njit
from numba.extending import register_jitable

from kit.trees import kernels


def _compile(kernel: Callable[..., None]) -> Callable[..., None]:
    # Callers bring threads: Numba's own parallel layers clash with forks and with the engines' OpenMP.
    try:
        return njit(nogil=True, cache=True)(kernel)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return njit(nogil=True)(kernel)


register_jitable(inline="always")(kernels.plain_step)
register_jitable(inline="always")(kernels.step)
find_leaves = _compile(kernels.find_leaves)
add_leaves = _compile(kernels.add_leaves)
