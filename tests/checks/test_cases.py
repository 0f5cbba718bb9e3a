"""The case notebooks assert their own findings, so executing them is the test."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from kit.execute.packaged import packaged
from kit.runs.store import find_runs

SWEEPS = {"case_flaky_seeds": 4, "case_tsne_hang": 3, "case_wrong_adjoint": 9}


@pytest.mark.parametrize("case", SWEEPS)
def test_the_fault_is_found_and_fixed_and_only_the_store_is_written(case, tmp_path):
    notebook = packaged("notebooks") / f"{case}.ipynb"
    cells = nbformat.read(notebook, 4).cells
    assert "re-creation" in cells[0].source
    assert not any(cell.get("outputs") for cell in cells)

    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", "-p", "store", "my store"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    assert [run.record.kind for run in find_runs(tmp_path / "my store")] == ["check"] * SWEEPS[case]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my store", "out.ipynb"]
    assert not Path(os.environ["REPROKIT_STORE"]).exists()
