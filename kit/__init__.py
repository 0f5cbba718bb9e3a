"""Find out whether two trained models are the same and, if not, where they part and why."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from kit.errors import KitError

if TYPE_CHECKING:
    from kit import checks as checks
    from kit.api.assertions import assert_same as assert_same
    from kit.api.compare import compare as compare
    from kit.api.explain import explain as explain
    from kit.api.explore import explore as explore
    from kit.api.record import record as record
    from kit.api.sweep import sweep as sweep

# Loaded on first use, so that `import kit` costs next to nothing.
_HOMES = {name: f"kit.api.{name}" for name in ("compare", "explain", "explore", "record", "sweep")}
_HOMES["assert_same"] = "kit.api.assertions"
__all__ = ["KitError", "checks", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "checks":
        return importlib.import_module("kit.checks")
    if name not in _HOMES:
        raise AttributeError(f"module 'kit' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
