"""Classification losses, averaged over a batch, and weight penalties."""

from collections.abc import Sequence

import tensorflow as tf


def targets(labels: tf.Tensor, logits: tf.Tensor, smoothing: float = 0.0) -> tf.Tensor:
    """One-hot rows like `logits`, with `smoothing` of the probability spread over all classes."""
    classes = logits.shape[-1]
    spread = smoothing / classes
    return tf.one_hot(labels, classes, 1 - smoothing + spread, spread, dtype=logits.dtype)


def cross_entropy(logits: tf.Tensor, truth: tf.Tensor) -> tf.Tensor:
    """Minus the expected log probability, under `truth`, of what `logits` predict."""
    # The fused op stays finite where log(softmax(logits)) would underflow.
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(truth, logits))


def squared_error(logits: tf.Tensor, truth: tf.Tensor) -> tf.Tensor:
    """Squared distance from the probabilities to `truth`. It is bounded, so outliers pull less."""
    return tf.reduce_mean(tf.reduce_sum(tf.square(tf.nn.softmax(logits) - truth), axis=1))


LOSSES = {"cross_entropy": cross_entropy, "squared_error": squared_error}


def penalty(weights: Sequence[tf.Tensor], *, l1: float = 0.0, l2: float = 0.0) -> tf.Tensor:
    """`l1 * sum|w| + l2 / 2 * sum w**2`. Biases are left out: they cannot overfit."""
    total = tf.zeros([], weights[0].dtype)
    for matrix in weights:
        if l1:
            total += l1 * tf.reduce_sum(tf.abs(matrix))
        if l2:
            total += l2 * tf.nn.l2_loss(matrix)
    return total
