"""A JSON document with a format name, a version and a checksum of its content."""

import hashlib
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Any, TypeVar

from featsel_core.errors import InputError

Record = TypeVar("Record")
MAX_FILE_BYTES = 100_000_000
SIZE_LIMIT_TEXT = f"the limit of {MAX_FILE_BYTES // 10**6:,} MB"
_DECODING_ERRORS = (
    LookupError,
    TypeError,
    AttributeError,
    ValueError,
    OverflowError,
    RecursionError,
    zlib.error,
)


@dataclass(frozen=True)
class FileFormat:
    """`kind` is the content's key, and its name in messages. `size_hint` says how to make a file smaller."""

    kind: str
    version: int
    size_hint: str

    def encode(self, content: Any, library_versions: dict[str, str]) -> bytes:
        header = {
            "format": f"featsel-{self.kind}",
            "version": self.version,
            "made_with": library_versions,
            "checksum": compute_checksum(content),
        }
        data = _encode_json(header | {self.kind: content})
        if len(data) > MAX_FILE_BYTES:
            raise InputError(
                f"This {self.kind}'s file would be larger than {SIZE_LIMIT_TEXT}. {self.size_hint}"
            )
        return data

    def decode(
        self,
        data: bytes,
        restore: Callable[[Any, int], Record],
        find_inconsistency: Callable[[Record], str | None],
    ) -> Record:
        """Return `restore(content, version)`, or raise `InputError` if the file is corrupt or newer."""
        document, hint = self._parse_document(data), self._recovery_hint
        corrupt = f"The {self.kind} file is corrupt"
        try:
            if document["checksum"] != compute_checksum(document[self.kind]):
                raise InputError(f"Its checksum does not match: it was modified or corrupted. {hint}")
            record = restore(document[self.kind], document["version"])
        except (InputError, MemoryError) as error:
            raise InputError(f"The {self.kind} file cannot be opened. {error}") from error
        except _DECODING_ERRORS as error:
            raise InputError(f"{corrupt}: a field is missing or unreadable. {hint}") from error
        if inconsistency := find_inconsistency(record):
            raise InputError(f"{corrupt}: its record of {inconsistency} is inconsistent. {hint}")
        return record

    @property
    def _recovery_hint(self) -> str:
        return f"Use another copy, or save the {self.kind} again."

    def _parse_document(self, data: bytes) -> dict[str, Any]:
        kind, hint = self.kind, self._recovery_hint
        if len(data) > MAX_FILE_BYTES:
            raise InputError(
                f"The file is larger than {SIZE_LIMIT_TEXT} for a {kind} file. Choose a saved {kind}."
            )
        try:
            document = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise InputError(f"This is not a {kind} file, or it is corrupt or truncated. {hint}") from error
        name = document.get("format") if isinstance(document, dict) else None
        if name != f"featsel-{kind}":
            actual = {"featsel-run": " It is a run file.", "featsel-model": " It is a model file."}.get(
                str(name), ""
            )
            raise InputError(f"This is not a {kind} file.{actual} Choose the .json file of a saved {kind}.")
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise InputError(f"The {kind} file is corrupt: it has no format version. {hint}")
        if version > self.version:
            raise InputError(
                f"This {kind} file is in format {version}, which is newer than the format {self.version} "
                "that this program reads. Update the program to open it."
            )
        return document


def get_library_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "unknown"


def compute_checksum(content: Any) -> str:
    return hashlib.sha256(_encode_json(content)).hexdigest()


def _encode_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
