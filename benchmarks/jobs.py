"""The jobs that are timed. Whoever does one must meet the same limit for the time to count."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fixtures import mnist
from tfconform.comparison import WrongAnswerError
from tfconform.tolerance import Array
from tfconform.verdict import figure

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
    inference: "Inference | None" = None

    def verify(self, error: float) -> dict[str, Any]:
        if not error < self.limit:
            limit, got = (figure(self.quantity, value) for value in (self.limit, error))
            raise WrongAnswerError(f"{self.quantity}: expected under {limit}, got {got}")
        return {"quantity": self.quantity, "quality": error, "target": self.limit}


class Inference(NamedTuple):
    run: Callable[[Any], Any]  # the fitted model
    error: Callable[[Any], float]  # of what that returns; held to the job's limit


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


_PREDICT = Inference(
    lambda model: model.predict(regression_problem()[0]),
    lambda y: float(np.max(np.abs(y / regression_problem()[1] - 1))),
)
_READ_DIGITS = Inference(
    lambda model: model.predict(mnist.test().X), lambda y: float(np.mean(y != mnist.test().y))
)

REGRESSION = Job("regression", 1, "relative error", _coefficient_error, 1e-9, 2, inference=_PREDICT)
SOFTMAX = Job("softmax", 1, "error rate", _mnist_error, 0.075, 5, inference=_READ_DIGITS)
SOFTMAX_EPOCH = Job("softmax_epoch", 1, "error rate", _mnist_error, 0.1, warm=True)
MLP = Job("mlp", 1, "error rate", _mnist_error, 0.025, 3, inference=_READ_DIGITS)
MLP_EPOCH = Job("mlp_epoch", 1, "error rate", _mnist_error, 0.05, ratio_wanted=1.7, warm=True)
