"""t-SNE: a map in which near points stay near. `neighbours` and `forces` have its arithmetic."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from reference import forces, neighbours, parameters
from reference.modes import staged
from reference.pca import PCA
from reference.scaling import Scaling
from reference.tensors import FLOATS, Array
from reference.training import progress_bar

MAX_EXACT_SAMPLES = 5000
_EXACT_BY_DEFAULT = 1500
_NEIGHBOURS_A_PERPLEXITY = 3
_EXAGGERATION, _EXAGGERATED_SHARE = 12.0, 0.25
_START_SPREAD, _LONGEST_STEP, _SMALLEST_GAIN = 1e-4, 5.0, 0.01
_WIDEST_SPACING = 0.7
_GRIDS = (64, 128, 192, 256, 384, 512, 768, 1024)  # each costs a compilation


class TSNE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A two-dimensional map, in `embedding_`. There is no `transform` for new points.

    `method="exact"` weighs all pairs, and takes up to 5,000 samples. "fft" takes any number, in
    linear memory. "auto" is exact up to 1,500.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = parameters.COMPUTING | {
        "perplexity": [parameters.POSITIVE],
        "method": [parameters.one_of(["auto", "exact", "fft"])],
        "max_iter": [parameters.COUNT],
    }

    def __init__(
        self,
        perplexity: float = 30.0,
        *,
        method: str = "auto",
        max_iter: int = 500,
        mode: str = "xla",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: ArrayLike, y: None = None) -> "TSNE":
        self._validate_params()
        data = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2)
        samples = len(data)
        if self.perplexity >= samples:
            raise ValueError(f"perplexity={self.perplexity} must be under the {samples} samples")
        if self.method == "exact" and samples > MAX_EXACT_SAMPLES:
            raise ValueError(f"method='exact' takes up to {MAX_EXACT_SAMPLES} samples; use 'fft'")
        exact = self.method == "exact" or (self.method == "auto" and samples <= _EXACT_BY_DEFAULT)
        points = Scaling.of(data, one_scale=True).apply(data, self.dtype)
        near = (
            samples
            if self.method == "exact"
            else int(_NEIGHBOURS_A_PERPLEXITY * self.perplexity + 1)
        )
        indices, distances = neighbours.nearest_neighbours(
            points, min(near, samples - 1), self.mode
        )
        perplexity = tf.constant(self.perplexity, self.dtype)
        odds = staged(neighbours.conditional, self.mode)(tf.constant(distances), perplexity)
        self.affinities_ = neighbours.joint(indices, np.asarray(odds))
        edges = tf.nest.map_structure(tf.constant, neighbours.Edges.of(self.affinities_))
        repulsion = staged(forces.exact_repulsion, self.mode) if exact else interpolation(self.mode)

        Y = tf.constant(self._start(np.asarray(points)), self.dtype)
        state = Y, tf.zeros_like(Y), tf.ones_like(Y)
        with progress_bar(self.max_iter, "step") as bar:
            for step in range(self.max_iter):
                exaggeration = _EXAGGERATION if step < _EXAGGERATED_SHARE * self.max_iter else 1.0
                pull = staged(forces.attraction, self.mode)(state[0], edges)
                strength = tf.constant(exaggeration, self.dtype)
                state = staged(_move, self.mode)(*state, pull, *repulsion(state[0]), strength)
                bar.update()
        self.kl_divergence_ = float(forces.divergence(state[0], edges, repulsion(state[0])[1]))
        self.embedding_, self.n_iter_, self._n_features_out = np.array(state[0]), self.max_iter, 2
        return self

    def fit_transform(self, X: ArrayLike, y: None = None) -> Array:
        return self.fit(X).embedding_

    def _start(self, points: Array) -> Array:
        """The first two principal components keep the large shapes. Noise parts any duplicates."""
        noise = parameters.generator(self.random_state).normal(0, 0.01, (len(points), 2))
        components = PCA(min(2, points.shape[1])).fit_transform(points)
        noise[:, : components.shape[1]] += components / (components[:, 0].std() or 1)
        return _START_SPREAD * noise


def interpolation(mode: str) -> Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]:
    """The repulsion on a grid that grows with the map, in steps, so that its kernels are reused."""
    spectra = lru_cache(maxsize=1)(forces.kernel_spectra)

    def repulsion(Y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        span = max(float(np.ptp(np.asarray(Y).T.copy(), axis=1).max()), 1.0)
        nodes = next((n for n in _GRIDS if span <= (n - 3) * _WIDEST_SPACING), _GRIDS[-1])
        spacing = _WIDEST_SPACING * 1.25 ** math.ceil(
            math.log(span / (nodes - 3) / _WIDEST_SPACING, 1.25)
        )
        grid = tf.constant(spacing, Y.dtype), spectra(nodes, spacing, Y.dtype.name)
        pushes, Z = staged(forces.interpolated_repulsion, mode)(Y, *grid)
        return pushes, Z

    return repulsion


def _move(
    Y: tf.Tensor,
    velocity: tf.Tensor,
    gains: tf.Tensor,
    pull: tf.Tensor,
    push: tf.Tensor,
    Z: tf.Tensor,
    exaggeration: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Momentum, with a gain that grows while a coordinate keeps going the same way."""
    gradient = exaggeration * pull - push / Z
    gains = tf.maximum(tf.where(velocity * gradient < 0, gains + 0.2, gains * 0.8), _SMALLEST_GAIN)
    # A point's share of P is 1 / samples, so this is the longest step that does not overshoot.
    rate = Y.shape[0] / exaggeration
    velocity = tf.clip_by_norm(0.8 * velocity - rate * gains * gradient, _LONGEST_STEP, axes=[1])
    return Y + velocity, velocity, gains
