"""Layers as pure functions. Rows are samples."""

from typing import TypeAlias

import tensorflow as tf

Moments: TypeAlias = tuple[tf.Tensor, tf.Tensor]  # a mean and a variance

BATCH_NORM_EPSILON = 1e-5
MOMENT_DECAY = 0.9
_PHILOX = 1


def dense(x: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """(samples, inputs) times (inputs, outputs), plus (outputs,)."""
    return tf.nn.bias_add(tf.matmul(x, weights), bias)


def random_bits(shape: tf.Tensor, key: tf.Tensor, stream: int = 0) -> tf.Tensor:
    """Uniform int32s. Philox's raw bits are the same in every mode; tf.random's floats are not."""
    return tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=shape,
        key=tf.reshape(key, [1]),
        counter=tf.constant([0, stream], tf.uint64),
        alg=_PHILOX,
        dtype=tf.int32,
    )


def dropout(x: tf.Tensor, key: tf.Tensor, *, rate: float, stream: int = 0) -> tf.Tensor:
    """Zero each element with probability `rate`, and scale the rest to keep the mean.

    `key` is one uint64. Layers that share a key take different `stream`s.
    """
    kept = random_bits(tf.shape(x), key, stream) >= int(rate * 2**32) - 2**31
    return x * tf.cast(kept, x.dtype) / (1 - rate)


def batch_norm(
    x: tf.Tensor, mean: tf.Tensor, variance: tf.Tensor, gain: tf.Tensor, shift: tf.Tensor
) -> tf.Tensor:
    """Standardise each column by the given moments, then give it a learned gain and shift."""
    return (x - mean) * tf.math.rsqrt(variance + BATCH_NORM_EPSILON) * gain + shift


def normalise(
    x: tf.Tensor, running: Moments, gain: tf.Tensor, shift: tf.Tensor, *, training: bool
) -> tuple[tf.Tensor, Moments]:
    """Batch norm over all but the last axis. Training uses the batch's moments, and tracks them."""
    if not training:
        return batch_norm(x, *running, gain, shift), running
    moments = tf.nn.moments(x, axes=list(range(len(x.shape) - 1)))
    mean, variance = (
        MOMENT_DECAY * average + (1 - MOMENT_DECAY) * latest
        for average, latest in zip(running, moments, strict=True)
    )
    return batch_norm(x, moments[0], moments[1], gain, shift), (mean, variance)
