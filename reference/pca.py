"""Principal component analysis: the directions along which the data varies most."""

from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import covariance, parameters
from reference.modes import staged
from reference.tensors import FLOATS, Array, aligned_empty, borrow, by_blocks

_TALL = 10  # samples a feature, from which the covariance is much the cheaper


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`solver="svd"` factorises the centred data, and "covariance" its covariance.

    The second squares the condition number, so it loses components weaker than the root of
    epsilon times the strongest. "auto" takes it for tall data, and starts over if that happened.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [parameters.COUNT, None],
        "solver": [parameters.one_of(["auto", "svd", "covariance"])],
        "whiten": ["boolean"],
        "mode": parameters.COMPUTING["mode"],
        "dtype": [*parameters.COMPUTING["dtype"], None],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: str = "auto",
        whiten: bool = False,
        mode: str = "eager",
        dtype: str | None = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: ArrayLike, y: None = None) -> "PCA":
        """`dtype` defaults to float32 for float32 data, and otherwise to float64."""
        self._validate_params()
        data = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False, ensure_min_samples=2)
        count, dtype = self.n_components or min(data.shape), np.dtype(self.dtype or data.dtype)
        if count > min(data.shape):
            raise ValueError(f"n_components={count} exceeds a side of X, which is {data.shape}")
        mean, variances, axes, total = self._solve(data, count, dtype)
        # A direction has no sign of its own. Making its largest entry positive is repeatable.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
        self.mean_, self.components_ = mean, np.ascontiguousarray(axes.T, dtype)
        self.explained_variance_ = np.maximum(variances, 0).astype(dtype)
        self.explained_variance_ratio_ = self.explained_variance_ / dtype.type(total or 1)
        self.n_components_ = self._n_features_out = count
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        data, dtype = validate_data(self, X, dtype=FLOATS, reset=False), self.components_.dtype
        axes = tf.constant(self.components_.T / self._spread())
        mean = self.mean_.astype(np.result_type(data.dtype, dtype))

        def project(rows: Array) -> tf.Tensor:
            return borrow(np.subtract(rows, mean, out=aligned_empty(rows.shape, dtype))) @ axes

        return by_blocks(project, data)

    def inverse_transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        codes = check_array(X, dtype=self.components_.dtype)
        if codes.shape[1] != self.n_components_:
            raise ValueError(f"X has {codes.shape[1]} columns for {self.n_components_} components")
        axes = tf.constant(self.components_ * self._spread()[:, None])
        return (by_blocks(lambda rows: tf.constant(rows) @ axes, codes) + self.mean_).astype(
            codes.dtype
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = (
            [str(self.dtype)] if self.dtype else ["float64", "float32"]
        )
        return tags

    def _spread(self) -> Array:
        """Whitening leaves alone a direction that holds nothing but rounding error."""
        spread = np.sqrt(self.explained_variance_)
        floor = spread[0] * np.finfo(spread.dtype).eps ** (
            0.5 if self.solver == "covariance" else 0.75
        )
        return np.where(self.whiten & (spread > floor), spread, 1).astype(spread.dtype)

    def _solve(self, X: Array, count: int, dtype: Any) -> tuple[Array, Array, Array, float]:
        if self.solver == "svd" or (self.solver == "auto" and len(X) < _TALL * X.shape[1]):
            return self._by_svd(X, count, dtype)
        found = self._by_covariance(X, count, dtype)
        variances = found[1]
        if self.solver == "covariance" or variances[-1] > variances[0] * np.finfo(dtype).eps ** 0.5:
            return found
        # A covariance in float64 is as exact as an SVD in float32, and far cheaper.
        again = self._by_covariance if dtype == np.float32 else self._by_svd
        return again(X, count, np.float64)

    def _by_covariance(self, X: Array, count: int, dtype: Any) -> tuple[Array, Array, Array, float]:
        mean, matrix = covariance.moments(X, dtype, self.mode)
        variances, axes = covariance.top_eigenvectors(matrix, count, float(np.finfo(dtype).eps))
        return mean, variances, axes, float(np.trace(matrix))

    def _by_svd(self, X: Array, count: int, dtype: Any) -> tuple[Array, Array, Array, float]:
        assert_all_finite(X, input_name="X")
        mean = X.mean(axis=0, dtype=np.float64)
        mean += (X - mean).mean(axis=0)  # what rounding left of a large one
        centred = X - mean
        centred -= centred.mean(axis=0)
        # X = U S V', so the covariance is V S**2 V' / (samples - 1). QR first spares building U.
        factor = staged(_triangle, self.mode)(tf.constant(centred.astype(dtype, copy=False)))
        values, _, axes = tf.linalg.svd(factor)  # never by XLA, whose SVD stops at six digits
        variances = np.square(values, dtype=np.float64) / (len(X) - 1)
        return mean, variances[:count], np.asarray(axes)[:, :count], float(variances.sum())


def _triangle(centred: tf.Tensor) -> tf.Tensor:
    return tf.linalg.qr(centred)[1] if centred.shape[0] > centred.shape[1] else centred
