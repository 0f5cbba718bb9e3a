"""Numerical checks. Each raises an AssertionError with a report when it fails."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from kit.checks.notes import note_error, note_path

if TYPE_CHECKING:
    from kit.checks.closeness import assert_close as assert_close
    from kit.checks.operators import assert_adjoint as assert_adjoint
    from kit.checks.operators import assert_linear as assert_linear
    from kit.checks.operators import assert_symmetric as assert_symmetric
    from kit.checks.outcome import CannotCheck as CannotCheck
    from kit.checks.outcome import CheckFailed as CheckFailed
    from kit.checks.precision import assert_precise as assert_precise
    from kit.checks.tolerance import error_spread as error_spread

# Loaded on first use, so that a sweep's worker and the pytest plugin start without NumPy.
_HOMES = {
    "assert_close": "closeness",
    "assert_precise": "precision",
    "assert_adjoint": "operators",
    "assert_linear": "operators",
    "assert_symmetric": "operators",
    "error_spread": "tolerance",
    "CheckFailed": "outcome",
    "CannotCheck": "outcome",
}
__all__ = ["note_error", "note_path", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kit.checks' has no attribute {name!r}")
    return getattr(importlib.import_module(f"kit.checks.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
