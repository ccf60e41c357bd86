"""Data-parallel descent: replicas share out the batch, and their gradients are averaged."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from reference.objective import Batch, Model, Objective


def replicated_descent(
    strategy: tf.distribute.Strategy, objective: Objective, model: Model, batch: Batch, rate: float
) -> tuple[Callable[[], Any], Any]:
    """Return a function that takes one step on `batch`, and the variables that it moves.

    `model` and `batch` are arrays, and the batch must divide evenly among the replicas.
    """
    replicas = strategy.num_replicas_in_sync
    if len(batch[0]) % replicas:
        raise ValueError(f"{len(batch[0])} samples do not divide among {replicas} replicas")
    with strategy.scope():
        params = tf.nest.map_structure(tf.Variable, model.params)
    shares = strategy.experimental_distribute_values_from_function(
        lambda context: [
            tf.constant(c[context.replica_id_in_sync_group :: replicas]) for c in batch
        ]
    )

    def gradients(share: Batch) -> Any:
        current = model._replace(params=tf.nest.map_structure(tf.identity, params))
        return tf.nest.flatten(objective.gradients(current, share, None)[1])

    def descend(weights: tf.Variable, gradient: tf.Tensor) -> Any:
        return weights.assign_sub(rate * gradient)

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def step(shares: Any) -> None:
        pairs = list(zip(strategy.run(gradients, (shares,)), tf.nest.flatten(params), strict=True))
        means = strategy.extended.batch_reduce_to(tf.distribute.ReduceOp.MEAN, pairs)
        for mean, (_, weights) in zip(means, pairs, strict=True):
            strategy.extended.update(weights, descend, (mean,))

    return lambda: step(shares), params
