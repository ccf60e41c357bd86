"""Awkward least-squares problems get LAPACK's answer, and a warning where it is in doubt."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import LinAlgWarning
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning

from reference import LinearRegression


@given(
    samples=st.integers(2, 30),
    features=st.integers(1, 30),
    alpha=st.sampled_from([0.0, 0.5]),
    intercept=st.booleans(),
    solver=st.sampled_from(["auto", "normal", "qr"]),
)
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_any_shape_matches_scikit_learn(samples, features, alpha, intercept, solver):
    rng = np.random.default_rng([samples, features])
    X, Y = rng.standard_normal((samples, features)) + 2, rng.standard_normal((samples, 2))
    peer = linear_model.Ridge(alpha) if alpha else linear_model.LinearRegression()
    peer.set_params(fit_intercept=intercept).fit(X, Y)
    ours = LinearRegression(alpha=alpha, fit_intercept=intercept, solver=solver).fit(X, Y)
    np.testing.assert_allclose(ours.coef_, peer.coef_, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(ours.predict(X + 1), peer.predict(X + 1), rtol=1e-6, atol=1e-8)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.integers(-200, 200), min_size=3, max_size=3))
def test_the_units_of_a_column_do_not_matter(exponents):
    X, units = np.random.default_rng(0).standard_normal((20, 3)), 10.0 ** np.array(exponents)
    fitted = LinearRegression().fit(X * units, X @ [1, 2, 3] + 4)
    np.testing.assert_allclose(fitted.coef_ * units, [1, 2, 3], rtol=1e-12)


@pytest.mark.parametrize("samples", [40, 100_000])
@pytest.mark.parametrize("kind", ["copy", "constant", "one-hot"])
def test_redundant_columns_warn_and_give_the_shortest_solution(kind, samples, rng):
    X, y = rng.standard_normal((samples, 2)), rng.standard_normal(samples)
    extra = {
        "copy": 100 * X[:, 0],
        "constant": np.full(samples, 0.1),
        "one-hot": np.eye(3)[np.arange(samples) % 3],
    }
    X = np.c_[X, extra[kind]]
    with pytest.warns(LinAlgWarning, match=f"rank {X.shape[1] - 1} but {X.shape[1]} columns"):
        fitted = LinearRegression().fit(X, y)
    expected = np.linalg.lstsq(X - X.mean(0), y - y.mean(), rcond=1e-10)[0]
    np.testing.assert_allclose(fitted.coef_, expected, atol=1e-10)


def test_the_normal_equation_hands_a_hard_problem_to_qr():
    X = np.linspace(1, 2, 50)[:, None] ** np.arange(1, 7)
    with pytest.warns(LinAlgWarning, match="too ill-conditioned for the normal equation"):
        fitted = LinearRegression(solver="normal").fit(X, X.sum(axis=1))
    np.testing.assert_allclose(fitted.coef_, 1, rtol=1e-7)


def test_ill_conditioning_is_reported():
    X = np.linspace(1, 2, 50)[:, None] ** np.arange(1, 11)
    with pytest.warns(LinAlgWarning, match="ill-conditioned"):
        LinearRegression().fit(X, X.sum(axis=1))


@pytest.mark.filterwarnings("error")
def test_default_descent_converges_on_unscaled_data():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    fitted = LinearRegression(solver="gradient_descent").fit(X, y)
    np.testing.assert_allclose(fitted.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-4)


def test_unfinished_descent_is_reported():
    with pytest.warns(ConvergenceWarning, match="from the optimum"):
        LinearRegression(solver="gradient_descent", epochs=5).fit(
            *datasets.load_diabetes(return_X_y=True)
        )
