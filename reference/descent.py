"""Many steps of mini-batch descent as one function, so that a compiler sees them all."""

import math

import numpy as np
import tensorflow as tf

from reference.objective import Batch, Model, Objective
from reference.optimizers import Optimizer, Slots, clip_by_global_norm
from reference.tensors import Array


def shuffled_batches(rng: np.random.Generator, samples: int, steps: int) -> Array:
    """Deal every sample into `steps` equal batches; a short last batch borrows from the first.

    A batch of another size would cost a second compilation.
    """
    return np.resize(rng.permutation(samples), (steps, math.ceil(samples / steps)))


def descend(
    objective: Objective,
    optimizer: Optimizer,
    clip_norm: float | None,
    model: Model,
    slots: list[Slots],
    data: Batch,
    batches: tf.Tensor,
    rates: tf.Tensor,
    keys: tf.Tensor,
) -> tuple[Model, list[Slots], tf.Tensor]:
    """Take a step for each row of `batches`, with its rate and key. Also return the mean loss."""
    steps = batches.shape[0]

    def step(
        index: tf.Tensor, model: Model, slots: list[Slots], total: tf.Tensor
    ) -> tuple[tf.Tensor, Model, list[Slots], tf.Tensor]:
        rows, rate, key = (tf.gather(plan, index) for plan in (batches, rates, keys))
        batch = data if steps == 1 else tuple(tf.gather(column, rows) for column in data)
        loss, gradients, buffers = objective.gradients(model, batch, key)
        gradients = tf.nest.flatten(gradients)
        if clip_norm is not None:
            gradients = clip_by_global_norm(list(map(tf.convert_to_tensor, gradients)), clip_norm)
        each = zip(tf.nest.flatten(model.params), gradients, slots, strict=True)
        moved, slots = map(list, zip(*(_move(optimizer, *one, rate) for one in each), strict=True))
        model = Model(tf.nest.pack_sequence_as(model.params, moved), buffers)
        return index + 1, model, slots, total + loss

    start = tf.constant(0), model, slots, tf.zeros([], rates.dtype)
    _, model, slots, total = tf.while_loop(lambda index, *_: index < steps, step, start)
    return model, slots, total / steps


def _move(
    optimizer: Optimizer, weights: tf.Tensor, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor
) -> tuple[tf.Tensor, Slots]:
    if isinstance(gradient, tf.IndexedSlices) and not slots:
        # With nothing to remember, only the rows that were looked up need touching.
        move, _ = optimizer.step(gradient.values, slots, rate)
        return tf.tensor_scatter_nd_sub(weights, gradient.indices[:, None], move), slots
    move, slots = optimizer.step(tf.convert_to_tensor(gradient), slots, rate)
    return weights - move, slots
