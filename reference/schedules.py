"""Learning-rate schedules: from progress in (0, 1) to a fraction of the peak rate."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from reference.tensors import Array

Schedule: TypeAlias = Callable[[Array], Array]


def constant(progress: Array) -> Array:
    return np.ones_like(progress)


def linear(progress: Array) -> Array:
    return 1 - progress


def cosine(progress: Array) -> Array:
    return np.asarray((1 + np.cos(np.pi * progress)) / 2)


def one_cycle(progress: Array, *, warm_up: float = 0.2) -> Array:
    """Climb to the peak, which lets it be high, then fall to zero, which averages out the noise."""
    return np.asarray(np.minimum(progress / warm_up, (1 - progress) / (1 - warm_up)))


SCHEDULES: dict[str, Schedule] = {
    "constant": constant,
    "linear": linear,
    "cosine": cosine,
    "one_cycle": one_cycle,
}
