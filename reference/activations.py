"""Activation functions, each with the initial weights that suit it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reference.tensors import Array

LEAKY_SLOPE = 0.01


def leaky_relu(x: tf.Tensor) -> tf.Tensor:
    # tf.nn.leaky_relu rounds its slope to float32, which shows in a float64 network.
    return tf.where(x > 0, x, LEAKY_SLOPE * x)


def glorot_variance(fan_in: int, fan_out: int) -> float:
    """Balance the variance of activations going forward and of gradients coming back."""
    return 2 / (fan_in + fan_out)


def he_variance(fan_in: int, fan_out: int) -> float:
    """Make up for the half of its inputs that a rectifier silences."""
    return 2 / fan_in


@dataclass(frozen=True)
class Activation:
    function: Callable[[tf.Tensor], tf.Tensor]
    variance: Callable[[int, int], float]
    gain: float = 1.0
    bias: float = 0.0

    def initial_layer(
        self, rng: np.random.Generator, fan_in: int, fan_out: int
    ) -> tuple[Array, Array]:
        """Draw (fan_in, fan_out) weights uniformly, and biases of random sign."""
        limit = self.gain * np.sqrt(3 * self.variance(fan_in, fan_out))
        weights = rng.uniform(-limit, limit, (fan_in, fan_out))
        return weights, rng.choice([-self.bias, self.bias], fan_out)


LINEAR = Activation(tf.identity, glorot_variance)
ACTIVATIONS = {
    "sigmoid": Activation(tf.sigmoid, glorot_variance, gain=4),  # its slope at zero is 1/4
    # With no bias a tanh net is an odd function of centred inputs, and wastes epochs escaping that.
    "tanh": Activation(tf.tanh, glorot_variance, bias=1.25),
    "relu": Activation(tf.nn.relu, he_variance),
    "leaky_relu": Activation(leaky_relu, he_variance, gain=(1 + LEAKY_SLOPE**2) ** -0.5),
    "softplus": Activation(tf.nn.softplus, he_variance),
}
