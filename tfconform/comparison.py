"""Hold an answer to the true one, and say exactly where they part."""

import math
from collections.abc import Sequence

import numpy as np
import pytest
from numpy.typing import ArrayLike

from tfconform.results import Finding
from tfconform.tolerance import Array, Precision, Tolerance, largest


class WrongAnswerError(AssertionError):
    """TensorFlow ran without complaint, and its answer is wrong."""

    def __init__(
        self,
        message: str,
        margin: float = math.inf,
        *,
        what: str = "value",
        symptoms: Sequence[str] = ("off",),
        error: float | None = None,
        where: tuple[int, ...] = (),
    ) -> None:
        super().__init__(message)
        self.margin, self.what, self.symptoms = margin, what, list(symptoms)
        self.error, self.where = error, where

    def finding(self, inputs: str | None = None) -> Finding:
        message = f"{inputs} input, {self}" if inputs else str(self)
        return Finding(self.what, message, self.symptoms, inputs, self.margin, self.error)


class WrongAnswersError(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """All that one check found. A traceback would add nothing, and cost more than the check."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n".join(finding.message for finding in findings), pytrace=False)
        self.findings = findings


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
        message = f"{what}: expected shape {expected.shape}, got {got.shape}"
        raise WrongAnswerError(message, what=what, symptoms=["shape"])
    if dtype is not None and got.dtype.name != dtype:
        message = f"{what}: expected dtype {dtype}, got {got.dtype.name}"
        raise WrongAnswerError(message, what=what, symptoms=["dtype"])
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
    wrong, error = ratios > 1, None
    if precision.epsilon:
        with np.errstate(all="ignore"):
            error = largest((got - expected)[wrong]) / (largest(expected) or 1)
    digits = 2 + round(-math.log10(precision.epsilon or 1))
    shown = [format(a[worst], f".{digits}g" if precision.epsilon else "") for a in (expected, got)]
    where = f" at {list(map(int, worst))}" if worst else ""
    raise WrongAnswerError(
        f"{what}{where}: expected {shown[0]}, got {shown[1]}, allowed error {allowed[worst]:.2g} "
        f"({np.count_nonzero(wrong)} of {got.size} wrong)",
        float(ratios[worst]),
        what=what,
        symptoms=_symptoms(got[wrong], expected[wrong]),
        error=error,
        where=tuple(map(int, worst)),
    )


def _widen(values: Array) -> Array:
    return values.astype(np.complex128 if np.iscomplexobj(values) else np.float64, copy=False)


def _ratios(got: Array, expected: Array, allowed: Array) -> Array:
    ratios = np.asarray(np.abs(got - expected) / allowed)
    if np.isfinite(ratios).all():
        return ratios
    unjudged = np.isinf(allowed) & (np.isfinite(expected) | np.isnan(expected))
    fine = (got == expected) | (np.isnan(got) & np.isnan(expected)) | unjudged
    return np.where(fine, 0.0, np.where(np.isnan(ratios), np.inf, ratios))


def _symptoms(got: Array, expected: Array) -> list[str]:
    """Of the wrong elements: an unexpected NaN or infinity, a lost one, or just another number."""
    if got.dtype.kind not in "fc":
        return ["off"]
    kinds = {
        "nan": np.isnan(got),
        "inf": np.isinf(got) & ~np.isnan(got),
        "finite": np.isfinite(got) & ~np.isfinite(expected),
        "off": np.isfinite(got) & np.isfinite(expected),
    }
    return [name for name, found in kinds.items() if found.any()]
