"""notebooks/compare.ipynb under plain papermill."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT
from tests.report.test_privacy import MARKERS, THRESHOLD, planted  # noqa: F401


def executed(folder, *, status=0, **parameters):
    """The outputs and the widget state."""
    arguments = [part for name, value in parameters.items() for part in ("-p", name, str(value))]
    done = subprocess.run(
        [sys.executable, "-m", "papermill", ROOT / "notebooks" / "compare.ipynb", "out.ipynb", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    notebook = json.loads((folder / "out.ipynb").read_text())
    return json.dumps([cell.get("outputs") for cell in notebook["cells"]]), json.dumps(
        notebook["metadata"].get("widgets")
    )


def test_an_experiment_leaves_a_summary_and_a_report(planted, tmp_path):  # noqa: F811
    outputs, state = executed(tmp_path, runs="recorded", store=Path(planted[0][0]).parent.parent)
    assert "text/html" in outputs
    for found in (outputs, state, (tmp_path / "comparison.html").read_text()):
        assert "Different" in found
        assert "MARKhost" in found


def test_redaction_covers_outputs_and_widget_state(planted, tmp_path):  # noqa: F811
    (a, b), data = planted
    report = tmp_path / "MARKfile.html"
    outputs, state = executed(tmp_path, a=a, b=b, data=data, html=report, tol="1e-3", redact="true")
    assert "not this notebook" in outputs
    for found in (outputs, state, report.read_text()):
        assert "Different" in found
        assert [marker for marker in (*MARKERS, THRESHOLD) if marker in found] == []


def test_redaction_covers_an_error(tmp_path):
    outputs, _ = executed(tmp_path, status=1, a="MARKfile", b="MARKfile", redact="True")
    assert "without redact" in outputs
    assert "MARKfile" not in outputs
