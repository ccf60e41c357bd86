"""Centre and scale the inputs of a model, then express its weights in the original units."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from joblib import cpu_count
from numpy.typing import DTypeLike
from sklearn.utils import assert_all_finite, gen_batches

from reference.tensors import Array, aligned_empty, borrow

_CENTRE_SAMPLES = 4096
_CACHED_ELEMENTS = 2**17


@dataclass(frozen=True)
class Scaling:
    """`(x - centre) / scale`: a change of variables that lets one learning rate suit all columns.

    The scale is each column's range. Its standard deviation would blow up a rare feature, such
    as a pixel near the border, and slow training down.
    """

    centre: Array
    scale: Array

    @classmethod
    def identity(cls, X: Array) -> "Scaling":
        assert_all_finite(X, input_name="X")
        return cls(np.zeros(X.shape[1], np.float32), np.ones(X.shape[1]))

    @classmethod
    def of(cls, X: Array) -> "Scaling":
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        assert_all_finite([low, high], input_name="X")  # NaN and infinity reach the extremes
        sample = X[:: max(1, len(X) // _CENTRE_SAMPLES)]  # roughly centred is enough
        centre = np.clip(sample.mean(axis=0, dtype=np.float64), low, high)
        centre = centre.astype(np.result_type(X.dtype, np.float32))
        return cls(centre, np.where(high > low, high - low, 1.0))

    def apply(self, X: Array, dtype: DTypeLike) -> tf.Tensor:
        """Scale `X` on its way to the device, in one pass and with one copy."""
        # Subtract before narrowing: float32 cannot tell one timestamp from the next.
        centre = self.centre.astype(np.result_type(X.dtype, self.centre.dtype, dtype))
        shrink = (1 / self.scale).astype(np.result_type(X.dtype, dtype))
        scaled = aligned_empty(X.shape, dtype)

        def fill(rows: slice) -> None:
            np.multiply(X[rows] - centre, shrink, out=scaled[rows])

        with ThreadPoolExecutor(cpu_count()) as pool:
            list(pool.map(fill, gen_batches(len(X), max(1, _CACHED_ELEMENTS // X.shape[1]))))
        return borrow(scaled)

    def unscale(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        """Turn a layer that reads scaled inputs into the same layer on the original ones."""
        weights = weights / self.scale[:, None]
        return weights, bias - self.centre @ weights
