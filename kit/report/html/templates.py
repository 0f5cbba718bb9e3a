"""The templates of every page, in which all text is escaped and cut to a length."""

from __future__ import annotations

import marshal
import sys
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from kit.cache import kept_code
from kit.report import palette, wording
from kit.report.tree_layout import COLUMNS
from kit.text import printable, shortened

ASSETS = Path(__file__).with_name("assets")
_LONGEST_TEXT = 2000


def inert(text: str, most: int) -> str:
    return shortened(printable(text), most)


def _cut(value: Any) -> Any:
    return inert(value, _LONGEST_TEXT) if isinstance(value, str) and not isinstance(value, Markup) else value


class _KeptLoader(jinja2.FileSystemLoader):
    """Compiling takes longer than a small report does, and Jinja's own cache would load a pickle."""

    def load(self, environment: jinja2.Environment, name: str, globals: Any = None) -> jinja2.Template:
        source, file, _ = self.get_source(environment, name)
        identity = source, file, Path(__file__).read_bytes(), jinja2.__version__, sys.version
        code = kept_code(
            "templates", identity, lambda: marshal.dumps(environment.compile(source, name, file))
        )
        return jinja2.Template.from_code(environment, marshal.loads(code), globals)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_KeptLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_cut,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": inert, "number": wording.number, "commas": "{:,}".format}
    environment.filters["cause_title"] = wording.cause_title
    environment.globals |= {"palette": palette, "diagram_columns": COLUMNS}
    return environment
