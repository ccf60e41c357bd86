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
ACCUMULATION_UNITS = 4
LAPACK_UNITS = 30
MODEL_SUM_LENGTH = 4096
TF32_UNITS = 2
TF32_EPSILON = 2.0**-10
FLUSH_HEADROOM = 2**12
DIGITS_BEHIND_LAPACK = 1
FINITE_DIFFERENCE_ERROR = 1e-7
FALSE_ALARM_RATE = 1e-9  # of one statistical check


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


def accumulated(*, length: int) -> Tolerance:
    """For sums of `length` products of either sign, each element to the rounding of its sum."""
    units = ELEMENTWISE_UNITS + ACCUMULATION_UNITS * math.sqrt(length)
    return lambda expected, precision: _share_of_largest(expected, units * precision.epsilon)


def tf32(*, length: int, products: int = 1) -> Tolerance:
    """For float32 `products` in a row whose inputs keep 10 mantissa bits, and whose sums all 23."""
    share, summing = TF32_UNITS * TF32_EPSILON * math.sqrt(products), normwise(length=length)
    return lambda expected, precision: np.add(
        _share_of_largest(expected, share), summing(expected, precision)
    )


def optimum(*, condition: float = 1.0) -> Tolerance:
    """For the result of a minimiser: a loss is flat at its bottom, which hides half the digits."""
    return lambda expected, precision: _share_of_largest(
        expected, OPTIMUM_UNITS * math.sqrt(condition * precision.epsilon)
    )


def _share_of_largest(expected: Array, share: float) -> float:
    """Capped at a half, so that an answer of all zeros never passes."""
    return min(share, 0.5) * largest(expected)


def largest(values: Array) -> float:
    return float(np.max(abs(values), where=np.isfinite(values), initial=0))


def conditioned(expected: Array, precision: Precision, *, sensitivity: Array) -> Array:
    """Per element: a few roundings of the result, and a few of the inputs.

    `sensitivity` is how far the true result moves for a relative change of 1 in the inputs.
    """
    scale = abs(expected) + sensitivity
    # A factor may flush to zero though its product with a large input would not.
    flushed = FLUSH_HEADROOM * min(precision.smallest, Precision.of("float32").smallest)
    return np.asarray(
        ELEMENTWISE_UNITS * (precision.epsilon * scale + precision.smallest) + flushed
    )


def conditioned_gradient(expected: Array, precision: Precision, *, sensitivity: Array) -> Array:
    """A derivative's formula is a few ops long, and often starts from the rounded value."""
    return 2 * conditioned(expected, precision, sensitivity=sensitivity)


def reduction(
    expected: Array, precision: Precision, *, sensitivity: float, length: int, exact_terms: bool
) -> Array:
    """For an op that sums `length` terms. Half types are taken to accumulate in float32.

    With `exact_terms`, no term needs rounding to the dtype, so only the accumulation may err.
    """
    single, peak = Precision.of("float32"), largest(expected)
    accumulator = precision if precision.epsilon < single.epsilon else single
    rounding = precision.epsilon * (abs(expected) + (0 if exact_terms else sensitivity))
    summing = accumulator.epsilon * math.sqrt(length) * (peak + sensitivity)
    allowed = ELEMENTWISE_UNITS * rounding + ACCUMULATION_UNITS * summing
    # Zeros never pass, unless rounding the inputs could itself cancel the answer.
    cap = max(peak / 2, ELEMENTWISE_UNITS * precision.epsilon * sensitivity)
    return np.asarray(np.minimum(allowed, cap) + precision.smallest + length * accumulator.smallest)


def backward_error(expected: Array, precision: Precision, *, order: int) -> float:
    """For a factorisation multiplied back together, with the threshold of LAPACK's own tests."""
    return _share_of_largest(expected, LAPACK_UNITS * order * precision.epsilon)


def directional(precision: Precision, *, scale: float, length: int) -> float:
    """For a gradient's inner product with a direction, against a finite difference in float64."""
    accumulator = min(precision.epsilon, Precision.of("float32").epsilon)
    rounding = 2 * ELEMENTWISE_UNITS * precision.epsilon
    summing = ACCUMULATION_UNITS * accumulator * math.sqrt(length)
    return (rounding + summing + FINITE_DIFFERENCE_ERROR) * scale + precision.smallest


def whole_model(
    expected: Array, precision: Precision, *, computed_in: str, sensitivity: float
) -> float:
    """For a model of unknown depth, whose sums are in float32 or better."""
    rounding = max(precision.epsilon, Precision.of(computed_in).epsilon)
    summing = min(rounding, Precision.of("float32").epsilon) * math.sqrt(MODEL_SUM_LENGTH)
    allowed = NORMWISE_UNITS * ((rounding / 4 + summing) * largest(expected) + sensitivity)
    return min(allowed, largest(expected) / 2) + precision.smallest


def stopped_search(expected: Array, precision: Precision) -> float:
    """For scikit-learn's t-SNE affinities, whose search stops within 1e-5 of the entropy."""
    return _share_of_largest(expected, ELEMENTWISE_UNITS * 1e-5)


def tabulated_sigmoid(expected: Array, precision: Precision) -> float:
    """For gensim, which reads its sigmoid from a table, up to four steps of 12/1000 too low."""
    return _share_of_largest(expected, 4 * 12 / 1000)


def interpolated(*, spacing: float) -> Tolerance:
    """Quadratic interpolation of a kernel about 1 wide errs as the cube of the grid's spacing."""
    return lambda expected, precision: _share_of_largest(expected, spacing**3)


def correlation_error(correlation: float, samples: int) -> float:
    """The standard error of a rank correlation."""
    return (1 - correlation**2) / math.sqrt(samples - 1)


def share_error(share: float, samples: int) -> float:
    """The standard error of the difference of two shares, each of `samples` answers."""
    return math.sqrt(2 * max(share * (1 - share), 1 / samples) / samples)


def monotonic_slack(precision: Precision) -> float:
    """Half types are computed in float32 and rounded once, which keeps order. Others may wobble."""
    return ELEMENTWISE_UNITS * min(precision.epsilon, Precision.of("float32").epsilon)


def proportion(expected: Array, *, draws: int) -> Array:
    """For shares of independent draws: all are this close, but for `FALSE_ALARM_RATE` of runs."""
    from scipy.stats import binom

    low, high = binom.interval(1 - FALSE_ALARM_RATE / 2 / expected.size, draws, expected)
    return np.asarray(np.maximum(high / draws - expected, expected - low / draws))


def with_overflow(expected: Array, allowed: Array, precision: Precision) -> tuple[Array, Array]:
    """Beyond the dtype's range the answer is infinity, and at its edge either will do."""
    size = abs(expected)
    if np.iscomplexobj(expected):  # libraries disagree on which part of an overflow is NaN
        judged = size + allowed < precision.largest / 4
        return np.where(judged, expected, 0), np.where(judged, allowed, np.inf)
    if largest(size) + largest(allowed) < precision.largest:
        return expected, allowed
    beyond = np.isfinite(size) & (size + allowed >= precision.largest)
    certain = beyond & (size - allowed > precision.largest)
    return np.where(certain, expected * np.inf, expected), np.where(
        beyond & ~certain, np.inf, allowed
    )
