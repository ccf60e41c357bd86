"""The mean and covariance of a tall matrix, a block of rows at a time, and its top eigenvectors."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import tensorflow as tf
from joblib import cpu_count
from numpy.typing import DTypeLike
from sklearn.utils import assert_all_finite, gen_batches

from reference.modes import staged
from reference.tensors import Array, aligned_empty, borrow

_BLOCK_ROWS, _BAND_COLUMNS, _MAX_BANDS, _MAX_THREADS = 2048, 192, 6, 8
_CENTRE_SAMPLES = 512
_SPARE_DIRECTIONS, _MAX_ROUNDS = 30, 12


def moments(X: Array, dtype: DTypeLike, mode: str) -> tuple[Array, Array]:
    """Both in float64. Only the lower triangle is multiplied out, in bands of columns."""
    samples, features = X.shape
    # Subtracting a rough mean first spares the products the cancellation that a large one causes.
    shift = X[:: max(1, samples // _CENTRE_SAMPLES)].mean(axis=0, dtype=np.float64)
    shift = shift.astype(np.result_type(X.dtype, dtype))
    edges = np.linspace(
        0, features, 1 + np.clip(features // _BAND_COLUMNS, 1, _MAX_BANDS), dtype=int
    )
    bands = [slice(*ends) for ends in pairwise(edges)]
    height = min(samples, _BLOCK_ROWS)
    blocks = list(gen_batches(samples, height))
    threads = min(len(blocks), cpu_count() + 1, _MAX_THREADS)
    widths = np.diff(edges).tolist()
    zeros = [[tf.zeros([a, b], dtype) for b in (1, *widths[: i + 1])] for i, a in enumerate(widths)]
    absorb = staged(_add_products, mode)

    def share(thread: int) -> list[list[tf.Tensor]]:
        buffers, totals = [aligned_empty((height, width), dtype) for width in widths], zeros
        with tf.device(zeros[0][0].device), np.errstate(all="ignore"):  # both are thread-local
            for rows in blocks[thread::threads]:
                for band, buffer in zip(bands, buffers, strict=True):
                    np.subtract(X[rows, band], shift[band], out=buffer[: rows.stop - rows.start])
                    buffer[rows.stop - rows.start :] = 0  # adds nothing, and saves a second trace
                totals = absorb(totals, list(map(borrow, buffers)))
                totals[-1][-1].numpy()  # a device must finish before the buffers are refilled
        return totals

    lower = np.zeros((features, 1 + features))
    with ThreadPoolExecutor(threads) as pool:
        for totals in pool.map(share, range(threads)):
            for band, row in zip(bands, totals, strict=True):
                lower[band, : 1 + band.stop] += np.hstack(row)
    if not np.isfinite(lower).all():
        assert_all_finite(X, input_name="X")
        raise ValueError(f"the squares of X overflow {np.dtype(dtype)}; rescale it")
    offset, products = lower[:, 0] / samples, np.tril(lower[:, 1:]) + np.tril(lower[:, 1:], -1).T
    return shift + offset, (products - samples * np.outer(offset, offset)) / (samples - 1)


def _add_products(totals: list[list[tf.Tensor]], bands: list[tf.Tensor]) -> list[list[tf.Tensor]]:
    """For each band: its column sums, then its products with each band up to itself."""
    return [
        [
            sums + tf.reduce_sum(band, axis=0)[:, None],
            *(
                t + tf.matmul(band, other, transpose_a=True)
                for t, other in zip(row, bands, strict=False)
            ),
        ]
        for band, (sums, *row) in zip(bands, totals, strict=True)
    ]


def top_eigenvectors(matrix: Array, count: int, epsilon: float) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of a covariance, and their vectors as columns.

    For a few of many, iterate on a subspace until they are exact to `epsilon` of the largest.
    A spectrum too flat for that gets the whole decomposition.
    """
    scale = float(np.trace(matrix)) or 1.0
    whole, width = tf.constant(matrix / scale), 2 * count + _SPARE_DIRECTIONS
    if width <= len(matrix) // 4:
        image = whole @ np.random.default_rng(0).standard_normal((len(matrix), width))
        for _ in range(_MAX_ROUNDS):
            basis = tf.linalg.qr(whole @ (whole @ image))[0]
            image = whole @ basis
            values, rotation = tf.linalg.eigh(tf.matmul(basis, image, transpose_a=True))
            values, vectors, image = values[-count:], basis @ rotation[:, -count:], image @ rotation
            residuals = tf.norm(image[:, -count:] - vectors * values, axis=0)
            if tf.reduce_max(residuals) <= epsilon * values[-1]:
                return scale * np.asarray(values)[::-1], np.asarray(vectors)[:, ::-1]
    values, vectors = map(np.asarray, tf.linalg.eigh(whole))
    return scale * values[::-1][:count], vectors[:, ::-1][:, :count]
