"""The jobs that are timed. Whoever does one must meet the same limit for the time to count."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from fixtures import mnist
from tfconform.tolerance import Array

BATCH_SIZE = 200  # of the epoch jobs, where everyone follows one recipe


@dataclass(frozen=True)
class Job:
    group: str
    revision: int  # raise it with any change of ours that moves the time
    quantity: str
    error: Callable[[Any], float]  # of the fitted model
    limit: float
    ratio_wanted: float | None = None
    warm: bool = False  # if not, every round traces and compiles afresh


@cache
def regression_problem() -> tuple[Array, Array, Array]:
    """1,000,000 x 100 inputs in float64, noiseless outputs, and the true coefficients."""
    rng = np.random.default_rng(0)
    X, coefficients = rng.random((1_000_000, 100)), rng.uniform(1, 2, 100)
    return X, X @ coefficients + 3, coefficients


def _coefficient_error(model: Any) -> float:
    return float(np.max(np.abs(model.coef_ / regression_problem()[2] - 1)))


def _mnist_error(model: Any) -> float:
    return mnist.test().error_rate(model)


REGRESSION = Job("regression", 1, "relative error", _coefficient_error, 1e-9, ratio_wanted=2)
SOFTMAX = Job("softmax", 1, "error rate", _mnist_error, 0.075, ratio_wanted=5)
SOFTMAX_EPOCH = Job("softmax_epoch", 1, "error rate", _mnist_error, 0.1, warm=True)
MLP = Job("mlp", 1, "error rate", _mnist_error, 0.025, ratio_wanted=3)
MLP_EPOCH = Job("mlp_epoch", 1, "error rate", _mnist_error, 0.05, ratio_wanted=1.7, warm=True)
