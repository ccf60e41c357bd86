"""Read a `tf.data` pipeline out, in a loop that a graph can hold."""

from typing import Any

import tensorflow as tf


def drained(dataset: Any) -> list[tf.Tensor]:
    """All the values in order, and the number of rows in each element."""

    def append(state: list[tf.Tensor], element: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        values = tf.concat([state[0], tf.reshape(element, [-1])], 0)
        return values, tf.concat([state[1], tf.shape(element)[:1]], 0)

    start = tf.zeros([0], dataset.element_spec.dtype), tf.zeros([0], tf.int32)
    return list(dataset.reduce(start, append))


def shuffle_facts(dataset: Any, count: int, buffer: int) -> tf.Tensor:
    """Of two epochs of shuffled `range(count)`: is each whole, shuffled, within reach, and new?"""
    epochs = tf.reshape(dataset.repeat(2).batch(2 * count).get_single_element(), [2, count])
    places = tf.range(count, dtype=tf.int64)
    return tf.stack(
        [
            tf.reduce_all(tf.sort(epochs) == places),
            tf.reduce_any(epochs != places),
            tf.reduce_all(epochs < places + buffer),
            tf.reduce_any(epochs[0] != epochs[1]),
        ]
    )
