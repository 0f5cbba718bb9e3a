"""H2O's own model files, without what they quote of the cluster and of where the rows came from.

They hold every option of its JVMs, those of JAVA_TOOL_OPTIONS too, and the names of the frames, which H2O
makes of a URL and its token. No list could say which of those are credentials, so all are overwritten.
"""

from __future__ import annotations

import io
import json
import re
import zipfile
from typing import Any

from kit.engines.h2o import facts
from kit.engines.h2o.jvm import REPRODUCIBLE
from kit.locations import without_credentials

_DETAILS = "experimental/modelDetails.json"
_SHORTEST_NAME = 16  # a shorter one has no room for a token, and could occur among a model's bytes by chance
# A calibrated model also names its columns' source, in keys that cannot be told from the bytes after them.
_SOURCE = re.compile(rb"\xff{4}((?!nfs:)[a-z0-9]+://[!-~]+)")


def masked_binary(model: Any, content: bytes) -> bytes | None:
    """None where something private would stay. Each text keeps its length, so the file still loads."""
    if any(options.encode() not in content for options in facts.jvm_options(model)):
        return None  # H2O wrote them in some other way
    for text in _private_texts(model):
        content = content.replace(text.encode(), _mask(text).encode())
    sources = [source.decode() for source in _SOURCE.findall(content)]
    return content if all(source == without_credentials(source) for source in sources) else None


def masked_mojo(model: Any, content: bytes) -> bytes:
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(copy, "w") as target:
        for entry in source.infolist():
            data = source.read(entry)
            target.writestr(entry, _masked_details(model, data) if entry.filename == _DETAILS else data)
    return copy.getvalue()


def _masked_details(model: Any, content: bytes) -> str:
    details = json.dumps(json.loads(content))  # so that each text is escaped as it is below
    for text in _private_texts(model):
        details = details.replace(json.dumps(text)[1:-1], _mask(text))
    return details


def _private_texts(model: Any) -> list[str]:
    """The longest first, as one may hold another."""
    names = {
        name for name in facts.frame_names(model) if name.endswith(".hex") and len(name) >= _SHORTEST_NAME
    }
    return sorted(names | set(facts.jvm_options(model)) - {"[]"}, key=len, reverse=True)


def _mask(text: str) -> str:
    """All but the one option that the record reads."""
    return REPRODUCIBLE.join("_" * len(part.encode()) for part in text.split(REPRODUCIBLE))
