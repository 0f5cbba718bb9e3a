"""Reading a notebook, and what can be told from its code before it runs."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kit import locations
from kit.errors import KitError

if TYPE_CHECKING:
    from nbformat import NotebookNode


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
