"""SIMD vectors for kernels: `WIDTH` numbers that one instruction works on at once.

Numba vectorises only plain loops. This teaches it LLVM's portable vector type, with the usual operators;
a scalar operand is repeated in every element. LLVM picks the instructions for the machine at hand, and the
results are the same on all of them. Indexes are never negative, and arrays are flat and contiguous.
"""

import operator
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once, do_boundscheck, get_or_insert_function
from numba.core.typing import signature as typed_signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from engine.kernels.jit import CHECKS_BOUNDS, inline

WIDTH = 16
type Vector = Any
type Emitter = tuple[Any, Callable[..., Any]]  # the result's type, and what builds its code


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), WIDTH))


class Code:
    """LLVM's instruction builder, with the few shortcuts that the operations below share."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.ir, self.types, self.values = context, builder, signature.args, arguments
        self.result = context.get_value_type(signature.return_type)

    def has(self, feature: str) -> bool:
        """Whether the processor has this extension."""
        return f"+{feature}" in self.context.codegen().magic_tuple()[2].split(",")

    def scalar(self, position: int, dtype: Any = types.int64) -> Any:
        return self.context.cast(self.ir, self.values[position], self.types[position], dtype)

    def vector(self, position: int, dtype: Any) -> Any:
        if isinstance(self.types[position], VectorType):
            return self.values[position]
        return self.repeat(self.scalar(position, dtype))

    def repeat(self, value: Any) -> Any:
        blank = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
        return self.shuffle(self.ir.insert_element(blank, value, _INT32(0)), [0] * WIDTH)

    def shuffle(self, vector: Any, order: list[int]) -> Any:
        return self.ir.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(order)), order))

    def address(self, pointee: Any, offset: Any = None, n_bytes: Any = None) -> Any:
        """`offset` bytes after `array[at]`, for the first two arguments. `n_bytes` there will be used."""
        array = self.context.make_array(self.types[0])(self.context, self.ir, self.values[0])
        offset, item = offset or _INT64(0), _INT64(self.context.get_abi_sizeof(array.data.type.pointee))
        if CHECKS_BOUNDS:
            first = self.ir.add(self.ir.mul(self.scalar(1), item), offset)
            stop = self.ir.add(first, n_bytes or _INT64(self.context.get_abi_sizeof(pointee)))
            for end in first, stop:
                do_boundscheck(
                    self.context, self.ir, end, self.ir.add(self.ir.mul(array.nitems, item), _INT64(1))
                )
        start = self.ir.bitcast(self.ir.gep(array.data, [self.scalar(1)]), ir.IntType(8).as_pointer())
        return self.ir.bitcast(self.ir.gep(start, [offset]), pointee.as_pointer())

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.ir.call(get_or_insert_function(self.ir.module, signature, f"llvm.{name}"), arguments)

    def indexes(self, position: int) -> list[Any]:
        elements = (self.ir.extract_element(self.values[position], _INT32(at)) for at in range(WIDTH))
        return [self.ir.zext(index, _INT64) for index in elements]

    def cells(self, dtype: Any) -> list[tuple[Any, Any]]:
        """Each element's address and value, for the arguments of `scatter`."""
        values, size = self.vector(3, dtype), _INT64(dtype.bitwidth // 8)
        return [
            (
                self.address(values.type.element, self.ir.mul(index, size)),
                self.ir.extract_element(values, _INT32(at)),
            )
            for at, index in enumerate(self.indexes(2))
        ]

    def widen(self, value: Any, dtype: Any) -> Any:
        return self.context.cast(self.ir, value, dtype, _widest(dtype))

    def bits(self, mask: Any) -> Any:
        """A mask as an integer, with element 0 in its lowest bit."""
        return self.ir.zext(self.ir.bitcast(mask, ir.IntType(mask.type.count)), _INT64)


_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_MASK = VectorType(types.boolean)


def _operation(describe: Callable[..., Emitter]) -> Callable[..., Any]:
    """Make a function for kernels out of one that takes its arguments' types and returns an `Emitter`."""

    @wraps(describe)
    def define(_typing: Any, *argument_types: Any) -> Any:
        result, emit = describe(*argument_types)

        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = emit(Code(context, builder, signature, arguments))
            return context.get_dummy_value() if result == types.void else value

        return typed_signature(result, *argument_types), build

    # Numba reads the parameters from the signature, and expects its typing context first.
    typing = Parameter("_typing", Parameter.POSITIONAL_OR_KEYWORD)
    define.__signature__ = Signature([typing, *signature(describe).parameters.values()])  # type: ignore[attr-defined]
    operation: Callable[..., Any] = intrinsic(prefer_literal=True)(define)
    return operation


def _widest(dtype: Any) -> Any:
    """Scalars come out as int64 or float64, since numba cannot merge tuples that differ in a width."""
    return types.float64 if isinstance(dtype, types.Float) else types.int64


def _name(vector: Any) -> str:
    return f"v{vector.type.count}{vector.type.element.intrinsic_name}"


def _dtype(*operands: Any) -> Any:
    return next(operand.dtype for operand in operands if isinstance(operand, VectorType))


def _compare(code: Code, symbol: str, left: Any, right: Any) -> Any:
    is_whole = isinstance(left.type.element, ir.IntType)
    compare_floats = code.ir.fcmp_unordered if symbol == "!=" else code.ir.fcmp_ordered  # NaN as in Python
    return (code.ir.icmp_signed if is_whole else compare_floats)(symbol, left, right)


def _define_operator(functions: list[Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def infer(left: Any, right: Any) -> Any:
        kinds = {operand for operand in (left, right) if isinstance(operand, VectorType)}
        return None if len(kinds) != 1 else _MASK if gives_mask else kinds.pop()

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, dtype = Code(context, builder, signature, arguments), _dtype(*signature.args)
        return emit(code, code.vector(0, dtype), code.vector(1, dtype))

    for function in functions:
        type_callable(function)(lambda _context: infer)
        for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
            lower_builtin(function, *operands)(build)


def _as_signs(code: Code, mask: Any) -> Any:
    """A mask as int32s, behind a fence. Without mask registers, LLVM would pack it to bytes and back."""
    whole, singles = ir.VectorType(_INT32, WIDTH), ir.VectorType(ir.FloatType(), WIDTH)
    signs = code.ir.bitcast(code.ir.sext(mask, whole), singles)
    return code.ir.bitcast(code.call(f"arithmetic.fence.{_name(signs)}", singles, signs), whole)


def _define_arithmetic(name: str, for_integers: str, for_floats: str) -> None:
    def emit(code: Code, left: Any, right: Any) -> Any:
        is_whole = isinstance(left.type.element, ir.IntType)
        operate = getattr(code.ir, for_integers if is_whole else for_floats)
        if left.type.element == ir.IntType(1) and not code.has("avx512f"):
            signs = operate(_as_signs(code, left), _as_signs(code, right))
            return code.ir.icmp_signed("<", signs, signs.type(None))
        return operate(left, right)

    _define_operator([getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")], emit)


def _define_comparison(function: Any, symbol: str) -> None:
    _define_operator([function], lambda code, left, right: _compare(code, symbol, left, right), True)


_define_arithmetic("add", "add", "fadd")
_define_arithmetic("sub", "sub", "fsub")
_define_arithmetic("mul", "mul", "fmul")
_define_arithmetic("truediv", "sdiv", "fdiv")
_define_arithmetic("and_", "and_", "and_")
_define_arithmetic("or_", "or_", "or_")
_define_arithmetic("xor", "xor", "xor")
_define_arithmetic("lshift", "shl", "shl")
_define_arithmetic("rshift", "lshr", "lshr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")


@_operation
def repeat(value: Any) -> Emitter:
    """`value` in every element."""
    return VectorType(types.unliteral(value)), lambda code: code.repeat(code.values[0])


@_operation
def positions() -> Emitter:
    """0, 1, 2, ... as int32."""
    return VectorType(types.int32), lambda code: ir.Constant(code.result, list(range(WIDTH)))


@_operation
def load(array: Any, at: Any) -> Emitter:
    """`array[at : at + WIDTH]`, all of which must exist."""
    return VectorType(array.dtype), lambda code: code.ir.load(code.address(code.result), align=1)


@_operation
def load_where(array: Any, at: Any, chosen: Any) -> Emitter:
    """Like `load`, but reads only the chosen elements, which must come first. The others are 0."""

    def emit(code: Code) -> Any:
        n_bytes = code.ir.mul(code.ir.ctpop(code.bits(code.values[2])), _INT64(array.dtype.bitwidth // 8))
        source, zeros = code.address(code.result, n_bytes=n_bytes), code.result(None)
        return code.call(
            f"masked.load.{_name(zeros)}.p0", code.result, source, _INT32(1), code.values[2], zeros
        )

    return VectorType(array.dtype), emit


@_operation
def store(array: Any, at: Any, vector: Any) -> Emitter:
    """Set `array[at : at + WIDTH]`."""
    return types.void, lambda code: code.ir.store(code.values[2], code.address(code.values[2].type), align=1)


@_operation
def store_chosen(array: Any, at: Any, vector: Any, chosen: Any) -> Emitter:
    """Write the chosen elements side by side from `array[at]` on. The rest of WIDTH entries may be spoilt."""

    def emit(code: Code) -> None:
        write = _compress if code.has("avx512f") else _permute if code.has("avx2") else _write_one_by_one
        target = code.ir.bitcast(code.address(code.values[2].type), code.values[2].type.element.as_pointer())
        write(code, target, *code.values[2:])

    return types.void, emit


def _compress(code: Code, target: Any, vector: Any, chosen: Any) -> None:
    # One 512-bit register at a time: LLVM 22 splits a wider compress into code that crashes.
    size = 16 if vector.type.element == _INT32 else 8
    for first in range(0, WIDTH, size):
        part, mask = (code.shuffle(whole, list(range(first, first + size))) for whole in (vector, chosen))
        unused = ir.Constant(part.type, ir.Undefined)
        packed = code.call(f"experimental.vector.compress.{_name(part)}", part.type, part, mask, unused)
        n_chosen = code.ir.ctpop(code.bits(mask))
        lowest = code.ir.sub(code.ir.shl(_INT64(1), n_chosen), _INT64(1))
        filled = code.ir.bitcast(code.ir.trunc(lowest, ir.IntType(size)), mask.type)
        address = code.ir.bitcast(target, part.type.as_pointer())
        code.call(f"masked.store.{_name(part)}.p0", ir.VoidType(), packed, address, _INT32(1), filled)
        target = code.ir.gep(target, [n_chosen])


def _permute(code: Code, target: Any, vector: Any, chosen: Any) -> None:
    """One 256-bit register at a time, with its words put in an order that the mask looks up."""
    size = 8 if vector.type.element == _INT32 else 4
    bits, words, orders = code.bits(chosen), ir.VectorType(_INT32, 8), _orders(code, size)
    for first in range(0, WIDTH, size):
        mask = code.ir.and_(code.ir.lshr(bits, _INT64(first)), _INT64(2**size - 1))
        order = code.ir.load(code.ir.gep(orders, [_INT64(0), mask]))
        part = code.ir.bitcast(code.shuffle(vector, list(range(first, first + size))), words)
        n_before = code.ir.ctpop(code.ir.and_(bits, _INT64(2**first - 1)))
        address = code.ir.bitcast(code.ir.gep(target, [n_before]), words.as_pointer())
        code.ir.store(code.call("x86.avx2.permd", words, part, order), address, align=1)


def _orders(code: Code, size: int) -> Any:
    """For each mask of `size` elements, a register's 8 words with those of the chosen elements first."""
    words, element_of_word = ir.VectorType(_INT32, 8), np.arange(8) * size // 8
    is_left_out = ~np.arange(2**size)[:, None] >> element_of_word & 1
    table = ir.ArrayType(words, 2**size)(
        [words(order) for order in is_left_out.argsort(kind="stable").tolist()]
    )
    return code.context.insert_unique_const(code.ir.module, f"orders_of_{size}", table)


def _write_one_by_one(code: Code, target: Any, vector: Any, chosen: Any) -> None:
    """Write every element, but move on only after a chosen one. It beats LLVM's stand-in for a compress."""
    bits = code.bits(chosen)
    for element in range(WIDTH):
        code.ir.store(code.ir.extract_element(vector, _INT32(element)), target)
        target = code.ir.gep(target, [code.ir.and_(code.ir.lshr(bits, _INT64(element)), _INT64(1))])


@_operation
def where(mask: Any, if_set: Any, if_clear: Any) -> Emitter:
    """Choose element by element."""
    dtype = _dtype(if_set, if_clear)
    return VectorType(dtype), lambda code: code.ir.select(
        code.values[0], *(code.vector(i, dtype) for i in (1, 2))
    )


@_operation
def as_floats(vector: Any) -> Emitter:
    def emit(code: Code) -> Any:
        widen = code.ir.fpext if vector.dtype == types.float32 else code.ir.sitofp
        return widen(code.values[0], code.result)

    return VectorType(types.float64), emit


@_operation
def as_integers(vector: Any) -> Emitter:
    """The nearest int32s."""

    def emit(code: Code) -> Any:
        [floats] = code.values
        return code.ir.fptosi(code.call(f"rint.{_name(floats)}", floats.type, floats), code.result)

    return VectorType(types.int32), emit


@_operation
def count(mask: Any) -> Emitter:
    """How many elements are set."""
    return types.int64, lambda code: code.ir.ctpop(code.bits(code.values[0]))


@_operation
def first_of(vector: Any, mask: Any) -> Emitter:
    """The value in the first element that is set. There must be one."""

    def emit(code: Code) -> Any:
        element = code.ir.cttz(code.bits(code.values[1]), ir.IntType(1)(1))
        return code.widen(code.ir.extract_element(code.values[0], element), vector.dtype)

    return _widest(vector.dtype), emit


def _fold(vector: Any, combine: Callable[[Code, Any, Any], Any]) -> Emitter:
    # Halving fixes the order of a sum, which LLVM's own reductions leave open.
    def emit(code: Code) -> Any:
        [folded] = code.values
        while half := folded.type.count // 2:
            halves = (code.shuffle(folded, list(range(first, first + half))) for first in (0, half))
            folded = combine(code, *halves)
        return code.widen(code.ir.extract_element(folded, _INT32(0)), vector.dtype)

    return _widest(vector.dtype), emit


@_operation
def total(vector: Any) -> Emitter:
    add = "fadd" if vector.dtype == types.float64 else "add"
    return _fold(vector, lambda code, left, right: getattr(code.ir, add)(left, right))


@_operation
def union(vector: Any) -> Emitter:
    """The bits that any element has."""
    return _fold(vector, lambda code, left, right: code.ir.or_(left, right))


@_operation
def least(vector: Any) -> Emitter:
    return _fold(
        vector, lambda code, left, right: code.ir.select(_compare(code, "<", left, right), left, right)
    )


@_operation
def greatest(vector: Any) -> Emitter:
    return _fold(
        vector, lambda code, left, right: code.ir.select(_compare(code, ">", left, right), left, right)
    )


@_operation
def gather(array: Any, first: Any, indexes: Any, stride: Any, like: Any) -> Emitter:
    """In each element, a value of the type of `like`, from `index * stride` bytes after `array[first]`."""

    # Plain loads, which measured faster than the processor's gather instruction.
    def emit(code: Code) -> Any:
        vector = ir.Constant(code.result, None)
        for element, index in enumerate(code.indexes(2)):
            value = code.ir.load(
                code.address(code.result.element, code.ir.mul(index, code.scalar(3))), align=1
            )
            vector = code.ir.insert_element(vector, value, _INT32(element))
        return vector

    return VectorType(types.unliteral(like)), emit


@_operation
def can_look_up() -> Emitter:
    """Whether the processor has an instruction for `look_up`. Without one, `gather` is quicker."""
    return types.boolean, lambda code: code.result(int(code.has("avx512f")))


@_operation
def look_up(low: Any, high: Any, indexes: Any) -> Emitter:
    """Elements of two vectors of float32s laid end to end. Each index counts modulo 2 * WIDTH."""

    def emit(code: Code) -> Any:
        low, high, indexes = code.values
        if code.has("avx512f"):
            return code.call("x86.avx512.vpermi2var.ps.512", code.result, low, indexes, high)
        both = code.ir.shuffle_vector(low, high, ir.VectorType(_INT32, 2 * WIDTH)(list(range(2 * WIDTH))))
        return _elements_of(code, both, [code.ir.and_(at, _INT64(2 * WIDTH - 1)) for at in code.indexes(2)])

    return low, emit


@_operation
def rearrange(vector: Any, indexes: Any) -> Emitter:
    """In each element, the element of `vector` that its index names."""
    return vector, lambda code: _elements_of(code, code.values[0], code.indexes(1))


def _elements_of(code: Code, source: Any, indexes: list[Any]) -> Any:
    vector = ir.Constant(code.result, None)
    for element, index in enumerate(indexes):
        vector = code.ir.insert_element(vector, code.ir.extract_element(source, index), _INT32(element))
    return vector


@_operation
def scatter(array: Any, first: Any, indexes: Any, vector: Any) -> Emitter:
    """Write each element to `array[first + index]`."""

    # All the addresses are known before the first store, so no load has to wait for one, as in a loop.
    def emit(code: Code) -> None:
        for cell, value in code.cells(array.dtype):
            code.ir.store(value, cell)

    return types.void, emit


@_operation
def add_at(array: Any, first: Any, indexes: Any, amounts: Any) -> Emitter:
    """Like `scatter`, but adds."""

    def emit(code: Code) -> None:
        add = code.ir.fadd if array.dtype == types.float64 else code.ir.add
        for cell, amount in code.cells(array.dtype):
            code.ir.store(add(code.ir.load(cell), amount), cell)

    return types.void, emit


@_operation
def as_singles(vector: Any) -> Emitter:
    """float64s rounded to float32s."""
    return VectorType(types.float32), lambda code: code.ir.fptrunc(code.values[0], code.result)


@_operation
def from_bits(vector: Any) -> Emitter:
    """The floats that have the same bits as these integers."""
    return VectorType(
        types.float32 if vector.dtype == types.int32 else types.float64
    ), lambda code: code.ir.bitcast(code.values[0], code.result)


@_operation
def low_halves(vector: Any) -> Emitter:
    """int64s cut to int32s."""
    return VectorType(types.int32), lambda code: code.ir.trunc(code.values[0], code.result)


@_operation
def scratch(size: Any, like: Any) -> Emitter:
    """An unset array on the kernel's stack, of a constant size and the type of `like`."""
    dtype = types.unliteral(like)
    array_type = types.Array(dtype, 1, "C")

    def emit(code: Code) -> Any:
        data = alloca_once(code.ir, code.context.get_data_type(dtype), size.literal_value)
        data.align = 64
        array, item = code.context.make_array(array_type)(code.context, code.ir), _INT64(dtype.bitwidth // 8)
        code.context.populate_array(
            array, data=data, shape=[code.scalar(0)], strides=[item], itemsize=item, meminfo=None
        )
        return array._getvalue()

    return array_type, emit


@_operation
def peek(array: Any, at: Any) -> Emitter:
    """`array[at]`, without numba's test for a negative index."""

    def emit(code: Code) -> Any:
        element = code.ir.load(code.address(code.context.get_value_type(array.dtype)))
        return code.widen(element, array.dtype)

    return _widest(array.dtype), emit


@_operation
def poke(array: Any, at: Any, value: Any) -> Emitter:
    """`array[at] = value`, likewise."""

    def emit(code: Code) -> Any:
        element = code.scalar(2, array.dtype)
        code.ir.store(element, code.address(element.type))

    return types.void, emit


@_operation
def prefetch(array: Any, at: Any) -> Emitter:
    """Start fetching `array[at]` into the cache. It need not exist."""
    read, second_level, data = _INT32(0), _INT32(2), _INT32(1)

    def emit(code: Code) -> None:
        if not CHECKS_BOUNDS:
            code.call("prefetch.p0", ir.VoidType(), code.address(ir.IntType(8)), read, second_level, data)

    return types.void, emit


@inline
def inside(at: int, stop: int) -> Vector:
    """Which elements of a load from `at` lie before `stop`."""
    return positions() < stop - at


@inline
def lower(left: Vector, right: Vector) -> Vector:
    return where(left < right, left, right)


@inline
def higher(left: Vector, right: Vector) -> Vector:
    return where(left > right, left, right)


@inline
def add_to(array: Any, at: int, amount: float) -> None:
    poke(array, at, peek(array, at) + amount)
