"""Codecs for values that JSON cannot represent: non-finite floats, bitsets and arrays."""

import math
import zlib
from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from typing import Any, ClassVar

import numpy as np

from featsel_core.dataset.subsets import pack_indices, unpack_indices
from featsel_core.table.limits import MAX_COLUMNS

MAX_JSON_INTEGER = 2**53
# Subsets and arrays are compressed, so the file size does not bound their size in memory.
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_ARRAY_BYTES = 10_000_000


class Packed(ABC):
    """A value with a codec. `unpack` raises ValueError, TypeError, KeyError or zlib.error if malformed."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    @abstractmethod
    def pack(self) -> Any: ...

    @classmethod
    @abstractmethod
    def unpack(cls, stored: Any) -> tuple[Any, int]:
        """Return the decoded value, and the number of bytes that decoding allocated."""


class Score(Packed):
    def pack(self) -> float | str:
        return float(self.value) if math.isfinite(self.value) else str(float(self.value))

    @classmethod
    def unpack(cls, stored: Any) -> tuple[float, int]:
        if type(stored) not in (int, float) and stored not in ("nan", "inf", "-inf"):
            raise TypeError(f"A score must be a number, got {type(stored).__name__}.")
        return float(stored), 0


class Bitset(Packed):
    def pack(self) -> int | list[int] | str:
        """Encode as an integer up to MAX_JSON_INTEGER, else as the shorter of indices and base64."""
        subset = self.value
        if subset <= MAX_JSON_INTEGER:
            return int(subset)
        if 24 * subset.bit_count() < subset.bit_length():
            return list(unpack_indices(subset).tolist())
        return b64encode(subset.to_bytes((subset.bit_length() + 7) // 8, "little")).decode()

    @classmethod
    def unpack(cls, stored: Any) -> tuple[int, int]:
        if type(stored) is int and 0 <= stored <= MAX_JSON_INTEGER:
            return stored, 0
        if type(stored) is str:
            return int.from_bytes(b64decode(stored, validate=True), "little"), 0
        if type(stored) is not list or not all(
            type(index) is int and 0 <= index < MAX_COLUMNS for index in stored
        ):
            raise ValueError(f"A subset's indices must be integers from 0 to {MAX_COLUMNS - 1}.")
        return pack_indices(stored), max(stored, default=0) // 8


class FloatArray(Packed):
    TYPES: ClassVar[tuple[str, ...]] = ("<f4", "<f8")

    def pack(self) -> dict[str, Any]:
        return {
            "type": self.value.dtype.str,
            "data": b64encode(zlib.compress(self.value.tobytes(), 1)).decode(),
        }

    @classmethod
    def unpack(cls, stored: Any) -> tuple[np.ndarray, int]:
        if stored["type"] not in cls.TYPES:
            raise TypeError(f"An array's type must be one of {cls.TYPES}.")
        stream = zlib.decompressobj()
        data = stream.decompress(b64decode(stored["data"], validate=True), MAX_ARRAY_BYTES + 1)
        if not stream.eof:
            raise ValueError(f"An array is truncated or exceeds {MAX_ARRAY_BYTES:,} bytes.")
        return np.frombuffer(data, stored["type"]).copy(), len(data)


class IntArray(FloatArray):
    TYPES = ("|i1", "<i2", "<i4", "<i8")


class ShapedArray(FloatArray):
    """An array of floats or integers with any number of dimensions."""

    TYPES = FloatArray.TYPES + IntArray.TYPES

    def pack(self) -> dict[str, Any]:
        return {"shape": self.value.shape} | super().pack()

    @classmethod
    def unpack(cls, stored: Any) -> tuple[np.ndarray, int]:
        values, size = super().unpack(stored)
        return values.reshape(stored["shape"]), size


class Unpacker:
    """A msgspec `dec_hook` that limits one file's total decoded size to MAX_UNPACKED_BYTES."""

    def __init__(self) -> None:
        self._remaining_bytes = MAX_UNPACKED_BYTES

    def __call__(self, packed_type: type[Packed], stored: Any) -> Packed:
        value, size = packed_type.unpack(stored)
        self._remaining_bytes -= size
        if self._remaining_bytes < 0:
            raise MemoryError(
                f"Its decompressed size exceeds the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB."
            )
        return packed_type(value)
