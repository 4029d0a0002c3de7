"""A SIMD dot product that is bitwise reproducible on every CPU.

Auto-vectorization sums in the CPU's native vector width, so rounding differs between machines. Here the
vector width is fixed in the LLVM IR, and the compiler only chooses the registers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featsel_core.arrays import Floats
from featsel_core.kernels.compilation import compile_inline

VECTOR_WIDTH = 16


@compile_inline
def compute_dot(first: Floats, second: Floats) -> float:
    """Return Σ first[i] × second[i], with the length and dtype of `first`. Both must be contiguous."""
    total = _vector_dot(first, second, len(first) // VECTOR_WIDTH)
    for index in range(len(first) - len(first) % VECTOR_WIDTH, len(first)):
        total += first[index] * second[index]
    return total


def _build_vector_dot(_: Any, first: Any, second: Any, n_vectors: Any) -> Any:
    if first.layout != "C" or second.layout != "C":
        return None

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector_type = ir.VectorType(context.get_value_type(first.dtype), VECTOR_WIDTH)

        def load_vector(argument: int, index: Any) -> Any:
            array_type = signature.args[argument]
            data = context.make_array(array_type)(context, builder, values[argument]).data
            vectors = builder.bitcast(
                data, ir.VectorType(context.get_value_type(array_type.dtype), VECTOR_WIDTH).as_pointer()
            )
            loaded = builder.load(builder.gep(vectors, [index]), align=4)
            return loaded if loaded.type == vector_type else builder.fpext(loaded, vector_type)

        sums = cgutils.alloca_once_value(builder, ir.Constant(vector_type, None))
        with cgutils.for_range(builder, values[2]) as loop:
            products = builder.fmul(load_vector(0, loop.index), load_vector(1, loop.index))
            builder.store(builder.fadd(builder.load(sums), products), sums)
        return _sum_pairwise(builder, builder.load(sums))

    return first.dtype(first, second, types.intp), generate_code


_vector_dot: Any = intrinsic(_build_vector_dot)


def _sum_pairwise(builder: Any, vector: Any) -> Any:
    while half := vector.type.count // 2:
        low, high = (
            ir.Constant(ir.VectorType(ir.IntType(32), half), [*range(start, start + half)])
            for start in (0, half)
        )
        vector = builder.fadd(
            builder.shuffle_vector(vector, vector, low), builder.shuffle_vector(vector, vector, high)
        )
    return builder.extract_element(vector, ir.IntType(32)(0))
