"""A convolutional network's arithmetic. Images are (samples, height, width, channels)."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import tensorflow as tf

from reference.activations import ACTIVATIONS, LINEAR
from reference.classifier import Network
from reference.layers import dense, dropout, normalise
from reference.losses import LOSSES, penalty, targets
from reference.objective import Batch, Model
from reference.tensors import Array, Tree


def convolve(images: tf.Tensor, filters: tf.Tensor, padding: str) -> tf.Tensor:
    """Filters are (height, width, inputs, outputs). They are not flipped, as SciPy's would be."""
    return tf.nn.conv2d(images, filters, strides=1, padding=padding)


def pool(maps: tf.Tensor) -> tf.Tensor:
    """The largest of each 2 x 2 square. An odd last row or column makes squares of its own."""
    return tf.nn.max_pool2d(maps, ksize=2, strides=2, padding="SAME")


@dataclass(frozen=True, kw_only=True)
class ConvNet(Network):
    """Params: `conv` and `dense` are (weights, bias) a layer; `norm` is (gain, shift) a conv."""

    image_shape: tuple[int, int, int]
    filters: tuple[int, ...]
    kernel_size: int
    padding: str = "SAME"
    hidden: tuple[int, ...] = ()
    loss_name: str = "cross_entropy"
    label_smoothing: float = 0.0
    l2: float = 0.0
    dropout_rate: float = 0.0
    normalised: bool = False
    mirrored: bool = False

    def map_sides(self) -> tuple[int, int]:
        """The height and width of the last feature maps."""
        height, width, _ = self.image_shape
        lost = self.kernel_size - 1 if self.padding == "VALID" else 0
        for _ in self.filters:
            height, width = math.ceil((height - lost) / 2), math.ceil((width - lost) / 2)
        return height, width

    def initial(self, rng: np.random.Generator, input_scale: Array, classes: int) -> Model:
        relu, side = ACTIVATIONS["relu"], self.kernel_size
        conv = [
            (weights.reshape(side, side, inputs, outputs), bias)
            for inputs, outputs in pairwise([self.image_shape[2], *self.filters])
            for weights, bias in [relu.initial_layer(rng, side * side * inputs, outputs)]
        ]
        *widths, last = [math.prod(self.map_sides()) * self.filters[-1], *self.hidden]
        layers = [relu.initial_layer(rng, *shape) for shape in pairwise([*widths, last])]
        layers.append(LINEAR.initial_layer(rng, last, classes))
        channels = self.filters if self.normalised else ()
        return Model(
            {"conv": conv, "dense": layers, "norm": [(np.ones(c), np.zeros(c)) for c in channels]},
            buffers=[(np.zeros(c), np.ones(c)) for c in channels],
        )

    def logits(self, model: Model, x: tf.Tensor, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        running, training = list(model.buffers), key is not None
        x = tf.reshape(x, [-1, *self.image_shape])
        if self.mirrored and training:  # batches are shuffled, so this half is a random one
            half = x.shape[0] // 2
            x = tf.concat([tf.reverse(x[:half], [2]), x[half:]], axis=0)
        for depth, (filters, bias) in enumerate(model.params["conv"]):
            # Pooling commutes with the bias and ReLU. Done first, it leaves them a quarter to do.
            x = tf.nn.bias_add(pool(convolve(x, filters, self.padding)), bias)
            if self.normalised:
                norm = model.params["norm"][depth]
                x, running[depth] = normalise(x, running[depth], *norm, training=training)
            x = tf.nn.relu(x)
        x = tf.reshape(x, [-1, math.prod(x.shape[1:])])
        *hidden_layers, output_layer = model.params["dense"]
        for layer in hidden_layers:
            x = tf.nn.relu(dense(x, *layer))
        if self.dropout_rate and training:
            x = dropout(x, key, rate=self.dropout_rate)
        return dense(x, *output_layer), running

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        x, labels = batch
        logits, buffers = self.logits(model, x, key)
        loss = LOSSES[self.loss_name](logits, targets(labels, logits, self.label_smoothing))
        if self.l2:
            layers = [*model.params["conv"], *model.params["dense"]]
            loss += penalty([weights for weights, _ in layers], l2=self.l2)
        return loss, buffers
