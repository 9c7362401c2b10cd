"""Numba numbers that hold eight or sixteen neighbouring frequencies at once.

Every frequency runs the same small-matrix arithmetic, which compilers do not vectorise across by
themselves. With these types a kernel is written for one frequency and runs on many, as plain LLVM
vectors on any processor. In numpy, a real value is a last axis of `WIDTH` float32 and a complex one
two such rows; `reals` and `complexes` view those arrays inside a kernel.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_cast, models, overload, overload_attribute, register_jitable, register_model

from dsp.separate.kernels.compiling import inlined

# The features compiled for, which are also the key of numba's cache: no kernel can meet arrays of another width.
WIDTH = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_PAIR = ir.LiteralStructType([_VECTOR, _VECTOR])
_SPECTRA = types.Array(types.complex64, 3, "C")
_STACK_ITEMS = 64
_LINE_FLOATS = 16

Lanes = Any
"""Inside a kernel: a lanes value, or an array of them."""

Channels = tuple[int, ...]
"""As long as there are channels. The compiler knows a tuple's length, and unrolls the matrix loops for it."""

# An intrinsic is called without the first of its arguments, which type checkers cannot know.
intrinsic: Any = extending.intrinsic


class _LanesType(types.Type):
    pass


_REAL, _COMPLEX = _LanesType("RealLanes"), _LanesType("ComplexLanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR if kind == _REAL else _PAIR)


def as_channels(count: int) -> Channels:
    return tuple(range(count))


@register_jitable
def unset(shape: tuple[int, ...]) -> np.ndarray:
    """Like `np.empty`, for float32 that starts on a cache line. Otherwise every vector would straddle two."""
    size = 1
    for length in shape:
        size *= length
    room = np.empty(size + _LINE_FLOATS, np.float32)
    first = _LINE_FLOATS - np.int64(room.ctypes.data) // 4 % _LINE_FLOATS
    return room[first : first + size].reshape(shape)


@register_jitable
def zeroed(shape: tuple[int, ...]) -> np.ndarray:
    values = unset(shape)
    values.fill(0)
    return values


def aligned(values: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line."""
    copy = unset(values.shape)
    copy[...] = values
    return copy


def by_group(values: np.ndarray) -> np.ndarray:
    """Real values (sources, frames, bins) in the kernels' layout, (groups, frames, sources, WIDTH)."""
    return aligned(values.reshape(*values.shape[:2], -1, WIDTH).swapaxes(0, 2))


def by_bin(lanes: np.ndarray) -> np.ndarray:
    """The inverse of `by_group`."""
    return lanes.swapaxes(0, 2).reshape(lanes.shape[2], lanes.shape[1], -1)


def to_lanes(values: np.ndarray) -> np.ndarray:
    """Complex values (bins, ...) in the kernels' layout, (groups, ..., 2, WIDTH)."""
    lanes = np.moveaxis(values.reshape(-1, WIDTH, *values.shape[1:]), 1, -1)
    return aligned(np.stack([lanes.real, lanes.imag], axis=-2))


def from_lanes(lanes: np.ndarray) -> np.ndarray:
    """The inverse of `to_lanes`."""
    values = np.empty((len(lanes), WIDTH, *lanes.shape[1:-2]), np.complex64)
    values.real, values.imag = np.moveaxis(lanes, (-2, -1), (0, 2))
    return values.reshape(-1, *lanes.shape[1:-2])


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any], owner: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    strides = [context.get_constant(types.intp, 4 * WIDTH * (1 if kind.dtype == _REAL else 2))]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    data = builder.bitcast(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=owner)
    return array._getvalue()


def _viewer(item: Any, axes: int) -> Any:
    @intrinsic
    def view(_: Any, floats: Any) -> Any:
        if floats.dtype != types.float32 or floats.layout != "C":
            return None
        kind = types.Array(item, floats.ndim - axes, "C", aligned=False)

        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            source = context.make_array(floats)(context, builder, args[0])
            shape = cgutils.unpack_tuple(builder, source.shape)[:-axes]
            context.nrt.incref(builder, floats, args[0])
            return _array(context, builder, kind, source.data, shape, source.meminfo)

        return kind(floats), build

    return view


def _stacker(item: Any) -> Any:
    @intrinsic
    def local(_: Any, shape: Any) -> Any:
        kind = types.Array(item, len(shape), "C", aligned=False)

        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            room = cgutils.alloca_once(builder, ir.ArrayType(context.get_data_type(item), _STACK_ITEMS))
            return _array(context, builder, kind, room, cgutils.unpack_tuple(builder, args[0]), None)

        return kind(types.UniTuple(types.intp, len(shape))), build

    return local


reals, complexes = _viewer(_REAL, 1), _viewer(_COMPLEX, 2)
# Unset arrays of at most 8 by 8 values on the stack, where the compiler can turn them into registers.
local_reals, local_complexes = _stacker(_REAL), _stacker(_COMPLEX)


@lower_cast(types.Number, _LanesType)
def _spread(context: Any, builder: Any, given: Any, _: Any, value: Any) -> Any:
    first = builder.insert_element(
        _VECTOR(ir.Undefined), context.cast(builder, value, given, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _is_real(kind: Any) -> bool:
    return kind == _REAL or isinstance(kind, types.Float | types.Integer)


def _elementwise(emit: Callable[..., Any]) -> Any:
    """A function of two real values, of which a plain number is spread over the lanes."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(
                builder, *(context.cast(builder, *pair, _REAL) for pair in zip(args, signature.args, strict=True))
            )

        return _REAL(left, right), build

    return apply


_FUSE = ("contract", "nsz")
_add = _elementwise(lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_subtract = _elementwise(lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_multiply = _elementwise(lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_divide = _elementwise(lambda builder, a, b: builder.fdiv(a, b))
larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


# Of two neighbouring groups: the bin below each of the upper one's, and the bin above each of the lower one's.
bins_below = _elementwise(lambda builder, lower, upper: _picked(builder, lower, upper, range(WIDTH - 1, 2 * WIDTH - 1)))
bins_above = _elementwise(lambda builder, lower, upper: _picked(builder, lower, upper, range(1, WIDTH + 1)))


@intrinsic
def root(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{WIDTH}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name), args
        )

    return _REAL(_REAL), build


@intrinsic
def pair(_: Any, real: Any, imag: Any) -> Any:
    """The complex value with these parts."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [context.cast(builder, *given, _REAL) for given in zip(args, signature.args, strict=True)]
        return cgutils.make_anonymous_struct(builder, parts, _PAIR)

    return _COMPLEX(real, imag), build


def _bins_at(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    values = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, values, cgutils.unpack_tuple(builder, index))
    return builder.bitcast(first, ir.VectorType(ir.FloatType(), 2 * WIDTH).as_pointer())


def _picked(builder: Any, first: Any, second: Any, places: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(places))(list(places)))


@intrinsic
def load_bins(_: Any, spectra: Any, index: Any) -> Any:
    """The `WIDTH` values of plain complex64 `spectra` from `index` on."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        woven = builder.load(_bins_at(context, builder, spectra, *args), align=4)
        parts = [_picked(builder, woven, woven, range(part, 2 * WIDTH, 2)) for part in range(2)]
        return cgutils.make_anonymous_struct(builder, parts, _PAIR)

    return (_COMPLEX(spectra, types.UniTuple(types.intp, 3)), build) if spectra == _SPECTRA else None


@intrinsic
def store_bins(_: Any, spectra: Any, index: Any, value: Any) -> Any:
    """The inverse of `load_bins`."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        real, imag = cgutils.unpack_tuple(builder, args[2], 2)
        places = [lane + part * WIDTH for lane in range(WIDTH) for part in range(2)]
        woven = _picked(builder, real, imag, places)
        builder.store(woven, _bins_at(context, builder, spectra, *args[:2]), align=4)

    return (types.void(spectra, types.UniTuple(types.intp, 3), _COMPLEX), build) if spectra == _SPECTRA else None


@intrinsic
def _parts(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, cgutils.unpack_tuple(builder, args[0], 2))

    return types.UniTuple(_REAL, 2)(_COMPLEX), build


_INLINE: Any = {"forceinline": True}
_attribute: Any = overload_attribute
_attribute(_LanesType, "real", jit_options=_INLINE)(lambda value: lambda value: _parts(value)[0])
_attribute(_LanesType, "imag", jit_options=_INLINE)(lambda value: lambda value: _parts(value)[1])


def _define(operators: tuple[Any, ...], on_reals: Any, on_complexes: Any, on_mixed: Any = None) -> None:
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the very signature of the forms
        if _REAL in (a, b) and _is_real(a) and _is_real(b):
            return on_reals
        if a == _COMPLEX:
            return on_complexes if b == _COMPLEX else on_mixed if _is_real(b) else None
        return None

    for each in operators:
        overload(each, jit_options=_INLINE)(choose)


_define((operator.add, operator.iadd), lambda a, b: _add(a, b), lambda a, b: pair(a.real + b.real, a.imag + b.imag))
_define(
    (operator.sub, operator.isub), lambda a, b: _subtract(a, b), lambda a, b: pair(a.real - b.real, a.imag - b.imag)
)
_define(
    (operator.mul, operator.imul),
    lambda a, b: _multiply(a, b),
    lambda a, b: pair(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real),
    lambda a, b: pair(a.real * b, a.imag * b),
)
_define((operator.truediv,), lambda a, b: _divide(a, b), None)


@inlined
def spread(number: float) -> Lanes:
    return pair(number, 0).real


@inlined
def conj(value: Lanes) -> Lanes:
    return pair(value.real, 0 - value.imag)


@inlined
def dot(a: Lanes, b: Lanes) -> Lanes:
    """The real part of a times the conjugate of b."""
    return a.real * b.real + a.imag * b.imag


@inlined
def plus_product(total: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """total + a * b, in the order that makes four fused multiply-adds."""
    return pair(total.real + a.real * b.real - a.imag * b.imag, total.imag + a.real * b.imag + a.imag * b.real)
