"""Seed centres by k-means++, and improve them by Lloyd's algorithm."""

import math

import numpy as np
import tensorflow as tf

from reference import centroids
from reference.modes import staged
from reference.tensors import Array

_ROUNDS, _MOST_A_ROUND = 25, 16


def plus_plus(points: tf.Tensor, clusters: int, rng: np.random.Generator, mode: str) -> tf.Tensor:
    """Greedy k-means++ (Arthur and Vassilvitskii).

    Each centre is the best of a few trials, drawn with odds of their squared distance from the
    centres so far. One centre at a time, that is bound by reading `points`, so with many clusters
    the trials for several are drawn together and measured in one product.
    """
    trials, a_round = (
        2 + int(math.log(clusters)),
        int(np.clip(clusters // _ROUNDS, 1, _MOST_A_ROUND)),
    )
    chosen = [tf.constant(rng.integers(len(points), size=1), tf.int32)]
    lengths = tf.reduce_sum(tf.square(points), axis=1)
    remaining = centroids.squared_distances(points, tf.gather(points, chosen[0]))[:, 0]
    for _ in range(math.ceil((clusters - 1) / a_round)):
        odds = np.cumsum(remaining, dtype=np.float64)
        drawn = np.searchsorted(odds[:-1], rng.random((a_round, trials)) * odds[-1], side="right")
        best, remaining = staged(_best_trials, mode)(
            points, lengths, remaining, tf.constant(drawn, tf.int32)
        )
        chosen.append(best)
    return tf.gather(points, tf.concat(chosen, axis=0)[:clusters])


def _best_trials(
    points: tf.Tensor, lengths: tf.Tensor, remaining: tf.Tensor, drawn: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """From each row of `drawn` in turn, the point that leaves the least inertia."""
    products = tf.matmul(-2 * tf.gather(points, tf.reshape(drawn, [-1])), points, transpose_b=True)
    best = []
    for trials, product in zip(tf.unstack(drawn), tf.split(products, drawn.shape[0]), strict=True):
        outcomes = tf.minimum(product + tf.gather(lengths, trials)[:, None] + lengths, remaining)
        winner = tf.argmin(tf.reduce_sum(outcomes, axis=1))
        remaining = tf.nn.relu(tf.gather(outcomes, winner))  # rounding can go below 0
        best.append(tf.gather(trials, winner))
    return tf.stack(best), remaining


def iterate(
    tiles: list[tf.Tensor], centres: tf.Tensor, *, max_iter: int, tolerance: float, mode: str
) -> tuple[tf.Tensor, int]:
    """Until the centres' squared moves sum to `tolerance` or less. Also return the steps taken."""
    tally, steps, shift = staged(centroids.tally, mode), 0, math.inf
    while steps < max_iter and shift > tolerance:
        sums, counts = tf.zeros_like(centres), tf.zeros(len(centres), tf.int32)
        for tile in tiles:
            sums, counts = tally(tile, centres, sums, counts)
        if not np.all(counts):
            sums, counts = _refill(tiles, centres, np.array(sums), np.array(counts))
        sizes = tf.cast(counts, centres.dtype)[:, None]
        moved = tf.where(sizes > 0, sums / sizes, centres)
        centres, shift, steps = moved, float(tf.reduce_sum(tf.square(moved - centres))), steps + 1
    return centres, steps


def _refill(
    tiles: list[tf.Tensor], centres: tf.Tensor, sums: Array, counts: Array
) -> tuple[Array, Array]:
    """Give each empty cluster one of the points that lie furthest from their own centres."""
    labels, errors = (
        np.concatenate(part)
        for part in zip(*(centroids.assign(t, centres) for t in tiles), strict=True)
    )
    for cluster, point in zip(np.flatnonzero(counts == 0), np.argsort(-errors), strict=False):
        if errors[point] > 0:
            tile, row = divmod(point, len(tiles[0]))
            sums[cluster], counts[cluster] = tiles[tile][row], 1
            sums[labels[point]] -= sums[cluster]
            counts[labels[point]] -= 1
    return sums, counts
