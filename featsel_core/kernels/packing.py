"""Pack a weighted sum and its weight into one integer, so that a histogram update is a single addition.

    packed = weighted_sum × 2³² + weight,  with 0 ≤ weight < 2³¹

Adding packed integers adds both parts exactly, in any order. Viewed as two int32, the weight comes first.
"""

from featsel_core.arrays import Ints
from featsel_core.kernels.compilation import compile_inline

# The weights of all rows are scaled to this sum, which leaves headroom for rounding.
TOTAL_WEIGHT = 2**30


def pack_sums(weighted_sums: Ints, weights: Ints) -> Ints:
    return (weighted_sums << 32) + weights


# The compiled version, for one row inside a kernel.
pack_sum = compile_inline(pack_sums)


@compile_inline
def unpack_sum(packed: int) -> int:
    return packed >> 32


@compile_inline
def unpack_weight(packed: int) -> int:
    return packed & 0xFFFFFFFF
