"""Decode text files, and dispatch to the ARFF, JSON or delimited reader."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

import chardet
import pyarrow as pa

from featsel_core.errors import InputError
from featsel_core.table.format_names import READABLE_FORMATS
from featsel_core.table.formats.arff import read_arff
from featsel_core.table.formats.delimited import read_delimited
from featsel_core.table.formats.json_records import JSON_START, read_json_records
from featsel_core.table.grid import Grid
from featsel_core.table.messages import quote_list
from featsel_core.table.options import ReadOptions
from featsel_core.table.plan.records import FindingKind, build_read_question

# The encodings that spreadsheets and databases write. Rarer ones would only cause false detections.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "cp949", "gb18030"),
)
WESTERN_ENCODING = "cp1252"
# Symbols such as £ fit several encodings about equally well, and most such files are cp1252.
WESTERN_CONFIDENCE_BONUS = 0.01
BLOCK_BYTES = 1 << 16
MAX_SAMPLED_CELLS = 5000
CELL = re.compile(rb'[^,;\t\r\n"]+')
ARFF_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)


def read_text(data: bytes, options: ReadOptions) -> Grid:
    sample_size = 0 if options.encoding else MAX_SAMPLED_CELLS
    non_ascii_cells = list(dict.fromkeys(islice(_iter_non_ascii_cells(data), sample_size)))
    encoding = options.encoding or _detect_encoding(data, non_ascii_cells)
    try:
        encoding = codecs.lookup(encoding).name
        utf8 = _as_utf8(data, encoding).removeprefix(codecs.BOM_UTF8)
    except LookupError as error:
        raise InputError(
            f"encoding must be a text encoding such as utf-8 or cp1252, got {encoding!r}.", "encoding"
        ) from error
    except (UnicodeError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The file is not {encoding} text. Choose another encoding, or save the file as CSV UTF-8."
        ) from error
    if ARFF_START.match(utf8):
        grid = read_arff(utf8.decode(), encoding, None if options.transpose else options.drop_rows)
    elif JSON_START.match(utf8):
        grid = read_json_records(utf8, encoding)
    else:
        grid = read_delimited(utf8, options, encoding)
    if non_ascii_cells and not encoding.startswith("utf"):
        _report_encoding(grid, encoding, non_ascii_cells[:3])
    return grid


def _as_utf8(data: bytes, encoding: str) -> bytes:
    if encoding not in ("utf-8", "utf-8-sig"):
        return data.decode(encoding).encode()
    # Validate without copying: decoding would copy a large file twice.
    offsets = pa.array([0, len(data)], pa.int32()).buffers()[1]
    pa.StringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
    return data


def _iter_non_ascii_cells(data: bytes) -> Iterator[bytes]:
    """Yield the non-ASCII cells of the whole file. Only these distinguish encodings."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        if not (block := data[start:end]).isascii():
            yield from (cell[0] for cell in CELL.finditer(block) if not cell[0].isascii())
        start = end


def _detect_encoding(data: bytes, non_ascii_cells: list[bytes]) -> str:
    """Detect the encoding with chardet from the non-ASCII cells, which digits would outweigh.

    A file with NUL bytes is sampled from its start instead, because their offsets identify UTF-16 and UTF-32.
    """
    head = data[:BLOCK_BYTES]
    sample = head if b"\0" in head else b" ".join([*non_ascii_cells, b""])
    detections = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=("ascii", *ENCODINGS),
        no_match_encoding="utf-8",
    )
    bonus: dict[str | None, float] = {WESTERN_ENCODING: WESTERN_CONFIDENCE_BONUS}
    best = max(detections, key=lambda result: result["confidence"] + bonus.get(result["encoding"], 0))
    if best["encoding"] is None:
        raise InputError(
            f"The file is not a table that can be read. Save it as {READABLE_FORMATS}, "
            "or specify its encoding if it is text."
        )
    return "utf-8" if best["encoding"] == "ascii" else best["encoding"]


def _report_encoding(grid: Grid, encoding: str, cells: list[bytes]) -> None:
    decoded, western = (
        quote_list([cell.decode(name, "replace") for cell in cells]) for name in (encoding, WESTERN_ENCODING)
    )
    message = f"The encoding {encoding} was inferred, and gives {decoded}."
    grid.notes.append(f"{message} If that looks wrong, choose another.")
    if decoded != western and encoding.startswith("cp125"):
        reason = f"{message} The Western European encoding, {WESTERN_ENCODING}, gives {western}."
        action = f"Read it as {WESTERN_ENCODING}"
        grid.questions.append(
            build_read_question(FindingKind.ENCODING, reason, action, encoding=WESTERN_ENCODING)
        )
