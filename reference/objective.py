"""What a model must offer to be trained."""

from abc import ABC, abstractmethod
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from reference.tensors import Tree

Batch: TypeAlias = tuple[tf.Tensor, ...]  # each with one row a sample


class Model(NamedTuple):
    params: Tree  # moved by the optimizer
    buffers: Tree = ()  # carried along untouched by it, such as batch norm's running moments


class Objective(ABC):
    """A loss to minimise. Subclasses are frozen dataclasses: equal ones share a compilation."""

    @abstractmethod
    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        """Return the batch's mean loss, penalties included, and the new buffers.

        In training, `key` is a uint64 that seeds any randomness. At inference it is None.
        """

    def gradients(
        self, model: Model, batch: Batch, key: tf.Tensor | None
    ) -> tuple[tf.Tensor, Tree, Tree]:
        """Return the loss, its gradient for each of `model.params`, and the new buffers."""
        with tf.GradientTape() as tape:
            tape.watch(model.params)
            loss, buffers = self.loss(model, batch, key)
        return loss, tape.gradient(loss, model.params), buffers
