"""Forecast a series many steps ahead, by feeding a recurrent network its own predictions."""

from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from reference import parameters
from reference.rnn import RecurrentRegressor
from reference.tensors import Array


class Forecaster(BaseEstimator):  # type: ignore[misc]
    """Learns the next `stride` values from the last `window`, which should cover a season or two.

    Each window is taken relative to its own mean. A network cannot leave the range that it was
    trained on, and a trend would soon take the series there.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "window": [parameters.COUNT],
        "stride": [parameters.COUNT],
        "regressor": [RecurrentRegressor, None],
    }

    def __init__(
        self, window: int = 24, *, stride: int = 12, regressor: RecurrentRegressor | None = None
    ) -> None:
        parameters.store(self, locals())

    def fit(self, series: ArrayLike, y: None = None) -> "Forecaster":
        """`series` is (steps,), or (steps, variables), oldest first."""
        self._validate_params()
        values = check_array(series, ensure_2d=False, dtype=np.float64, input_name="series")
        if len(values) <= (span := self.window + self.stride):
            raise ValueError(f"window and stride need over {span} values; there are {len(values)}")
        spans = sliding_window_view(values.reshape(len(values), -1), span, axis=0).swapaxes(1, 2)
        spans = spans - spans[:, : self.window].mean(axis=1, keepdims=True)
        past, future = spans[:, : self.window], spans[:, self.window :].reshape(len(spans), -1)
        self.regressor_ = clone(self.regressor or RecurrentRegressor()).fit(past, future)
        self.recent_ = values[-self.window :].copy()
        return self

    def predict(self, steps: int) -> Array:
        """The `steps` values that follow the series."""
        check_is_fitted(self)
        check_scalar(steps, "steps", (int, np.integer), min_val=1)
        known = self.recent_.reshape(self.window, -1)
        while len(known) < self.window + steps:
            recent = known[-self.window :]
            ahead = self.regressor_.predict((recent - recent.mean(axis=0))[None])
            known = np.vstack([known, ahead.reshape(self.stride, -1) + recent.mean(axis=0)])
        return np.reshape(known[self.window :][:steps], (steps, *self.recent_.shape[1:]))
