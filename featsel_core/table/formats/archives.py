"""Extract a table from a gzip or zip file."""

import gzip
import io
import re
import zipfile
import zlib

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.messages import quote_list

CHUNK_BYTES = 1 << 24
WORKBOOK_PART = re.compile(r"xl/|content\.xml$|\[Content_Types\]\.xml$")
SYSTEM_FILE = re.compile(r"(^|/)(__MACOSX/|\.(?!\.?/)|Thumbs\.db$|desktop\.ini$)|/$")
DOCUMENTATION_FILE = re.compile(r"(?i)(^|/)(readme[^/]*|index)$|\.(md|pdf|docx?|html?|names|png|jpe?g)$")
# A member with such a name is the table only if there is no other candidate.
METADATA_FILE = re.compile(
    r"(?i)(^|/)(licen[cs]e|citation|codebook)(s?([-_][^/.]*)?(\.(txt|rst|cff|bib))?$|\.[^/]*$)"
)


def decompress_file(data: bytes, notes: list[str]) -> bytes:
    """Decompress zip or gzip `data`. Other data, including zipped workbooks, is returned unchanged."""
    if data.startswith(b"PK\x03\x04"):
        data = _extract_zip(data, notes)
    return _decompress_gzip(data) if data.startswith(b"\x1f\x8b") else data


def _extract_zip(data: bytes, notes: list[str]) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if any(map(WORKBOOK_PART.match, archive.namelist())):
                return data
            files = [name for name in archive.namelist() if not SYSTEM_FILE.search(name)]
            tables = [name for name in files if not DOCUMENTATION_FILE.search(name)]
            tables = [name for name in tables if not METADATA_FILE.search(name)] or tables
            if len(tables) != 1:
                raise InputError(
                    f"The zip file must contain one table, got {quote_list(tables or files) or 'none'}. "
                    "Extract it, and choose one."
                )
            if skipped := [name for name in files if name not in tables]:
                notes.append(f"Read {quote_list(tables)} from the zip file, not {quote_list(skipped)}.")
            size = archive.getinfo(tables[0]).file_size
            limits.check_bytes(size, limits.DECOMPRESSED_FILE)
            with archive.open(tables[0]) as member:
                return member.read(size)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(
            "The workbook or zip file is damaged or password-protected. Extract it, or save it again."
        ) from error


def _decompress_gzip(data: bytes) -> bytes:
    """Decompress in two passes. The first only counts bytes, so an oversized file uses no memory."""
    try:
        size = 0
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while block := stream.read(CHUNK_BYTES):
                size += len(block)
                limits.check_bytes(size, limits.DECOMPRESSED_FILE)
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("The gzip file is damaged or truncated. Download or compress it again.") from error
