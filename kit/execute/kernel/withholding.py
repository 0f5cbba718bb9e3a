"""What may be stored of an executed notebook. The user's cells and errors can show their rows or secrets."""

from __future__ import annotations

import json
import linecache
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from kit.engines.parameters import scrubbed
from kit.execute.packaged import packaged
from kit.locations import without_credentials

if TYPE_CHECKING:
    from nbformat import NotebookNode

_KEEP_OUTPUT = "keep-output"
_WITHHELD = f"[Output is not stored, as it could hold data. Tag the cell {_KEEP_OUTPUT} to store it.]\n"
_LONGEST_ERROR = 200
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_PLACE = re.compile(r"\s*(Cell In ?\[\d+\], line \d+|File (?P<file>.+?\.pyx?):(?P<line>\d+))")
_QUOTATION = r"""(?<!\w)(?P<mark>['"])(?P<quoted>(?:\\.|.)*?)(?:(?P=mark)(?!\w)|$)"""
_WORD = r"""[^\s'"()\[\]{}.,:;?!]\S*?(?=[.,:;?!)\]}]*(?:\s|$))"""  # without the punctuation around it
_QUOTATION_OR_WORD = re.compile(f"{_QUOTATION}|{_WORD}")
_PLAIN_WORD = re.compile(r"[a-z_]{2,}(?:'[a-z]+)?")
_MORE_WORDS = "a allocate axis broadcast column columns dimension dtype input label labels rows shape unable"


def storable(notebook: NotebookNode) -> bytes:
    """Without credentials, and without the output of the user's own cells."""
    import nbformat

    notebook = nbformat.from_dict(scrubbed(notebook))
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        for error in (output for output in outputs if output.output_type == "error"):
            error.evalue = error_text(error, cell, notebook)
            # Only where it happened: IPython can be set to show each frame's variables.
            error.traceback = [*(place[1] for place in _places(error)), f"{error.ename}: {error.evalue}"]
        if _KEEP_OUTPUT not in cell.metadata.tags and cell.source not in _packaged_code():
            kept = [output for output in outputs if _is_harmless(output, cell.source)]
            if len(kept) < len(outputs):
                cell.outputs = [nbformat.v4.new_output("stream", name="stderr", text=_WITHHELD), *kept]
    return nbformat.v4.writes(notebook).encode(errors="replace") + b"\n"


def error_text(error: NotebookNode, cell: NotebookNode, notebook: NotebookNode) -> str:
    """An error's message, with `...` for all that is not known to come from code.

    What stays is what stands in the notebook's code, which is stored anyway, or in the failing library's, and
    the plain lower-case words of Python's manual. The kit's own messages put any value in quotation marks.
    """
    message = without_credentials(error.evalue).strip()
    if _KEEP_OUTPUT in cell.metadata.tags:
        return message
    sources = [each.source for each in notebook.cells if each.cell_type == "code"]
    code = without_credentials("\n".join([*sources, _library_source(error)]))
    is_own = error.ename == "KitError"
    start = message if is_own else message.partition("\n")[0][:_LONGEST_ERROR]

    def is_code(text: str) -> bool:
        # It takes a letter, as any small number is likely to stand somewhere in the code.
        return bool(re.search(r"[^\W\d]", text) and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", code))

    def shown(found: re.Match[str]) -> str:
        if found["mark"]:
            is_type = found["quoted"].isidentifier() and start.startswith(" object ", found.end())
            return found[0] if is_type or is_code(found["quoted"]) else "'...'"
        opens = start[: found.start()][-2:] in ("", "] ")  # the sentence, as after [Errno 2]
        word = found[0][0].lower() + found[0][1:] if opens else found[0]
        return found[0] if is_own or word in _manual_words() or is_code(found[0]) else "..."

    text = start if f"exit({start})" in code or is_code(start) else _QUOTATION_OR_WORD.sub(shown, start)
    return re.sub(r"\.\.\.( \.\.\.)+", "...", text if start == message else f"{text} ...")


def _places(error: NotebookNode) -> list[re.Match[str]]:
    return [place for entry in error.traceback if (place := _PLACE.match(_COLOUR.sub("", entry)))]


def _library_source(error: NotebookNode) -> str:
    """The lines around the innermost frame in an installed package. The user's modules may hold secrets."""
    for place in reversed(_places(error)):
        if "-packages/" in (place["file"] or ""):
            lines, at = linecache.getlines(str(Path(place["file"]).expanduser())), int(place["line"])
            return "".join(lines[max(0, at - 20) : at + 10])
    return ""


@cache
def _manual_words() -> set[str]:
    """Messages from compiled code have no source at hand, but share their words with the manual."""
    from pydoc_data.topics import topics

    return set(_PLAIN_WORD.findall(" ".join(topics.values()).lower())) | set(_MORE_WORDS.split())


def _is_harmless(output: NotebookNode, source: str) -> bool:
    """An error, or printed lines that each stand as a string in the cell's own source."""
    if output.output_type == "stream":
        return all(f'"{line}"' in source or f"'{line}'" in source for line in output.text.splitlines())
    return output.output_type == "error"


@cache
def _packaged_code() -> set[str]:
    files = packaged("notebooks").glob("train_*.ipynb")
    return {"".join(cell["source"]) for file in files for cell in json.loads(file.read_bytes())["cells"]}
