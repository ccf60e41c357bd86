"""Recurrent networks as a regressor. Their arithmetic is in `cells` and `sequences`."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import optimizers, parameters
from reference.cells import CELLS
from reference.estimator import GradientEstimator
from reference.scaling import Scaling
from reference.sequences import RecurrentNet
from reference.tensors import FLOATS, Array, by_blocks, to_arrays, to_tensors
from reference.training import Place


class RecurrentRegressor(RegressorMixin, GradientEstimator):  # type: ignore[misc]
    """The shapes of X and y choose what it learns:

    - (samples, steps, features) to (samples[, outputs]): sequence to vector
    - (samples, steps, features) to (samples, steps, outputs): sequence to sequence
    - (samples, features) to (samples, steps, outputs): vector to sequence
    - (samples, steps) to (samples[, outputs]): a sequence of single numbers to a vector
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientEstimator._parameter_constraints | {
        "cell": [parameters.one_of(CELLS)],
        "units": [parameters.COUNT],
        "l2": [parameters.NON_NEGATIVE],
    }
    _default_rates: ClassVar[dict[type, float]] = {
        optimizers.GradientDescent: 0.3,
        optimizers.Momentum: 0.05,
        optimizers.Adagrad: 0.1,
        optimizers.RMSProp: 0.01,
        optimizers.Adam: 0.03,
    }
    _default_epochs = 3
    _default_steps = 300

    def __init__(
        self,
        cell: str = "lstm",
        units: int = 32,
        *,
        l2: float = 0.0,
        optimizer: str | optimizers.Optimizer = "adam",
        learning_rate: float | None = None,
        schedule: str = "one_cycle",
        epochs: int | None = None,
        batch_size: int = 64,
        clip_norm: float | None = 1.0,
        checkpoint: Place = None,
        log_dir: Place = None,
        mode: str = "graph",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: ArrayLike, y: ArrayLike) -> "RecurrentRegressor":
        self._validate_params()
        options = {"allow_nd": True, "dtype": FLOATS}
        each = options, options | {"ensure_2d": False}
        inputs, truth = validate_data(self, X, y, validate_separately=each)
        check_consistent_length(inputs, truth)
        if max(inputs.ndim, truth.ndim) > 3 or not (inputs.size and truth.size):
            raise ValueError(f"X {inputs.shape} and y {truth.shape} need up to 3 axes, none empty")
        every_step = truth.ndim == 3
        repeats = truth.shape[1] if every_step and inputs.ndim == 2 else None
        network = RecurrentNet(
            cell=self.cell, units=self.units, every_step=every_step, repeats=repeats, l2=self.l2
        )
        self.input_shape_, self.flat_output_ = inputs.shape[1:], truth.ndim == 1
        inputs, truth = (
            _with_features(network, inputs),
            truth[:, None] if truth.ndim == 1 else truth,
        )
        if every_step and not repeats and inputs.shape[1] != truth.shape[1]:
            raise ValueError(f"X has {inputs.shape[1]} steps, but y has {truth.shape[1]}")

        self.scaling_, self.output_scaling_ = Scaling.standard(inputs), Scaling.standard(truth)
        data = (
            self.scaling_.apply(inputs, self.dtype),
            self.output_scaling_.apply(truth, self.dtype),
        )
        rng, steps = parameters.resumable_generator(self), repeats or inputs.shape[1]
        start = to_tensors(
            network.initial(rng, inputs.shape[-1], truth.shape[-1], steps), self.dtype
        )
        self._keep(network, *self._train(network, start, data, rng))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Sequences may be longer or shorter than those it was fitted on."""
        x = self._inputs(X)
        model = to_tensors(self.model_, self.dtype)
        y: Array = self.output_scaling_.undo(by_blocks(partial(self.network_.outputs, model), x))
        return y[:, 0] if self.flat_output_ else y

    def gates(self, X: ArrayLike) -> dict[str, Array]:
        """Each gate by name, with the `hidden` and `cell` state, as (samples, steps, units)."""
        x = self._inputs(X)
        return dict(to_arrays(self.network_.gates(to_tensors(self.model_, self.dtype), x)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared, with each step of a sequence as an output of its own."""
        predicted = self.predict(X)
        flat = (np.asarray(each).reshape(len(predicted), -1) for each in (y, predicted))
        return float(r2_score(*flat, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.target_tags.multi_output = True
        return tags

    def _inputs(self, X: ArrayLike) -> tf.Tensor:
        check_is_fitted(self)
        if len(self.input_shape_) == 1:
            inputs = validate_data(self, X, reset=False, dtype=FLOATS)
        else:
            inputs = check_array(X, allow_nd=True, dtype=FLOATS, input_name="X")
            if inputs.shape[2:] != self.input_shape_[1:] or not inputs.size:
                raise ValueError(
                    f"X is {inputs.shape}, not (samples, steps, {self.input_shape_[1]})"
                )
        return self.scaling_.apply(_with_features(self.network_, inputs), self.dtype)

    def _serving(self) -> tuple[Callable[..., Any], Any]:
        def predict(x: tf.Tensor) -> tf.Tensor:
            x = self.scaling_.in_graph(_with_features(self.network_, x))
            y = self.network_.outputs(to_tensors(self.model_, self.dtype), x)
            y = self.output_scaling_.undo(y)
            return y[:, 0] if self.flat_output_ else y

        steps = [None] * (len(self.input_shape_) - 1)
        return predict, tf.TensorSpec([None, *steps, self.input_shape_[-1]], self.dtype, "x")


def _with_features(network: RecurrentNet, x: Any) -> Any:
    return x[:, :, None] if len(x.shape) == 2 and not network.repeats else x
