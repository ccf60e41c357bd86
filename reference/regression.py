"""Linear and ridge regression, solved directly or by gradient descent."""

import math
import warnings
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import optimizers, parameters
from reference.design_matrix import DesignMatrix
from reference.least_squares import NormalEquation, Solution, solve_by_qr, solve_wide
from reference.objective import Model
from reference.scaling import Scaling
from reference.schedules import SCHEDULES
from reference.squared_loss import GRADIENTS
from reference.tensors import Array, by_blocks, copied, to_tensors
from reference.training import Phase, train

_SMALL_ELEMENTS = 100_000
_BLOCK_ELEMENTS = 500_000  # of a prediction's inputs, so that their copy stays in the cache
_SHIFT_SAMPLES = 1024
_DEFAULT_STEPS = 2000
_ADAPTIVE_RATE = 0.05
_CONVERGED_ERROR = 1e-2


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Minimises `|Xw + b - y|^2 + alpha * |w|^2`, as scikit-learn's `Ridge` does.

    `solver="auto"` takes the normal equation for a large, well-conditioned X, and QR otherwise.
    A fit that may have lost half its digits warns, and `condition_` and `rank_` say why.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = parameters.TRAINING | {
        "mode": [*parameters.TRAINING["mode"], None],
        "alpha": [parameters.NON_NEGATIVE],
        "fit_intercept": ["boolean"],
        "solver": [parameters.one_of(["auto", "normal", "qr", "gradient_descent"])],
        "gradient": [parameters.one_of(GRADIENTS)],
        "batch_size": [parameters.COUNT, None],
    }

    def __init__(
        self,
        *,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        gradient: str = "autodiff",
        optimizer: str | optimizers.Optimizer = "momentum",
        learning_rate: float | None = None,
        schedule: str = "cosine",
        epochs: int | None = None,
        batch_size: int | None = None,
        clip_norm: float | None = None,
        mode: str | None = None,
        dtype: str = "float64",
        random_state: parameters.RandomState = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.gradient = gradient
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.epochs = epochs
        self.batch_size = batch_size
        self.clip_norm = clip_norm
        self.mode = mode
        self.dtype = dtype
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> "LinearRegression":
        """Learn from (samples, features) `X` and (samples,) or (samples, targets) `y`."""
        self._validate_params()
        floats = [np.float64, np.float32]
        # NaN would reach the Gram matrix, so X is searched for it only when that shows the need.
        inputs, outputs = validate_data(
            self, X, y, dtype=floats, multi_output=True, y_numeric=True, ensure_all_finite=False
        )
        Y = np.asarray(outputs, np.float64).reshape(len(inputs), -1)
        solution, intercept = self._fit_plane(inputs, Y)
        self._report_conditioning(solution)
        weights = solution.weights
        if self.solver == "auto" and inputs.size < _SMALL_ELEMENTS and not self.alpha:
            # Iterative refinement: fitting the residual recovers the digits lost to centring.
            correction, nudge = self._fit_plane(inputs, Y - inputs @ weights - intercept)
            weights, intercept = weights + correction.weights, intercept + nudge
        self.coef_ = weights.T if outputs.ndim == 2 else weights[:, 0]
        self.intercept_ = intercept if outputs.ndim == 2 else intercept[0]
        self.rank_, self.condition_ = solution.rank, solution.condition
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        # Always in float64: an intercept can cancel most digits of the product.
        inputs = validate_data(self, X, reset=False, dtype=np.float64)
        weights = tf.constant(self.coef_.T, tf.float64)

        def outputs(rows: Array) -> tf.Tensor:
            return tf.tensordot(copied(rows), weights, axes=1) + self.intercept_

        return by_blocks(outputs, inputs, math.ceil(_BLOCK_ELEMENTS / inputs.shape[1]))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _fit_plane(self, X: Array, Y: Array) -> tuple[Solution, Array]:
        stride, shift = max(1, len(X) // _SHIFT_SAMPLES), np.zeros(X.shape[1] + Y.shape[1])
        if self.fit_intercept:
            shift = np.quantile(np.c_[X[::stride], Y[::stride]], 0.5, axis=0, method="lower")
        # A direct solve is a few large ops, which tracing would only delay.
        mode = self.mode or ("graph" if self.solver == "gradient_descent" else "eager")
        design = DesignMatrix(X, Y, shift, self.fit_intercept, np.dtype(self.dtype), mode)
        solution, means = self._solve(design)
        input_means, output_means = np.split(shift + means, [X.shape[1]])
        return solution, output_means - input_means @ solution.weights

    def _solve(self, design: DesignMatrix) -> tuple[Solution, Array]:
        if len(design.X) < design.X.shape[1] and self.solver != "gradient_descent":
            assert_all_finite(design.X, input_name="X")
            return solve_wide(design, self.alpha)
        small = design.X.size < _SMALL_ELEMENTS  # QR takes a millisecond, so why lose a digit
        if self.solver != "qr" and not (self.solver == "auto" and small):
            normal = NormalEquation(design, self.alpha)
            if self.solver == "gradient_descent":
                return self._descend(design, normal), normal.means
            digits_to_spare = 1 / 2 if self.solver == "normal" else 1 / 4
            if normal.condition**2 < np.finfo(self.dtype).eps ** -digits_to_spare:
                return normal.solve(), normal.means
        assert_all_finite(design.X, input_name="X")
        if self.solver == "normal":
            _warn("X is too ill-conditioned for the normal equation, so QR was used")
        return solve_by_qr(design, self.alpha)

    def _descend(self, design: DesignMatrix, normal: NormalEquation) -> Solution:
        assert_all_finite(design.X, input_name="X")
        if not normal.finite:
            raise ValueError(f"squaring X or y overflows {self.dtype}; use solver='qr'")
        samples, features = design.X.shape
        input_means, output_means = np.split(design.shift + normal.means, [features])
        scale = normal.lengths / math.sqrt(samples)
        output_scale = np.abs(design.Y - output_means).max(axis=0)
        output_scale[output_scale == 0] = 1
        data = (
            Scaling(input_means, scale).apply(design.X, self.dtype),
            Scaling(output_means, output_scale).apply(design.Y, self.dtype),
        )
        decay = self.alpha / normal.lengths[:, None] ** 2
        start = to_tensors(Model(np.zeros((features, design.Y.shape[1])), decay), self.dtype)

        batch_size = min(self.batch_size or samples, samples)
        optimizer = optimizers.resolve(self.optimizer)
        # A step is stable below 2 / curvature; a small batch can be more curved than the whole.
        curvature = normal.eigenvalues[-1] + (10 * features / batch_size) * (batch_size < samples)
        plain = isinstance(optimizer, optimizers.GradientDescent | optimizers.Momentum)
        rate = self.learning_rate or (1 / max(curvature, 1) if plain else _ADAPTIVE_RATE)
        epochs = self.epochs or math.ceil(_DEFAULT_STEPS * batch_size / samples)
        model, history = train(
            GRADIENTS[self.gradient],
            start,
            data,
            [Phase(optimizer, rate, epochs, SCHEDULES[self.schedule])],
            batch_size=batch_size,
            rng=parameters.generator(self.random_state),
            mode=design.mode,
            clip_norm=self.clip_norm,
        )
        self.loss_curve_ = history.loss
        gradient = GRADIENTS[self.gradient].gradients(model, data, None)[1]
        newton_step = tf.linalg.pinv(normal.left) @ gradient
        if tf.norm(newton_step) > _CONVERGED_ERROR * tf.norm(model.params):
            message = "gradient descent ended over 1% from the optimum; raise epochs"
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        weights = np.asarray(model.params) / scale[:, None] * output_scale
        return Solution(weights, int(tf.linalg.matrix_rank(normal.left)), normal.condition)

    def _report_conditioning(self, solution: Solution) -> None:
        if solution.rank < len(solution.weights):
            _warn(
                f"X has rank {solution.rank} but {len(solution.weights)} columns, so other "
                "coefficients fit equally well; drop the redundant columns or set alpha"
            )
        elif solution.condition > np.finfo(self.dtype).eps ** -0.5:
            _warn(
                f"X is ill-conditioned (condition number {solution.condition:.1e}), so the "
                f"coefficients may have lost {np.log10(solution.condition):.0f} digits"
            )


def _warn(message: str) -> None:
    warnings.warn(message, LinAlgWarning, stacklevel=4)
