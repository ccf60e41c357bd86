"""Call an op in a mode, with its gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def tensor(values: Any, dtype: str) -> tf.Tensor:
    return tf.constant(np.asarray(values).astype(tf.as_dtype(dtype).as_numpy_dtype))


def array(output: tf.Tensor) -> Any:
    values = np.asarray(output.numpy())
    return values.astype(np.float32) if output.dtype == tf.bfloat16 else values


def staged(mode: str, function: Callable[..., Any]) -> Any:
    if mode == "eager":
        return function
    return tf.function(function, jit_compile=mode == "xla", autograph=False)


def call(mode: str, watched: list[int], function: Callable[..., Any]) -> Any:
    """Everything goes in as an argument: a constant would be folded by the plain CPU kernel."""

    def with_gradients(*tensors: tf.Tensor) -> list[tf.Tensor]:
        *inputs, upstream = tensors
        sources = [inputs[index] for index in watched]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            outputs: list[tf.Tensor] = tf.nest.flatten(function(*inputs))
        gradients = tape.gradient(outputs[0], sources, upstream, unconnected_gradients="zero")
        return outputs + [tf.convert_to_tensor(gradient) for gradient in gradients]

    return staged(mode, with_gradients if watched else function)


def updated(mode: str, update: Callable[..., Any]) -> Any:
    """Apply `update` to a variable that starts as the first input, and return the variable."""

    def run(start: tf.Tensor, *inputs: tf.Tensor) -> tf.Tensor:
        variable = tf.Variable(start)
        staged(mode, lambda *tensors: tf.identity(update(variable, *tensors)))(*inputs)
        return variable.read_value()

    return run


def looked_up(mode: str, mutable: bool) -> Any:
    def run(keys: tf.Tensor, values: tf.Tensor, queries: tf.Tensor) -> tf.Tensor:
        if mutable:
            table = tf.lookup.experimental.MutableHashTable(keys.dtype, values.dtype, -1)
            table.insert(keys, values)
        else:
            table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), -1)
        return staged(mode, lambda queries: table.lookup(queries))(queries)

    return run


def seeded(mode: str, function: Callable[..., Any]) -> Any:
    """Resetting the global seed also resets each kernel's counter, so a rerun draws the same."""
    tf.random.set_seed(0)
    return staged(mode, lambda key: function(key))
