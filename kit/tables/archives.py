"""gzip and zip, unpacked in memory and never past a limit."""

from __future__ import annotations

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from kit.errors import KitError
from kit.text import listed

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
MAX_BYTES = 256 << 20
_MAX_RATIO = 100


def gunzip(content: bytes) -> bytes:
    whole = io.BytesIO()
    with unpacking(), gzip.open(io.BytesIO(content)) as stream:
        while piece := stream.read(1 << 22):
            whole.write(piece)
            _check_expansion(whole.tell(), len(content))
    return whole.getvalue()


class Zip:
    def __init__(self, content: bytes) -> None:
        with unpacking():
            self._archive, self._packed = zipfile.ZipFile(io.BytesIO(content)), len(content)
        self.names = [member.filename for member in self._archive.infolist() if not member.is_dir()]
        self._checked = False

    def read(self, name: str) -> bytes:
        if not self._checked:
            self.check()
        member = self._archive.getinfo(name)
        with unpacking(), self._archive.open(member) as stream:
            # Reading one byte more lets zipfile check the sum, and no false size make it read on.
            return stream.read(member.file_size + 1)

    def check(self) -> None:
        """Refuse an archive that is not safe to unpack. Its names can be listed all the same."""
        members = self._archive.infolist()
        _check_expansion(sum(member.file_size for member in members), self._packed)
        # zipfile puts no bound on what the other methods produce.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise KitError("the archive is not compressed with deflate: unpack it yourself")
        if len(set(self.names)) < len(self.names):
            raise KitError("the archive is damaged (it holds two files of one name): pack it again")
        self._checked = True


def unpack(content: bytes) -> bytes:
    """The one file in an archive. Other content comes back as it is."""
    if not content.startswith(ZIP):
        return gunzip(content) if content.startswith(GZIP) else content
    archive = Zip(content)
    if "[Content_Types].xml" in archive.names:
        raise KitError("this is an Excel workbook: save the sheet as CSV")
    files = [name for name in archive.names if not name.rpartition("/")[2].startswith(".")]
    if len(files) != 1:
        raise KitError(
            f"the archive holds {len(files)} files ({listed(files)}): unpack it and name the table"
        )
    return archive.read(files[0])


@contextmanager
def unpacking() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise KitError(
            f"the archive is damaged, cut short or locked, and cannot be unpacked ({str(error)[:200]}): "
            "copy it again"
        ) from None


def _check_expansion(expanded: int, packed: int) -> None:
    if expanded > (limit := max(MAX_BYTES, _MAX_RATIO * packed)):
        raise KitError(f"the archive expands past the limit of {limit:,} bytes: unpack it yourself")
