"""A text file into a frame, in chunks of a known size, under keys that tell whose they are."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kit.engines.h2o.cluster import key_prefix, quietly

# H2O cuts an upload at 4 MiB, whatever chunk size it is given. This leaves room for a header and a last line.
LARGEST_UPLOAD = 4_000_000


@dataclass(frozen=True)
class Route:
    """How rows reach the cluster."""

    upload: bool = False  # its nodes may not see this machine's files
    chunk_size: int | None = None


def new_key(folder: Path) -> str:
    return key_prefix(folder) + secrets.token_hex(4)


def parse(file: Path, folder: Path, route: Route, **hints: Any) -> tuple[Any, int]:
    """The frame, and the bytes of the file in each of its chunks. `hints` go to `h2o.parse_setup`."""
    import h2o

    key = new_key(folder)
    with quietly():
        if route.upload:
            size = route.chunk_size or LARGEST_UPLOAD
            setup = h2o.parse_setup(_upload(file, size, folder / key), key, **hints | {"header": 1})
        else:
            setup = h2o.parse_setup(h2o.lazy_import(str(file)), key, **hints)
            size = setup["chunk_size"] = route.chunk_size or setup["chunk_size"]
        return h2o.parse_raw(setup, first_line_is_header=setup["check_header"]), size


def _upload(file: Path, size: int, scratch: Path) -> list[str]:
    """Each piece becomes one chunk."""
    import h2o

    keys = []
    try:
        for place, piece in enumerate(_pieces(file, size)):
            scratch.write_bytes(piece)
            keys.append(f"{scratch.name}_{place:09}")
            h2o.api(f"POST /3/PostFile?destination_frame={keys[-1]}", filename=str(scratch))
    finally:
        scratch.unlink(missing_ok=True)
    return keys


def _pieces(file: Path, size: int) -> Iterator[bytes]:
    """As in an import, a line goes with the line break before it. Each piece gets the header."""
    with file.open("rb") as text:
        header = text.readline()
        while rows := text.read(size - (text.tell() - 1) % size - 1) + text.readline():
            yield header + rows
