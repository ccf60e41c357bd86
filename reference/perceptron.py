"""The multilayer perceptron's arithmetic: dense layers with a nonlinearity between them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import tensorflow as tf

from reference.activations import ACTIVATIONS, LINEAR
from reference.classifier import Network
from reference.layers import BATCH_NORM_EPSILON, dense, dropout, normalise
from reference.losses import LOSSES, penalty, targets
from reference.objective import Batch, Model
from reference.tensors import Array, Tree


@dataclass(frozen=True, kw_only=True)
class Perceptron(Network):
    """Params: `dense` is (weights, bias) a layer, and `norm` is (gain, shift) a hidden layer."""

    hidden: tuple[int, ...]
    activation: str
    loss_name: str = "cross_entropy"
    label_smoothing: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    dropout_rate: float = 0.0
    normalised: bool = False

    def initial(self, rng: np.random.Generator, input_scale: Array, classes: int) -> Model:
        shapes = pairwise([len(input_scale), *self.hidden, classes])
        activations = [ACTIVATIONS[self.activation]] * len(self.hidden) + [LINEAR]
        layers = [
            activation.initial_layer(rng, fan_in, fan_out)
            for activation, (fan_in, fan_out) in zip(activations, shapes, strict=True)
        ]
        widths = self.hidden if self.normalised else ()
        norms = [(np.ones(width), np.zeros(width)) for width in widths]
        moments = [(np.zeros(width), np.ones(width)) for width in widths]
        return Model(
            params={"dense": layers, "norm": norms},
            buffers={"moments": moments, "input_scale": input_scale[:, None]},
        )

    def logits(self, model: Model, x: tf.Tensor, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        *hidden_layers, output_layer = model.params["dense"]
        running = list(model.buffers["moments"])
        for depth, layer in enumerate(hidden_layers):
            x = dense(x, *layer)
            if self.normalised:
                norm = model.params["norm"][depth]
                x, running[depth] = normalise(x, running[depth], *norm, training=key is not None)
            x = ACTIVATIONS[self.activation].function(x)
            if self.dropout_rate and key is not None:
                x = dropout(x, key, rate=self.dropout_rate, stream=depth)
        return dense(x, *output_layer), model.buffers | {"moments": running}

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        x, labels = batch
        logits, buffers = self.logits(model, x, key)
        loss = LOSSES[self.loss_name](logits, targets(labels, logits, self.label_smoothing))
        if self.l1 or self.l2:
            first, *rest = (weights for weights, _ in model.params["dense"])
            # Penalise the weights in the user's units, so that scaling leaves the optimum alone.
            loss += penalty([first / buffers["input_scale"], *rest], l1=self.l1, l2=self.l2)
        return loss, buffers


def plain_layers(model: Model) -> list[tuple[Array, Array]]:
    """Return (weights, bias) a layer with batch norm folded in: at inference it is affine."""
    layers = list(model.params["dense"])
    for depth, (gain, shift) in enumerate(model.params["norm"]):
        (weights, bias), (mean, variance) = layers[depth], model.buffers["moments"][depth]
        stretch = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
        layers[depth] = weights * stretch, (bias - mean) * stretch + shift
    return layers
