"""The machine and the software of this process, as far as they can change a result. None means unknown."""

from __future__ import annotations

import math
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from threadpoolctl import threadpool_info

from kit.cores import usable_cores
from kit.locations import Location

# By the name that imports them, and the name that installs them.
PACKAGES = {
    **{name: name for name in ("xgboost", "lightgbm", "h2o", "numpy", "pandas", "scipy", "pyarrow")},
    **{name: name for name in ("polars", "numba", "dask", "distributed", "cupy", "cudf", "torch")},
    "sklearn": "scikit-learn",
}
VARIABLES = (
    *("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OMP_DYNAMIC", "OMP_SCHEDULE", "OMP_PROC_BIND", "OMP_PLACES"),
    *("OPENBLAS_NUM_THREADS", "OPENBLAS_CORETYPE", "MKL_NUM_THREADS", "MKL_CBWR", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "NPY_DISABLE_CPU_FEATURES", "PYTHONHASHSEED"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUBLAS_WORKSPACE_CONFIG", "NVIDIA_TF32_OVERRIDE"),
)
_ARITHMETIC_FEATURE = re.compile(r"s?sse|avx|fma|f16c|neon|asimd|fphp|sve|vsx|vx")
_CGROUP = Path("/sys/fs/cgroup")


def capture(*, folder: Location | None = None) -> dict[str, Any]:
    """Call it after training, when the libraries are loaded. `folder` is where git is asked."""
    sections: dict[str, dict[str, Any]] = {
        "host": {"name": platform.node() or None, "container": _container()},
        "cpu": {
            "model": _cpu_model(),
            "architecture": platform.machine() or None,
            "features": _cpu_features(),
            "cores": visible_cores(),
        },
        "os": {
            "name": platform.system() or None,
            "release": platform.release() or None,
            "libc": " ".join(platform.libc_ver()).strip() or None,
        },
        "python": {"version": platform.python_version(), "executable": sys.executable or None},
        "packages": _packages(),
        **_thread_pools(),
        "gpu": _gpu(),
        "variables": {name: os.environ[name] for name in VARIABLES if name in os.environ},
        "git": _git(folder),
    }
    return {f"{section}.{key}": value for section, facts in sections.items() for key, value in facts.items()}


@cache
def distribution(library: ModuleType) -> dict[str, str | None]:
    """Which package the imported files came from, such as xgboost-cpu, and the platform it was built for."""
    site = Path(str(library.__file__)).parent.parent
    installed = map(metadata.PathDistribution, site.glob(f"{library.__name__}*.dist-info"))
    found = [
        package
        for package in installed
        if any(file.parts == (library.__name__, "__init__.py") for file in package.files or ())
    ]
    if len(found) != 1:  # two that own the same files do not tell which was written last
        return {"build.distribution": None, "build.wheel": None}
    tags = re.findall(r"(?m)^Tag: (\S+)", found[0].read_text("WHEEL") or "")
    return {"build.distribution": found[0].name.replace("_", "-"), "build.wheel": " ".join(tags) or None}


def openmp_threads() -> int | None:
    """How many threads a library gets that asks OpenMP for all of them."""
    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"]
    return pools[0] if len(set(pools)) == 1 else None


def visible_cores() -> int:
    """The processors that this process may use, within its container's quota."""
    cores = usable_cores()
    own = re.search(r"(?m)^0::/(.*)", _text("/proc/self/cgroup"))
    group = Path(own[1] if own else "")
    quotas = [_text(_CGROUP / folder / "cpu.max") for folder in (group, *group.parents)]
    quotas.append(_text(_CGROUP / "cpu/cpu.cfs_quota_us") + _text(_CGROUP / "cpu/cpu.cfs_period_us"))
    shares = (re.match(r"(\d+)\s+(\d+)", quota) for quota in quotas)
    return min([cores, *(math.ceil(int(share[1]) / int(share[2])) for share in shares if share)])


def _text(path: Path | str) -> str:
    try:
        return Path(path).read_text("utf-8", "replace")
    except OSError:
        return ""


def _output(*command: str, folder: Location | None = None) -> str | None:
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()


def _container() -> str:
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return "kubernetes"
    markers = {"/run/.containerenv": "podman", "/.dockerenv": "docker", "/.singularity.d": "apptainer"}
    for marker, name in markers.items():
        with suppress(OSError):
            if Path(marker).exists():
                return name
    found = re.search("docker|containerd|lxc", _text("/proc/1/cgroup"))
    return found[0] if found else "none"


def _cpu_model() -> str | None:
    if sys.platform == "darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string")
    if sys.platform == "win32":
        return platform.processor() or None
    # ARM processors give a maker's and a part's number in place of a name.
    found = re.findall(r"(?m)^(?:model name|CPU implementer|CPU part)\s*: (.+)", _text("/proc/cpuinfo"))
    return " ".join(dict.fromkeys(found)) or None


