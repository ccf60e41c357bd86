"""First-order optimizers, as pure update rules on one tensor at a time."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import tensorflow as tf

Slots: TypeAlias = tuple[tf.Tensor, ...]  # what an optimizer remembers about one tensor


class Optimizer(Hashable, Protocol):
    def initial_slots(self, weights: tf.Tensor) -> Slots: ...

    def step(self, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        """Return the amount to subtract from the weights, and the new slots."""


@dataclass(frozen=True)
class GradientDescent:
    def initial_slots(self, weights: tf.Tensor) -> Slots:
        return ()

    def step(self, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        return rate * gradient, slots


@dataclass(frozen=True, kw_only=True)
class Momentum:
    """Polyak's heavy ball."""

    momentum: float = 0.9

    def initial_slots(self, weights: tf.Tensor) -> Slots:
        return (tf.zeros_like(weights),)

    def step(self, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        velocity = self.momentum * slots[0] + rate * gradient
        return velocity, (velocity,)


@dataclass(frozen=True, kw_only=True)
class Adagrad:
    """Divide by the root of all squared gradients so far, so rare features take long steps."""

    epsilon: float = 1e-8

    def initial_slots(self, weights: tf.Tensor) -> Slots:
        return (tf.zeros_like(weights),)

    def step(self, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        squares = slots[0] + tf.square(gradient)
        return rate * gradient / (tf.sqrt(squares) + self.epsilon), (squares,)


@dataclass(frozen=True, kw_only=True)
class RMSProp:
    """Adagrad that forgets, so that its steps do not shrink to nothing."""

    decay: float = 0.9
    momentum: float = 0.0
    epsilon: float = 1e-8

    def initial_slots(self, weights: tf.Tensor) -> Slots:
        return tf.zeros_like(weights), tf.zeros_like(weights)

    def step(self, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        square, velocity = slots
        square = self.decay * square + (1 - self.decay) * tf.square(gradient)
        velocity = self.momentum * velocity + rate * gradient / (tf.sqrt(square) + self.epsilon)
        return velocity, (square, velocity)


@dataclass(frozen=True, kw_only=True)
class Adam:
    """Kingma and Ba's Adam in its cheaper form, with both bias corrections folded into the rate."""

    beta1: float = 0.9
    beta2: float = 0.99  # a shorter memory than the paper's suits runs of a few hundred steps
    epsilon: float = 1e-8

    def initial_slots(self, weights: tf.Tensor) -> Slots:
        return tf.zeros_like(weights), tf.zeros_like(weights), tf.zeros([], weights.dtype)

    def step(self, gradient: tf.Tensor, slots: Slots, rate: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        mean, square, count = slots
        count += 1
        mean = self.beta1 * mean + (1 - self.beta1) * gradient
        square = self.beta2 * square + (1 - self.beta2) * tf.square(gradient)
        rate *= tf.sqrt(1 - self.beta2**count) / (1 - self.beta1**count)
        return rate * mean / (tf.sqrt(square) + self.epsilon), (mean, square, count)


OPTIMIZERS: dict[str, Optimizer] = {
    "gradient_descent": GradientDescent(),
    "momentum": Momentum(),
    "adagrad": Adagrad(),
    "rmsprop": RMSProp(),
    "adam": Adam(),
}
OPTIMIZER_TYPES = [type(optimizer) for optimizer in OPTIMIZERS.values()]


def resolve(optimizer: str | Optimizer) -> Optimizer:
    return OPTIMIZERS[optimizer] if isinstance(optimizer, str) else optimizer


def clip_by_global_norm(gradients: Sequence[tf.Tensor], limit: float) -> list[tf.Tensor]:
    """Shorten the whole gradient to `limit` if it is longer, keeping its direction."""
    norm = tf.sqrt(tf.add_n([tf.reduce_sum(tf.square(gradient)) for gradient in gradients]))
    shrink = limit / tf.maximum(norm, limit)
    return [gradient * shrink for gradient in gradients]
