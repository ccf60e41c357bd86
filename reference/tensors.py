"""Move data between NumPy and TensorFlow without needless copies."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Tree: TypeAlias = Any  # tensors or arrays, nested in lists, tuples and dicts

FLOATS = [np.float64, np.float32]  # for scikit-learn's validation, which makes all else the first
_ALIGNMENT = 64  # TensorFlow's CPU kernels abort the process on a buffer aligned to less
_LANES = 16  # float32s in the widest register


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Allocate an array that `borrow` can hand to TensorFlow."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def borrow(array: Array) -> tf.Tensor:
    """Put an array from `aligned_empty` on the current device. On a CPU they share memory."""
    if array.ctypes.data % _ALIGNMENT:
        raise ValueError("only an array from aligned_empty can be borrowed")
    return tf.identity(tf.experimental.dlpack.from_dlpack(array.__dlpack__()))


def copied(array: Array) -> tf.Tensor:
    """In one copy. `tf.constant` makes a second whenever its first happens to be unaligned."""
    aligned = aligned_empty(array.shape, array.dtype)
    aligned[...] = array
    return borrow(aligned)


def by_blocks(function: Callable[[Any], Any], X: Any, rows: int = 8192) -> Array:
    """Apply `function` to a few rows at a time, so that its temporaries stay small."""
    rows = rows - rows % _LANES or rows

    def applied(start: int) -> Array:
        block = X[start : start + rows]
        count = len(block)
        # What does not fill a vector register is rounded differently, so a sample's result would
        # depend on its place. Let that be padding.
        if padding := min(-count % _LANES, rows - count):
            block = np.concatenate([block, np.repeat(block[-1:], padding, axis=0)])
        return np.asarray(function(block))[:count]

    first = applied(0)
    result = np.empty((len(X), *first.shape[1:]), first.dtype)
    result[:rows] = first
    for start in range(rows, len(X), rows):
        result[start : start + rows] = applied(start)
    return result


def to_tensors(tree: Tree, dtype: DTypeLike) -> Tree:
    return tf.nest.map_structure(lambda leaf: tf.constant(np.asarray(leaf, dtype)), tree)


def to_arrays(tree: Tree) -> Tree:
    return tf.nest.map_structure(np.array, tree)
