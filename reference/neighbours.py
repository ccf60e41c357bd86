"""t-SNE's input side: each point's nearest neighbours, and how likely it is to pick each."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse
import tensorflow as tf

from reference.centroids import closeness
from reference.modes import staged
from reference.tensors import Array

_TILE_ELEMENTS = 2**22
_GROUP = 20
_BISECTIONS = 50
ROW_WIDTH = 16


def nearest_neighbours(points: tf.Tensor, count: int, mode: str) -> tuple[Array, Array]:
    """(samples, count) indices and squared distances, exact, and without the point itself."""
    samples = len(points)
    rows = min(samples, math.ceil(_TILE_ELEMENTS / samples))
    found = np.empty((samples, count), np.int32), np.empty((samples, count), points.dtype.name)
    search = staged(_search, mode, count)
    for start in range(0, samples, rows):
        start = min(start, samples - rows)  # the last tile overlaps, to keep one shape
        tile = slice(start, start + rows)
        found[0][tile], found[1][tile] = search(points, tf.range(start, start + rows))
    return found


def _search(count: int, points: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    queries = tf.gather(points, rows)
    indices = _top(closeness(queries, points), count + 1)
    distances = tf.reduce_sum(tf.square(tf.gather(points, indices) - queries[:, None]), axis=2)
    # Among duplicates a point need not come first in its own list, or be in it at all.
    distances = tf.where(indices == rows[:, None], tf.constant(np.inf, points.dtype), distances)
    closest, order = tf.math.top_k(-distances, count)
    return tf.gather(indices, order, batch_dims=1), -closest


def _top(scores: tf.Tensor, count: int) -> tf.Tensor:
    """Each row's highest. They lie in the groups with the highest maxima, so sort only those."""
    rows, width = scores.shape
    groups = width // _GROUP
    if groups < 2 * count:
        return tf.math.top_k(scores, count).indices
    maxima = tf.reduce_max(tf.reshape(scores[:, : groups * _GROUP], [rows, _GROUP, groups]), axis=1)
    members = tf.math.top_k(maxima, count).indices[:, None] + groups * tf.range(_GROUP)[:, None]
    ungrouped = tf.tile(tf.range(groups * _GROUP, width)[None], [rows, 1])
    candidates = tf.concat([tf.reshape(members, [rows, -1]), ungrouped], axis=1)
    best = tf.math.top_k(tf.gather(scores, candidates, batch_dims=1), count).indices
    return tf.gather(candidates, best, batch_dims=1)


def conditional(distances: tf.Tensor, perplexity: tf.Tensor) -> tf.Tensor:
    """Each row's Gaussian odds of picking each neighbour, at the width that has `perplexity`."""
    gaps = distances - tf.reduce_min(distances, axis=1, keepdims=True)
    gaps = tf.math.divide_no_nan(gaps, tf.reduce_mean(gaps, axis=1, keepdims=True))

    def refine(
        count: tf.Tensor, log_precision: tf.Tensor, step: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """Bisect on the logarithm of the precision, since the entropy falls as that rises."""
        exponents = gaps * tf.exp(log_precision)
        odds = tf.exp(-exponents)
        total = tf.reduce_sum(odds, axis=1, keepdims=True)
        entropy = (
            tf.math.log(total) + tf.reduce_sum(odds * exponents, axis=1, keepdims=True) / total
        )
        return (
            count + 1,
            log_precision + step * tf.sign(entropy - tf.math.log(perplexity)),
            step / 2,
        )

    steps = _BISECTIONS if distances.dtype == tf.float64 else _BISECTIONS // 2
    start = 0, tf.zeros_like(gaps[:, :1]), tf.constant(16, gaps.dtype)
    log_precision = tf.while_loop(lambda count, *_: count < steps, refine, start)[1]
    return tf.nn.softmax(-gaps * tf.exp(log_precision))


def joint(indices: Array, odds: Array) -> scipy.sparse.csr_array:
    """P: symmetric, and summing to 1."""
    samples, count = indices.shape
    starts = np.arange(samples + 1) * count
    picks = scipy.sparse.csr_array((odds.ravel(), indices.ravel(), starts), (samples, samples))
    return scipy.sparse.csr_array((picks + picks.T) / (2 * samples), dtype=odds.dtype)


class Edges(NamedTuple):
    """P in rows of one width. A point with many neighbours owns several, padded with zeros."""

    owners: Array  # (rows,)
    others: Array  # (rows, ROW_WIDTH)
    weights: Array  # (rows, ROW_WIDTH)

    @classmethod
    def of(cls, P: scipy.sparse.csr_array) -> "Edges":
        degrees = np.diff(P.indptr)
        rows = -(-degrees // ROW_WIDTH)
        owners = np.repeat(np.arange(len(degrees), dtype=np.int32), rows)
        places = np.arange(P.nnz) + np.repeat(
            ROW_WIDTH * (rows.cumsum() - rows) - P.indptr[:-1], degrees
        )
        others, weights = np.repeat(owners, ROW_WIDTH), np.zeros(len(owners) * ROW_WIDTH, P.dtype)
        others[places], weights[places] = P.indices, P.data
        return cls(owners, others.reshape(-1, ROW_WIDTH), weights.reshape(-1, ROW_WIDTH))
