"""Centre and scale the inputs of a model, then express its weights in the original units."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf
from joblib import cpu_count
from numpy.typing import DTypeLike
from sklearn.utils import assert_all_finite, gen_batches

from reference.tensors import Array, aligned_empty, borrow

_CENTRE_SAMPLES = 4096
_CACHED_ELEMENTS, _THREADED_ELEMENTS = 2**17, 2**19
_cores = cache(cpu_count)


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
    def of(cls, X: Array, *, one_scale: bool = False) -> "Scaling":
        """`one_scale` divides all columns by the widest range, which keeps shapes and distances."""
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        assert_all_finite([low, high], input_name="X")  # NaN and infinity reach the extremes
        sample = X[:: max(1, len(X) // _CENTRE_SAMPLES)]  # roughly centred is enough
        centre = np.clip(sample.mean(axis=0, dtype=np.float64), low, high)
        centre = centre.astype(np.result_type(X.dtype, np.float32))
        ranges = np.full(len(low), np.max(high - low)) if one_scale else high - low
        return cls(centre, np.where(ranges > 0, ranges, 1.0))

    @classmethod
    def standard(cls, X: Array) -> "Scaling":
        """By the mean and standard deviation of each feature, which is the last axis."""
        rows = X.reshape(-1, X.shape[-1])
        spread = rows.std(axis=0, dtype=np.float64)
        return cls(rows.mean(axis=0, dtype=np.float64), np.where(np.ptp(rows, axis=0), spread, 1.0))

    def undo(self, scaled: Any) -> Any:
        return scaled * self.scale + self.centre

    def shared(self, channels: int) -> "Scaling":
        """The same for every `channels`-th column."""
        centre, scale = self.centre.reshape(-1, channels), self.scale.reshape(-1, channels)
        return Scaling(np.tile(centre.mean(axis=0), len(centre)), np.tile(scale.max(0), len(scale)))

    def in_graph(self, x: tf.Tensor) -> tf.Tensor:
        """As `apply`, for an exported model."""
        return (x - tf.constant(self.centre, x.dtype)) / tf.constant(self.scale, x.dtype)

    def apply(self, X: Array, dtype: DTypeLike) -> tf.Tensor:
        """Scale `X` on its way to the device, in one pass and with one copy."""
        # Subtract before narrowing: float32 cannot tell one timestamp from the next.
        centre = self.centre.astype(np.result_type(X.dtype, self.centre.dtype, dtype))
        shrink = (1 / self.scale).astype(np.result_type(X.dtype, dtype))
        scaled = aligned_empty(X.shape, dtype)

        def fill(rows: slice) -> None:
            np.multiply(X[rows] - centre, shrink, out=scaled[rows])

        blocks = gen_batches(len(X), max(1, _CACHED_ELEMENTS // X[0].size))
        with ThreadPoolExecutor(_cores()) as pool:
            list(pool.map(fill, blocks) if X.size > _THREADED_ELEMENTS else map(fill, blocks))
        return borrow(scaled)

    def unscale(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        """Turn a layer that reads scaled inputs into the same layer on the original ones."""
        weights = weights / self.scale[:, None]
        return weights, bias - self.centre @ weights
