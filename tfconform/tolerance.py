"""Every allowance that a check may use, in units of the dtype's epsilon times the problem's scale.

A tolerance maps the true answer and the precision under test to the error allowed an element.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

ELEMENTWISE_UNITS = 8
NORMWISE_UNITS = 32
OPTIMUM_UNITS = 32
DIGITS_BEHIND_LAPACK = 1


class Precision(NamedTuple):
    epsilon: float
    smallest: float  # normal number; TensorFlow flushes smaller ones to zero by design
    largest: float

    @classmethod
    def of(cls, dtype: str) -> "Precision":
        if dtype == "bfloat16":
            return cls(2.0**-7, 2.0**-126, 2.0**128 - 2.0**120)
        if not dtype.startswith(("float", "complex")):
            return cls(0.0, 0.0, math.inf)  # integers, booleans and strings are exact
        info = np.finfo(dtype)
        return cls(float(info.eps), float(info.tiny), float(info.max))


Tolerance: TypeAlias = Callable[[Array, Precision], ArrayLike]


def exact(expected: Array, precision: Precision) -> float:
    return 0.0


def elementwise(expected: Array, precision: Precision) -> Array:
    """Each element to a few roundings of its own size."""
    return np.asarray(ELEMENTWISE_UNITS * precision.epsilon * abs(expected) + precision.smallest)


def normwise(*, condition: float = 1.0, length: int = 1) -> Tolerance:
    """Every element to a few roundings of the largest.

    `condition` is how much the problem magnifies an error. `length` counts the terms summed or
    the steps taken, whose independent errors grow as its square root.
    """
    units = NORMWISE_UNITS * condition * math.sqrt(length)
    return lambda expected, precision: _share_of_largest(expected, units * precision.epsilon)


def optimum(*, condition: float = 1.0) -> Tolerance:
    """For the result of a minimiser: a loss is flat at its bottom, which hides half the digits."""
    return lambda expected, precision: _share_of_largest(
        expected, OPTIMUM_UNITS * math.sqrt(condition * precision.epsilon)
    )


def _share_of_largest(expected: Array, share: float) -> float:
    """Capped at a half, so that an answer of all zeros never passes."""
    return min(share, 0.5) * float(np.max(abs(expected), where=np.isfinite(expected), initial=0))
