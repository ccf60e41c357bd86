"""k-means clustering. `lloyd` has the algorithm."""

import math
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import centroids, lloyd, parameters
from reference.modes import staged
from reference.scaling import Scaling
from reference.tensors import FLOATS, Array, by_blocks

_TILE_ELEMENTS = 2**21  # of a tile's distances to the centres
_SEEDING_POINTS = 2**17  # beyond this, seeds are drawn from a sample


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Lloyd's algorithm: give each point to its nearest centre, and move that to their mean."""

    _parameter_constraints: ClassVar[dict[str, Any]] = parameters.COMPUTING | {
        "n_clusters": [parameters.COUNT],
        "init": [parameters.one_of(["k-means++", "random"]), "array-like"],
        "max_iter": [parameters.COUNT],
        "tol": [parameters.NON_NEGATIVE],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        mode: str = "graph",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: ArrayLike, y: None = None) -> "KMeans":
        """It stops once the centres' squared moves sum to `tol` times a column's variance."""
        self._validate_params()
        data = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False)
        if len(data) < self.n_clusters:
            raise ValueError(f"n_samples={len(data)} is fewer than n_clusters={self.n_clusters}")
        # Centred, since distances come from products, which a large mean would swamp.
        self.scaling_, rng = (
            Scaling.of(data, one_scale=True),
            parameters.generator(self.random_state),
        )
        rows = gen_batches(len(data), self._tile_rows(data.shape[1]))
        tiles = [self.scaling_.apply(data[some], self.dtype) for some in rows]
        variance = sum(float(tf.nn.l2_loss(tile)) for tile in tiles) * 2 / data.size
        centres, self.n_iter_ = lloyd.iterate(
            tiles,
            self._seeds(data, rng),
            max_iter=self.max_iter,
            tolerance=self.tol * variance,
            mode=self.mode,
        )
        assigned = (staged(centroids.assign, self.mode)(tile, centres) for tile in tiles)
        self.labels_, errors = map(np.concatenate, zip(*assigned, strict=True))
        if len(np.unique(self.labels_)) < self.n_clusters:
            _require_distinct(data, self.n_clusters)
        self.inertia_ = float(errors.sum(dtype=np.float64) * self.scaling_.scale[0] ** 2)
        self.centres_, self._n_features_out = np.asarray(centres), self.n_clusters
        self.cluster_centers_ = self.scaling_.undo(self.centres_)
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self._by_tiles(centroids.nearest, X)

    def transform(self, X: ArrayLike) -> Array:
        """(samples, clusters) distances."""
        distances = np.sqrt(self._by_tiles(centroids.squared_distances, X))
        return np.asarray(distances * distances.dtype.type(self.scaling_.scale[0]))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the inertia."""
        errors = self._by_tiles(lambda x, c: centroids.assign(x, c)[1], X)
        return -float(errors.sum(dtype=np.float64) * self.scaling_.scale[0] ** 2)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [np.dtype(self.dtype).name]
        return tags

    def _by_tiles(self, function: Any, X: ArrayLike) -> Array:
        check_is_fitted(self, "centres_")
        data, centres = (
            validate_data(self, X, dtype=FLOATS, reset=False),
            tf.constant(self.centres_),
        )
        rows = self._tile_rows(data.shape[1])
        return by_blocks(
            lambda x: function(self.scaling_.apply(x, self.dtype), centres), data, rows
        )

    def _seeds(self, X: Array, rng: np.random.Generator) -> tf.Tensor:
        clusters = self.n_clusters
        if not isinstance(self.init, str):
            given = check_array(self.init, dtype=FLOATS, input_name="init")
            if given.shape != (clusters, X.shape[1]):
                raise ValueError(f"init is {given.shape}, not {(clusters, X.shape[1])}")
            return self.scaling_.apply(given, self.dtype)
        size = clusters if self.init == "random" else min(len(X), max(_SEEDING_POINTS, clusters))
        sample = X if size == len(X) else X[rng.choice(len(X), size, replace=False)]
        points = self.scaling_.apply(sample, self.dtype)
        return (
            points if self.init == "random" else lloyd.plus_plus(points, clusters, rng, self.mode)
        )

    def _tile_rows(self, features: int) -> int:
        return math.ceil(_TILE_ELEMENTS / max(self.n_clusters, features))


def _require_distinct(X: Array, clusters: int) -> None:
    distinct: set[bytes] = set()
    for row in X:
        distinct.add((row + 0.0).tobytes())  # which makes -0 a 0
        if len(distinct) >= clusters:
            return
    raise ValueError(f"X has {len(distinct)} distinct points, fewer than n_clusters={clusters}")
