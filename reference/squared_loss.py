"""Least squares as an objective for the training loop, with its gradient by hand or by tape."""

from dataclasses import dataclass

import tensorflow as tf

from reference.objective import Batch, Model, Objective
from reference.tensors import Tree


@dataclass(frozen=True)
class SquaredLoss(Objective):
    """`mean |xw - y|^2 / 2 + sum(decay * w^2) / 2` on centred data; `decay` is the buffer."""

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        (weights, decay), (x, y) = model, batch
        misfit = tf.nn.l2_loss(x @ weights - y) / x.shape[0]
        return misfit + tf.reduce_sum(decay * tf.square(weights)) / 2, decay


@dataclass(frozen=True)
class HandDerivedSquaredLoss(SquaredLoss):
    def gradients(
        self, model: Model, batch: Batch, key: tf.Tensor | None
    ) -> tuple[tf.Tensor, Tree, Tree]:
        (weights, decay), (x, y) = model, batch
        gradient = tf.matmul(x, x @ weights - y, transpose_a=True) / x.shape[0] + decay * weights
        return self.loss(model, batch, key)[0], gradient, decay


GRADIENTS = {"autodiff": SquaredLoss(), "manual": HandDerivedSquaredLoss()}
