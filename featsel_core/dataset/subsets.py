"""Feature subsets as integer bitsets, which are compact, hashable and fast to recombine."""

from collections.abc import Iterable, Sequence

import numpy as np

from featsel_core.arrays import Bools, Ints

Subset = int


def pack_indices(columns: Iterable[int]) -> Subset:
    return sum({1 << int(column) for column in columns})


def pack_mask(mask: Bools) -> Subset:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def unpack_masks(subsets: Sequence[Subset], n_features: int) -> Bools:
    """Return boolean masks, indexed [subset, feature]."""
    byte_count = (n_features + 7) // 8
    packed = np.frombuffer(b"".join(subset.to_bytes(byte_count, "little") for subset in subsets), np.uint8)
    bits = np.unpackbits(
        packed.reshape(len(subsets), byte_count), axis=1, count=n_features, bitorder="little"
    )
    return bits.view(np.bool_)


def unpack_indices(subset: Subset) -> Ints:
    packed = np.frombuffer(subset.to_bytes((subset.bit_length() + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").nonzero()[0]
