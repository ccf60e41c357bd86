"""What the techniques' checks share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from fixtures.oracles import networks
from reference.modes import staged
from reference.objective import Model, Objective
from reference.tensors import Array, Tree, to_arrays, to_tensors
from tfconform.plugin.judging import Compare
from tfconform.tolerance import Tolerance


def exactly_held(rng: np.random.Generator, shape: Sequence[int], dtype: str = "float32") -> Array:
    """Random numbers in float64 that `dtype` holds exactly."""
    return np.asarray((rng.standard_normal(shape) / 2).astype(dtype), np.float64)


def randomised(model: Model, rng: np.random.Generator, dtype: str = "float32") -> Model:
    """No weight is left at zero, where leaving it out would go unseen."""
    params = tf.nest.map_structure(lambda like: exactly_held(rng, like.shape, dtype), model.params)
    return model._replace(params=params)


def flat(tree: Tree) -> Array:
    return np.concatenate([np.ravel(leaf) for leaf in tf.nest.flatten(tree)])


def hold_loss_and_gradient(
    objective: Objective,
    model: Model,
    batch: Sequence[Array],
    oracle: Callable[[Tree], Any],
    *,
    mode: str,
    allowed: Tolerance,
    compare: Compare,
) -> None:
    """`oracle` gives the loss from the params. Its gradient is by finite differences."""
    dtype, leaves = compare.check.dtype or "float32", tf.nest.flatten(model.params)

    def of_vector(vector: Array) -> Any:
        pieces = np.split(vector, np.cumsum([leaf.size for leaf in leaves])[:-1])
        shaped = [piece.reshape(leaf.shape) for piece, leaf in zip(pieces, leaves, strict=True)]
        return oracle(tf.nest.pack_sequence_as(model.params, shaped))

    tensors = tuple(tf.constant(c, dtype if c.dtype.kind == "f" else None) for c in batch)
    step = staged(_dense_gradients, mode, objective)
    loss, slopes = to_arrays(step(to_tensors(model, dtype), tensors, tf.constant(0, tf.uint64)))
    compare(loss, oracle(model.params), allowed, what="loss", dtype=dtype)
    compare(flat(slopes), networks.gradient(of_vector, flat(leaves)), allowed, what="gradient")


def _dense_gradients(objective: Objective, model: Model, batch: Any, key: tf.Tensor) -> Any:
    loss, slopes, _ = objective.gradients(model, batch, key)
    return loss, list(map(tf.convert_to_tensor, tf.nest.flatten(slopes)))


def squares(*weights: Array) -> Any:
    """Half the sum of squares, for complex numbers too."""
    return sum(np.sum(each**2) for each in weights) / 2
