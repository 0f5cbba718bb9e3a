"""Reading a notebook, and what can be told from its code before it runs."""

from __future__ import annotations

import ast
import hashlib
import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kit import locations
from kit.errors import KitError

if TYPE_CHECKING:
    from nbformat import NotebookNode

_MAGIC = re.compile(r"(?m)^( *)[%!].*")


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
    # papermill's values come after the parameters cell, or first where there is none.
    start = next((at + 1 for at, cell in enumerate(code) if "parameters" in cell.metadata.tags), 0)
    others = "\n".join(cell.source for cell in code if "parameters" not in cell.metadata.tags)
    for key in keys:
        is_read = re.search(rf"\b{key}\b|\b(globals|locals|vars)\(\)", others)
        if not is_read or _is_overwritten(key, code[start:]):
            raise KitError(
                f"{locations.without_credentials(location)} would ignore {key}: "
                "set it only in a cell tagged `parameters`, and use it in a later cell"
            )


def _is_overwritten(key: str, cells: Iterable[NotebookNode]) -> bool:
    """Whether the first statement that names the key gives it a value without reading the one it had."""
    for cell in cells:
        try:
            statements = ast.parse(_MAGIC.sub(r"\1pass", cell.source)).body
        except SyntaxError:
            continue
        for statement in statements:
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name) and node.id == key]
            if names:
                is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
                return is_assignment and all(isinstance(name.ctx, ast.Store) for name in names)
    return False
