"""How format-1.zip was made. Never make it again: it stands for the runs that users already have."""

import io
import shutil
import tempfile
import zipfile
from pathlib import Path

import msgspec

from kit.execute.experiment import run_cells
from kit.execute.matrix import expand
from kit.runs.store import write_run

ASKED = {
    "data": "synthetic-covertype:200",
    "target": "Cover_Type",
    "task": "classification",
    "features": ["Elevation", "Aspect", "Slope"],
    "valid": 0.25,
    "rounds": 2,
    "seed": 1,
    "threads": 1,
    "params": {"max_depth": 2},
}
NEUTRAL = {
    "host.name": "example",
    "host.container": "none",
    "os.libc": None,
    "python.executable": "/opt/reprokit/bin/python",
    **dict.fromkeys(("cpu.model", "cpu.features", "os.release", "blas.kernel", "git.commit", "git.dirty")),
}


def neutral_files(run):
    """H2O describes its JVM and machine in its binary model, and in the MOJO's experimental folder."""
    files = {name: run.read(name) for name in run.record.files if name != "model.bin"}
    if "model.zip" in files:
        with (
            zipfile.ZipFile(io.BytesIO(files["model.zip"])) as old,
            zipfile.ZipFile(kept := io.BytesIO(), "w") as new,
        ):
            for member in old.infolist():
                if not member.filename.startswith("experimental/"):
                    new.writestr(member, old.read(member))
        files["model.zip"] = kept.getvalue()
    return files


with tempfile.TemporaryDirectory() as folder:
    for engine in ("xgboost", "lightgbm", "h2o"):
        (run,) = run_cells(
            expand(ASKED | {"experiment": engine, "engine": engine}, {}, {}), store=f"{folder}/raw"
        )
        facts = {
            key: value for key, value in run.record.environment.items() if not key.startswith("variables.")
        }
        record = msgspec.structs.replace(run.record, environment=facts | NEUTRAL)
        write_run(f"{folder}/store", record, neutral_files(run))
    shutil.make_archive(str(Path(__file__).with_name("format-1")), "zip", f"{folder}/store")
