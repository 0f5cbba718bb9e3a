"""Seeding the global generators of the libraries in use, without importing any."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def _seed_cupy(cupy: Any, seed: int) -> None:
    with suppress(cupy.cuda.runtime.CUDARuntimeError):  # it can be imported where there is no GPU
        cupy.random.seed(seed)


_SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "numpy.random": lambda module, seed: module.seed(seed),
    "cupy": _seed_cupy,
    "torch": lambda module, seed: module.manual_seed(seed),
    "tensorflow": lambda module, seed: module.random.set_seed(seed),
    "keras": lambda module, seed: module.utils.set_random_seed(seed),
    "mxnet": lambda module, seed: module.random.seed(seed),
    "paddle": lambda module, seed: module.seed(seed),
    "mlx.core": lambda module, seed: module.random.seed(seed),
}


class Generators:
    """While entered, it also seeds a library as it is imported, so that its first trial can be replayed."""

    def __init__(self) -> None:
        self._seed = 0
        self._finding: set[str] = set()

    def seed(self, seed: int) -> None:
        self._seed = seed
        random.seed(seed)
        for name in _SEEDERS:
            if name in sys.modules and (module := sys.modules[name]):
                _SEEDERS[name](module, seed)

    def __enter__(self) -> Generators:
        sys.meta_path.insert(0, self)
        return self

    def __exit__(self, *_: object) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in _SEEDERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = find_spec(name)
        finally:
            self._finding.discard(name)
        if spec is not None and spec.loader is not None and spec.has_location:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # one loader can serve a whole archive
                    _SEEDERS[name](sys.modules[name], self._seed)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
