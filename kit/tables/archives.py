"""The one file inside a gzip or zip archive."""

from __future__ import annotations

import gzip
import io
import zipfile
import zlib

from kit.errors import KitError

MAX_BYTES = 256 << 20
_MAX_RATIO = 100


def expansion_limit(packed: int) -> int:
    """How many bytes an archive of this size may expand to."""
    return max(MAX_BYTES, _MAX_RATIO * packed)


def unpack(content: bytes) -> bytes:
    """Other content comes back as it is."""
    limit = expansion_limit(len(content))
    try:
        if content.startswith(b"\x1f\x8b"):
            return _gunzip(content, limit)
        if content.startswith(b"PK\x03\x04"):
            return _unzip(content, limit)
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise KitError(f"the archive cannot be unpacked ({error}): copy it again, or unpack it") from None
    return content


def _gunzip(content: bytes, limit: int) -> bytes:
    whole = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as stream:
        while piece := stream.read(1 << 22):
            whole.write(piece)
            if whole.tell() > limit:
                raise _too_large(limit)
    return whole.getvalue()


def _unzip(content: bytes, limit: int) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise KitError("this is an Excel workbook: save the sheet as CSV")
        files = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.rpartition("/")[2].startswith(".")
        ]
        if len(files) != 1:
            listed = ", ".join(member.filename for member in files[:5])
            raise KitError(f"the archive holds {len(files)} files ({listed}): unpack it and name the table")
        if files[0].file_size > limit:
            raise _too_large(limit)
        if files[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile puts no bound on what the other methods produce.
            raise KitError("the archive is not compressed with deflate: unpack it and name the table")
        with archive.open(files[0]) as stream:
            return stream.read(files[0].file_size + 1)


def _too_large(limit: int) -> KitError:
    return KitError(f"the archive expands past the limit of {limit:,} bytes: unpack it and name the table")
