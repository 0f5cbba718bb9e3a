"""Call a function of `numba_loops.py` as machine code.

Numba compiles it once for each processor and precision. From then on llvmlite alone loads it from the user's
cache, in a tenth of the time that Numba takes to start.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from kit.cache import kept_code
from kit.numeric import Array

Kinds = tuple[np.dtype[Any] | None, ...]  # of each argument's elements; None for a whole number

_SOURCES = ("machine_code", "numba_loops", "splits")  # a change in any of them makes new code
_loading = threading.Lock()


def call(loop: str, *arguments: Array | int) -> None:
    """Arrays go as pointers, so they must be contiguous. Other threads run meanwhile."""
    arrays = [argument if isinstance(argument, np.ndarray) else None for argument in arguments]
    assert all(array is None or array.flags.c_contiguous for array in arrays)
    with _loading:
        function, _ = _load(loop, tuple(None if array is None else array.dtype for array in arrays))
    function(*(each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments))


@cache
def _load(loop: str, kinds: Kinds) -> tuple[Callable[..., None], llvm.ExecutionEngine]:
    """The function, and the engine that owns its memory."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    machine = llvm.Target.from_default_triple().create_target_machine(**processor, opt=3, jit=True)
    sources = [Path(__file__).with_stem(name).read_bytes() for name in _SOURCES]
    identity = loop, kinds, sources, machine.triple, processor, llvmlite.__version__
    code = kept_code("scoring", identity, lambda: _compile(loop, kinds, machine))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(
        None, *(ctypes.c_int64 if kind is None else ctypes.c_void_p for kind in kinds)
    )
    return prototype(engine.get_function_address(loop)), engine


def _compile(loop: str, kinds: Kinds, machine: llvm.TargetMachine) -> bytes:
    import numba

    from kit.trees.scoring import numba_loops

    types = [numba.int64 if kind is None else numba.types.CPointer(numba.from_dtype(kind)) for kind in kinds]
    function = numba.cfunc(numba.void(*types), error_model="numpy")(getattr(numba_loops, loop))
    module = llvm.parse_assembly(function.inspect_llvm())
    module.get_function(function.native_name).name = loop
    # Optimised as a whole, it loses its calls into Numba's runtime, none of which it can reach.
    for part in module.functions:
        if not part.is_declaration and part.name != loop:
            part.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    needed = [
        part.name for part in module.functions if part.is_declaration and not part.name.startswith("llvm.")
    ]
    assert not needed, f"{loop} would not run without Numba: it calls {needed}"
    return machine.emit_object(module)