def _cpu_features() -> str | None:
    if listed := re.search(r"(?mi)^(?:flags|features)\s*: (.+)", _text("/proc/cpuinfo")):
        flags = listed[1].split()
    else:
        probed = getattr(import_module("numpy._core._multiarray_umath"), "__cpu_features__", {})
        flags = [flag.lower() for flag, present in probed.items() if present]
    return " ".join(sorted(filter(_ARITHMETIC_FEATURE.match, flags))) or None


def _packages() -> dict[str, str | None]:
    """From the loaded modules: what is installed may be shadowed, or may have changed since the import."""
    loaded = {name: sys.modules.get(module) for module, name in PACKAGES.items()}
    versions = {name: getattr(module, "__version__", None) for name, module in loaded.items() if module}
    versions["reprokit"] = None
    with suppress(metadata.PackageNotFoundError):
        versions["reprokit"] = metadata.version("reprokit")
    return {name: version and str(version) for name, version in versions.items()}


def _thread_pools() -> dict[str, dict[str, Any]]:
    """Wheels bring their own copies, so each fact joins the distinct values of all that are loaded."""
    pools = threadpool_info()

    def facts(api: str, **fields: str) -> dict[str, Any]:
        found = [pool for pool in pools if pool["user_api"] == api]
        distinct = {
            key: sorted({pool[field] for pool in found if pool.get(field) is not None})
            for key, field in fields.items()
        }
        joined = {key: v[0] if len(v) == 1 else " ".join(map(str, v)) or None for key, v in distinct.items()}
        return joined if found else {"library": "none"}

    return {
        "openmp": facts("openmp", library="prefix", threads="num_threads"),
        "blas": facts(
            "blas", library="internal_api", version="version", kernel="architecture", threads="num_threads"
        ),
    }


def _gpu() -> dict[str, Any]:
    """The GPUs of the machine. `variables.CUDA_VISIBLE_DEVICES` says which of them the process may use."""
    import pynvml as nvml

    absent = {"name": "none", "count": 0, "driver": "none", "driver_cuda": "none"}
    try:
        nvml.nvmlInit()
        try:
            devices = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
            cuda = nvml.nvmlSystemGetCudaDriverVersion()
            return {
                "name": ", ".join(sorted(set(map(nvml.nvmlDeviceGetName, devices)))) or "none",
                "count": len(devices),
                "driver": nvml.nvmlSystemGetDriverVersion(),
                "driver_cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
            }
        finally:
            nvml.nvmlShutdown()
    except nvml.NVMLError as error:
        no_driver = error.value in (nvml.NVML_ERROR_LIBRARY_NOT_FOUND, nvml.NVML_ERROR_DRIVER_NOT_LOADED)
        return absent if no_driver else dict.fromkeys(absent)


def _git(folder: Location | None) -> dict[str, Any]:
    """Dirty means that a tracked file has changed."""
    git = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
    status = (
        _output(*git, "status", "--porcelain=v2", "--branch", "--untracked-files=no", folder=folder) or ""
    )
    commit = re.search(r"(?m)^# branch\.oid ([0-9a-f]+)$", status)
    if commit is None:
        return {"commit": None, "dirty": None}
    return {"commit": commit[1], "dirty": any(not line.startswith("#") for line in status.splitlines())}
