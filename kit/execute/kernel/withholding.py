"""What may be stored of an executed notebook and of its error."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from kit.engines.parameters import scrubbed
from kit.execute.packaged import packaged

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
