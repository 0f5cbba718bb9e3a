"""Notebooks: the packaged ones, reading one, and what of an executed one may be stored."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kit import locations
from kit.engines.parameters import scrubbed
from kit.errors import KitError

if TYPE_CHECKING:
    from nbformat import NotebookNode

_QUOTATION = re.compile(r"""(?<!\w)(?:'[^']*(?:'|$)|"[^"]*(?:"|$))""")
_QUOTING_CODE = (
    "NameError",
    "AttributeError",
    "ImportError",
    "ModuleNotFoundError",
    "FileNotFoundError",
    "TypeError",
)
KEEP_OUTPUT = "keep-output"
_LONGEST_ERROR = 200
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_FRAME = re.compile(r"\s*(Cell In ?\[|File )")
_WITHHELD = f"[Output is not stored, as it could hold data. Tag the cell {KEEP_OUTPUT} to store it.]\n"


def packaged(folder: str) -> Path:
    """`notebooks` or `parameters`: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def copy_packaged(destination: Path) -> dict[Path, str]:
    """What became of each file: `copied`, `unchanged`, or `kept` where the user's own differs."""
    done = {}
    for folder in ("notebooks", "parameters"):
        for source in sorted(packaged(folder).glob("[!.]*.*")):
            target = destination / folder / source.name
            try:
                if target.exists() or target.is_symlink():
                    same = target.is_file() and target.read_bytes() == source.read_bytes()
                    done[target] = "unchanged" if same else "kept"
                else:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)
                    done[target] = "copied"
            except OSError as error:
                raise KitError(f"cannot write {target}: {error.strerror}") from None
    return done


def read_notebook(location: str) -> NotebookNode:
    import nbformat

    content = locations.read_bytes(location)
    try:
        notebook = nbformat.v4.upgrade(nbformat.convert(nbformat.reader.reads(content), 4))
        notebook.metadata.papermill = {}
        for cell in notebook.cells:
            cell.metadata.setdefault("tags", [])
            cell.metadata.papermill = {}
    except Exception:
        raise KitError(f"{locations.without_credentials(location)} is not a Jupyter notebook") from None
    return notebook


def code_digest(notebook: NotebookNode) -> str:
    """Of the code alone: not of prose, outputs, or the values that papermill injected."""
    cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())]
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    return hashlib.sha256(json.dumps(code).encode()).hexdigest()[:16]


def check_reads(notebook: NotebookNode, location: str, keys: Iterable[str]) -> None:
    """Runs that differ only in a parameter that nothing reads would agree, and prove nothing."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    declared = "\n".join(cell.source for cell in code if "parameters" in cell.metadata.tags)
    anywhere = "\n".join(cell.source for cell in code)
    for key in keys:
        # Without a parameters cell, papermill's values come first, and any assignment overrides them.
        overridden = not declared and re.search(rf"^{key}\s*(:.*)?=(?!=)", anywhere, re.MULTILINE)
        if overridden or not re.search(rf"\b{key}\b", anywhere):
            raise KitError(
                f"{locations.without_credentials(location)} would ignore {key}: "
                "give it a default in a cell tagged `parameters`, and use it"
            )


def storable(notebook: NotebookNode) -> bytes:
    """Without credentials, and without the output of the user's own cells, which may show their rows."""
    import nbformat

    notebook = nbformat.from_dict(scrubbed(notebook))
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                output.evalue = error_text(output)
                frames = [entry for entry in output.traceback if _FRAME.match(_COLOUR.sub("", entry))]
                output.traceback = [*frames, f"{output.ename}: {output.evalue}"]
        if (
            cell.get("outputs")
            and KEEP_OUTPUT not in cell.metadata.tags
            and cell.source not in _packaged_code()
        ):
            kept = [output for output in cell.outputs if _harmless(output, cell.source)]
            if len(kept) < len(cell.outputs):
                kept.insert(
                    0, nbformat.from_dict({"output_type": "stream", "name": "stderr", "text": _WITHHELD})
                )
            cell.outputs = kept
    return nbformat.v4.writes(notebook).encode(errors="replace") + b"\n"


def error_text(output: Any) -> str:
    """Libraries quote the rows that they could not use, so neither later lines nor quotations are kept."""
    if output.ename == "KitError":
        return output.evalue
    start = output.evalue.strip().partition("\n")[0][:_LONGEST_ERROR]
    cut = "" if start == output.evalue.strip() else " ..."
    # These quote names from the code, which are what it takes to mend it.
    return (start if output.ename in _QUOTING_CODE else _QUOTATION.sub("'...'", start)) + cut


def _harmless(output: Any, source: str) -> bool:
    """An error, or printed text that stands in the cell's own source."""
    if output.output_type == "stream":
        return all(line in source for line in output.text.splitlines())
    return output.output_type == "error"


@cache
def _packaged_code() -> set[str]:
    files = packaged("notebooks").glob("train_*.ipynb")
    return {"".join(cell["source"]) for file in files for cell in json.loads(file.read_bytes())["cells"]}
