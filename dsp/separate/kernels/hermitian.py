"""Small Hermitian matrices inside kernels.

They are packed into real square arrays: real parts on and above the diagonal, and below it the
imaginary parts of the entries above. Sums of matrices and traces of products are then plain sums.
"""

import numpy as np

from dsp.separate.kernels.compiling import inlined
from dsp.separate.kernels.lanes import (
    WIDTH,
    Channels,
    Lanes,
    aligned,
    conj,
    dot,
    from_lanes,
    local_complexes,
    pair,
    plus_product,
    spread,
)


def packed(matrices: np.ndarray) -> np.ndarray:
    """Matrices (bins, ..., size, size) packed and in lanes, (groups, ..., size, size, WIDTH)."""
    values = np.triu(matrices.real) - np.tril(matrices.imag, -1)
    return aligned(np.moveaxis(values.reshape(-1, WIDTH, *values.shape[1:]), 1, -1))


def unpacked(lanes: np.ndarray) -> np.ndarray:
    """The inverse of `packed`."""
    row, column = np.indices(lanes.shape[-3:-1])
    upper, lower = np.minimum(row, column), np.maximum(row, column)
    signs = np.sign(column - row).astype(np.float32)[..., None]
    return from_lanes(np.stack([lanes[..., upper, lower, :], signs * lanes[..., lower, upper, :]], axis=-2))


@inlined
def entry(matrix: Lanes, row: int, column: int) -> Lanes:
    if row == column:
        return pair(matrix[row, row], 0)
    if row < column:
        return pair(matrix[row, column], matrix[column, row])
    return pair(matrix[column, row], 0 - matrix[row, column])


@inlined
def set_entry(matrix: Lanes, row: int, column: int, value: Lanes) -> None:
    if row <= column:
        matrix[column, row] = value.imag
        matrix[row, column] = value.real
    else:
        matrix[column, row] = value.real
        matrix[row, column] = 0 - value.imag


@inlined
def trace(matrix: Lanes, channels: Channels) -> Lanes:
    total = matrix[0, 0]
    for i in range(1, len(channels)):
        total += matrix[i, i]
    return total


@inlined
def invert(matrix: Lanes, channels: Channels) -> None:
    """Invert a positive definite matrix in place, growing the inverse by one row and column at a time."""
    size = len(channels)
    solved = local_complexes((size,))
    matrix[0, 0] = 1 / matrix[0, 0]
    # Spelt out, because the compiler does not unroll a loop whose inner loops depend on it.
    if size > 1:
        _border(matrix, solved, 1)
    if size > 2:
        _border(matrix, solved, 2)
    if size > 3:
        _border(matrix, solved, 3)
    if size > 4:
        _border(matrix, solved, 4)
    if size > 5:
        _border(matrix, solved, 5)
    if size > 6:
        _border(matrix, solved, 6)
    if size > 7:
        _border(matrix, solved, 7)


@inlined
def _border(matrix: Lanes, solved: Lanes, known: int) -> None:
    pivot = matrix[known, known]
    for i in range(known):
        total = entry(matrix, i, known) * matrix[i, i]
        for j in range(known):
            if j != i:
                total = plus_product(total, entry(matrix, i, j), entry(matrix, j, known))
        solved[i] = total
        pivot -= dot(total, entry(matrix, i, known))
    scale = 1 / pivot
    matrix[known, known] = scale
    for i in range(known):
        scaled = solved[i] * scale
        set_entry(matrix, i, known, scaled * -1)
        for j in range(known):
            if j >= i:
                set_entry(matrix, i, j, plus_product(entry(matrix, i, j), scaled, conj(solved[j])))


@inlined
def apply(matrix: Lanes, vector: Lanes, product: Lanes, channels: Channels) -> None:
    for i in range(len(channels)):
        total = vector[i] * matrix[i, i]
        for j in range(len(channels)):
            if j != i:
                total = plus_product(total, entry(matrix, i, j), vector[j])
        product[i] = total


@inlined
def inner(first: Lanes, second: Lanes, channels: Channels) -> Lanes:
    """The trace of the product of two matrices."""
    diagonal, rest = first[0, 0] * second[0, 0], spread(0)
    for i in range(1, len(channels)):
        diagonal += first[i, i] * second[i, i]
        row = spread(0)
        for j in range(len(channels)):
            if j < i:
                row = row + first[i, j] * second[i, j] + first[j, i] * second[j, i]
        rest += row
    return diagonal + rest * 2


@inlined
def clear(matrix: Lanes, channels: Channels) -> None:
    for i in range(len(channels)):
        for j in range(len(channels)):
            matrix[i, j] = spread(0)


@inlined
def add_scaled(total: Lanes, matrix: Lanes, weight: Lanes, channels: Channels) -> None:
    for i in range(len(channels)):
        for j in range(len(channels)):
            total[i, j] += weight * matrix[i, j]


@inlined
def set_outer(matrix: Lanes, vector: Lanes, channels: Channels) -> None:
    for i in range(len(channels)):
        for j in range(len(channels)):
            if j >= i:
                set_entry(matrix, i, j, vector[i] * conj(vector[j]))


@inlined
def load_diagonal(matrix: Lanes, share: float, channels: Channels) -> None:
    """Add a share of the trace to the diagonal, which bounds the condition number."""
    loading = trace(matrix, channels) * share + 1e-12
    for i in range(len(channels)):
        matrix[i, i] += loading
