"""Squeeze a tall regression problem into one small square matrix, a block of rows at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import tensorflow as tf
from joblib import cpu_count
from sklearn.utils import gen_batches

from reference.modes import staged
from reference.tensors import Array, aligned_empty, borrow

_BLOCK_ELEMENTS = 2**18  # small enough to stay in cache between the subtraction and the product
_MAX_THREADS = 8

Absorb: TypeAlias = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def add_to_gram(gram: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    return gram + tf.matmul(rows, rows, transpose_a=True)


def add_to_triangle(triangle: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """QR's R factor stands in for all the rows that went into it, since R'R = A'A."""
    return tf.linalg.qr(tf.concat([rows, triangle], axis=0))[1]


@dataclass(frozen=True)
class DesignMatrix:
    """The matrix A = [1, X - shift, Y - shift], which is never held whole.

    Shifting each column by a typical value removes the cancellation that a large mean causes.
    The column of ones then finishes the centring exactly; with no intercept it is zero.
    """

    X: Array
    Y: Array
    shift: Array
    intercept: bool
    dtype: np.dtype[np.floating]
    mode: str

    def gram(self) -> tf.Tensor:
        """A'A."""
        return tf.add_n(self._reduce(add_to_gram, unit=None))

    def triangle(self, unit: Array) -> tf.Tensor:
        """R from the QR factorisation of A with each column after the first divided by `unit`."""
        first, *rest = self._reduce(add_to_triangle, unit)
        return add_to_triangle(first, tf.concat(rest, axis=0)) if rest else first

    def _reduce(self, absorb: Absorb, unit: Array | None) -> list[tf.Tensor]:
        features, width = self.X.shape[1], 1 + len(self.shift)
        height = min(len(self.X), max(_BLOCK_ELEMENTS // width, 8 * width))
        blocks = list(gen_batches(len(self.X), height))
        # A spare thread fills its block while the others multiply.
        threads = min(len(blocks), cpu_count() + 1, _MAX_THREADS)
        absorb = staged(absorb, self.mode)
        zero = tf.zeros((width, width), self.dtype)

        def reduce_share(thread: int) -> tf.Tensor:
            block, summary = aligned_empty((height, width), self.dtype), zero
            block[:, 0] = self.intercept
            # Both settings are local to a thread. The caller finds any NaN in the summary.
            with tf.device(zero.device), np.errstate(all="ignore"):
                for rows in blocks[thread::threads]:
                    filled = rows.stop - rows.start
                    inputs, outputs = np.split(block[:filled, 1:], [features], axis=1)
                    np.subtract(self.X[rows], self.shift[:features], out=inputs)
                    np.subtract(self.Y[rows], self.shift[features:], out=outputs)
                    block[filled:] = 0  # rows of zeros change nothing, and save a second trace
                    if unit is not None:
                        block[:, 1:] /= unit
                    summary = absorb(summary, borrow(block))
                    summary.numpy()  # a device must finish before the block is refilled
            return summary

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(reduce_share, range(threads)))
