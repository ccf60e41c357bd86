"""Hold an answer to the true one, and say exactly where they part."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tfconform.tolerance import Array, Precision, Tolerance


class WrongAnswerError(AssertionError):
    """TensorFlow ran without complaint, and its answer is wrong."""

    def __init__(self, message: str, margin: float = math.inf) -> None:
        super().__init__(message)
        self.margin = margin


def margin(
    got: ArrayLike,
    expected: ArrayLike,
    tolerance: Tolerance,
    *,
    dtype: str | None = None,
    what: str = "value",
) -> float:
    """Return the worst element's error over its allowance, and raise if that exceeds 1.

    `dtype` is the one that `got` must have. NaN and infinity must be in the same places.
    """
    got, expected = np.asarray(got), np.asarray(expected)
    if got.shape != expected.shape:
        raise WrongAnswerError(f"{what}: expected shape {expected.shape}, got {got.shape}")
    if dtype is not None and got.dtype.name != dtype:
        raise WrongAnswerError(f"{what}: expected dtype {dtype}, got {got.dtype.name}")
    if not got.size:
        return 0.0

    precision = Precision.of(got.dtype.name)
    with np.errstate(all="ignore"):
        if precision.epsilon:
            got, expected = _widen(got), _widen(expected)
            allowed = np.broadcast_to(tolerance(expected, precision), got.shape)
            ratios = _ratios(got, expected, allowed)
        else:  # compared as they are, since float64 would round a large integer
            allowed, ratios = np.zeros(got.shape), np.where(got == expected, 0.0, np.inf)
    worst = np.unravel_index(np.argmax(ratios), ratios.shape)
    if ratios[worst] <= 1:
        return float(ratios[worst])
    digits = 2 + round(-math.log10(precision.epsilon or 1))
    shown = [format(a[worst], f".{digits}g" if precision.epsilon else "") for a in (expected, got)]
    where = f" at {list(map(int, worst))}" if worst else ""
    raise WrongAnswerError(
        f"{what}{where}: expected {shown[0]}, got {shown[1]}, allowed error {allowed[worst]:.2g} "
        f"({np.count_nonzero(ratios > 1)} of {got.size} wrong)",
        float(ratios[worst]),
    )


def _widen(values: Array) -> Array:
    return values.astype(np.complex128 if np.iscomplexobj(values) else np.float64, copy=False)


def _ratios(got: Array, expected: Array, allowed: Array) -> Array:
    same = (got == expected) | (np.isnan(got) & np.isnan(expected))
    ratios = np.where(same, 0.0, np.abs(got - expected) / allowed)
    return np.where(np.isnan(ratios), np.inf, ratios)
