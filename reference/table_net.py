"""The arithmetic of a linear or deep classifier on feature columns."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import tensorflow as tf

from reference.activations import LINEAR
from reference.layers import dense, dropout
from reference.losses import cross_entropy, penalty, targets
from reference.objective import Batch, Model, Objective
from reference.tensors import Tree


@dataclass(frozen=True, kw_only=True)
class TableNet(Objective):
    """With no hidden layer it is logistic regression. Weights start as Xavier's."""

    numbers: int
    sizes: tuple[int, ...]  # of each categorical column
    dimensions: tuple[int, ...]  # of its embedding, or 0 for an indicator
    hidden: tuple[int, ...]
    l2: float = 0.0
    dropout_rate: float = 0.0

    @property
    def indicators(self) -> list[int]:
        return [index for index, dimensions in enumerate(self.dimensions) if not dimensions]

    def initial(self, rng: np.random.Generator, classes: int) -> Model:
        continuous = self.numbers + sum(self.dimensions)
        width = continuous + sum(self.sizes[index] for index in self.indicators)
        shapes = pairwise([width, *self.hidden, classes])
        (first, bias), *rest = (LINEAR.initial_layer(rng, *shape) for shape in shapes)
        embeddings = [
            rng.normal(0, 0.1 / np.sqrt(dimensions), (size, dimensions))
            for size, dimensions in zip(self.sizes, self.dimensions, strict=True)
            if dimensions
        ]
        # An unseen category's row never trains, so all start at zero, where they favour no class.
        lookup = np.zeros_like(first[continuous:])
        layers = [(first[:continuous], bias), *rest]
        return Model({"dense": layers, "indicators": lookup, "embeddings": embeddings})

    def logits(
        self, model: Model, numbers: tf.Tensor, ids: tf.Tensor, key: tf.Tensor | None
    ) -> tf.Tensor:
        embedded = [index for index, dimensions in enumerate(self.dimensions) if dimensions]
        tables = zip(model.params["embeddings"], embedded, strict=True)
        vectors = [tf.gather(table, ids[:, index]) for table, index in tables]
        first, *rest = model.params["dense"]
        x = dense(tf.concat([numbers, *vectors], axis=1), *first)
        if self.indicators:
            # An indicator times a matrix is one of its rows, so look that up instead.
            offsets = [0, *accumulate(self.sizes[index] for index in self.indicators)][:-1]
            rows = tf.gather(ids, self.indicators, axis=1) + offsets
            x += tf.reduce_sum(tf.gather(model.params["indicators"], rows), axis=1)
        for depth, layer in enumerate(rest):
            x = tf.nn.relu(x)
            if self.dropout_rate and key is not None:
                x = dropout(x, key, rate=self.dropout_rate, stream=depth)
            x = dense(x, *layer)
        return x

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        numbers, ids, labels = batch
        logits, params = self.logits(model, numbers, ids, key), model.params
        weights = [*(w for w, _ in params["dense"]), params["indicators"], *params["embeddings"]]
        return cross_entropy(logits, targets(labels, logits)) + penalty(weights, l2=self.l2), ()

    def gradients(
        self, model: Model, batch: Batch, key: tf.Tensor | None
    ) -> tuple[tf.Tensor, Tree, Tree]:
        """A table with no indicator column leaves their empty matrix out of the loss."""
        loss, gradients, buffers = super().gradients(model, batch, key)
        if gradients["indicators"] is None:
            gradients["indicators"] = tf.zeros_like(model.params["indicators"])
        return loss, gradients, buffers
