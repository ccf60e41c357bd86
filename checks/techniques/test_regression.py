"""Every way of solving least squares gives LAPACK's answer."""

import warnings
from typing import Any

import numpy as np
import pytest
import scipy.linalg
from sklearn import datasets, linear_model

from fixtures import nist
from reference import LinearRegression
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.tolerance import Array

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.api("tf.linalg.matmul")]
DIRECT = pytest.mark.api("tf.linalg.cholesky", "tf.linalg.qr", "tf.linalg.triangular_solve")
DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64"])

SEPAL_LENGTH, OTHER_MEASURES = np.split(datasets.load_iris().data, [1], axis=1)
IRIS = OTHER_MEASURES, SEPAL_LENGTH[:, 0]
CONDITION = np.linalg.cond(OTHER_MEASURES - OTHER_MEASURES.mean(axis=0))


def coefficients(model: Any) -> Array:
    return np.append(model.intercept_, model.coef_)


def lapack(X: Array, y: Array, *, intercept: bool = True, driver: str = "gelsd") -> Array:
    design = np.c_[np.ones(len(X)), X] if intercept else X
    # The default cut-off would call the hardest NIST problems singular.
    return np.asarray(scipy.linalg.lstsq(design, y, cond=1e-30, lapack_driver=driver)[0])


@DIRECT
@DTYPES
@pytest.mark.parametrize("solver", ["normal", "qr"])
def test_regression_direct(solver: str, dtype: str, mode: str, compare: Compare) -> None:
    """On iris, the normal equation and QR agree with SciPy and scikit-learn, ridge included."""
    allowed = tolerance.normwise(condition=CONDITION ** (2 if solver == "normal" else 1))
    plain, ridge = (
        coefficients(LinearRegression(solver=solver, alpha=a, mode=mode, dtype=dtype).fit(*IRIS))
        for a in (0, 3)
    )
    compare(plain.astype(dtype), lapack(*IRIS), allowed, what="coefficient")
    compare(plain.astype(dtype), coefficients(linear_model.LinearRegression().fit(*IRIS)), allowed)
    compare(ridge.astype(dtype), coefficients(linear_model.Ridge(3).fit(*IRIS)), allowed)


@DIRECT
@pytest.mark.parametrize("solver", ["normal", "qr"])
def test_regression_in_blocks(
    solver: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """A problem of several blocks, whose columns have a mean a million times their spread."""
    X = rng.standard_normal((30_000, 20)) + 1e6
    y = (X - 1e6) @ rng.standard_normal(20) + rng.standard_normal(len(X))
    fitted = LinearRegression(solver=solver, mode=mode).fit(X, y)
    compare(fitted.coef_, lapack(X - 1e6, y)[1:], tolerance.normwise(length=len(X)))


@pytest.mark.api("tf.GradientTape", "tf.while_loop")
@pytest.mark.fastest("graph")
@pytest.mark.parametrize("alpha", [0, 3])
@pytest.mark.parametrize("gradient", ["manual", "autodiff"])
def test_regression_gradient_descent(
    gradient: str, alpha: float, mode: str, compare: Compare
) -> None:
    """Full-batch descent with momentum ends at the direct solution."""
    model = LinearRegression(
        solver="gradient_descent", gradient=gradient, alpha=alpha, epochs=400, mode=mode
    )
    expected = coefficients(linear_model.Ridge(alpha).fit(*IRIS))
    compare(coefficients(model.fit(*IRIS)), expected, tolerance.optimum(condition=CONDITION**2))


@pytest.mark.api("tf.GradientTape", "tf.gather", "tf.while_loop")
@pytest.mark.fastest("graph")
@pytest.mark.parametrize("optimizer", ["gradient_descent", "adam"])
def test_regression_mini_batch(optimizer: str, mode: str, seed: int, compare: Compare) -> None:
    """Where a plane fits exactly, mini-batches carry no noise and find that plane."""
    rng = np.random.default_rng(seed)
    X, plane = rng.standard_normal((320, 3)), rng.uniform(1, 2, 3)
    model = LinearRegression(
        solver="gradient_descent", optimizer=optimizer, batch_size=32, epochs=60, mode=mode
    )
    model.set_params(random_state=seed).fit(X, X @ plane + 5)
    compare(coefficients(model), np.append(5, plane), tolerance.optimum())


@pytest.mark.api("tf.GradientTape", "tf.gather", "tf.while_loop")
@pytest.mark.filterwarnings("ignore:gradient descent ended")
def test_regression_hand_derived_gradient(mode: str, seed: int, compare: Compare) -> None:
    """Over a few mini-batches, this mode's autodiff follows the hand-derived gradient."""
    settings: dict[str, Any] = {"solver": "gradient_descent", "alpha": 3, "batch_size": 30}
    by_tape, by_hand = (
        LinearRegression(gradient=g, mode=m, epochs=2, random_state=seed, **settings).fit(*IRIS)
        for g, m in [("autodiff", mode), ("manual", "eager")]
    )
    compare(coefficients(by_tape), coefficients(by_hand), tolerance.normwise(length=10))


@DIRECT
@pytest.mark.full
@pytest.mark.parametrize("name", nist.NAMES)
def test_regression_nist(name: str, mode: str, rng: np.random.Generator, target: Target) -> None:
    """Within a digit of LAPACK's better driver, and never ill-conditioned in silence.

    Either side's count swings by a digit with the order of the rows, so medians are compared.
    """
    problem = nist.load(name)
    model = LinearRegression(fit_intercept=problem.has_intercept, mode=mode)
    digits = []
    with warnings.catch_warnings(record=True) as reported:
        warnings.simplefilter("always", scipy.linalg.LinAlgWarning)
        for _ in range(25):
            rows = rng.permutation(len(problem.y))
            X, y = problem.X[rows], problem.y[rows]
            answers = [coefficients(model.fit(X, y))[-len(problem.certified) :]]
            answers += [
                lapack(X, y, intercept=problem.has_intercept, driver=driver)
                for driver in ("gelsd", "gelsy")
            ]
            digits.append(list(map(problem.correct_digits, answers)))
    ours, *theirs = np.median(digits, axis=0)
    floor = max(theirs) - tolerance.DIGITS_BEHIND_LAPACK
    target.at_least(f"regression: NIST {name} digits", ours, floor)
    assert reported or name != "Filip", "a condition number of 4e9 went unreported"
