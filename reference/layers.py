"""Layers as pure functions. Rows are samples."""

import tensorflow as tf

BATCH_NORM_EPSILON = 1e-5
_PHILOX = 1


def dense(x: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """(samples, inputs) times (inputs, outputs), plus (outputs,)."""
    return tf.nn.bias_add(tf.matmul(x, weights), bias)


def dropout(x: tf.Tensor, key: tf.Tensor, *, rate: float, stream: int = 0) -> tf.Tensor:
    """Zero each element with probability `rate`, and scale the rest to keep the mean.

    `key` is one uint64. Layers that share a key take different `stream`s.
    """
    # Philox's raw bits are the same in every mode. tf.random's floats differ under XLA.
    bits = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=tf.shape(x),
        key=tf.reshape(key, [1]),
        counter=tf.constant([0, stream], tf.uint64),
        alg=_PHILOX,
        dtype=tf.int32,
    )
    kept = bits >= int(rate * 2**32) - 2**31
    return x * tf.cast(kept, x.dtype) / (1 - rate)


def batch_norm(
    x: tf.Tensor, mean: tf.Tensor, variance: tf.Tensor, gain: tf.Tensor, shift: tf.Tensor
) -> tf.Tensor:
    """Standardise each column by the given moments, then give it a learned gain and shift."""
    return (x - mean) * tf.math.rsqrt(variance + BATCH_NORM_EPSILON) * gain + shift
