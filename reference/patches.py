"""Coates and Ng's features: k-means on whitened patches, then each image's distances to them."""

import math
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from reference import centroids, covariance, parameters
from reference.modes import staged
from reference.tensors import Array, by_blocks
from reference.training import progress_bar

# Both for pixels from 0 to 255. They keep flat patches and faint directions from turning to noise.
CONTRAST_FLOOR, WHITENING_FLOOR = 10.0, 0.1
_TILE_ELEMENTS, _LENGTH_SAMPLES = 2**21, 4096


def normalise_contrast(patches: tf.Tensor) -> tf.Tensor:
    """Take away each row's own brightness and contrast."""
    mean, variance = tf.nn.moments(patches, axes=[1], keepdims=True)
    return (patches - mean) * tf.math.rsqrt(variance + CONTRAST_FLOOR)


def zca(covariance: tf.Tensor, power: float = -0.5) -> tf.Tensor:
    """The whitening that changes the data least, so patches still look like patches."""
    values, vectors = tf.linalg.eigh(covariance)
    return tf.matmul(vectors * (values + WHITENING_FLOOR) ** power, vectors, transpose_b=True)


def spherical_kmeans(points: Array, start: Array, iterations: int, mode: str) -> Array:
    """Unit directions. Adding the old one damps each step, and keeps an empty cluster alive."""
    rows = gen_batches(len(points), math.ceil(_TILE_ELEMENTS / len(start)))
    tiles, tally = [tf.constant(points[r]) for r in rows], staged(centroids.spherical_tally, mode)
    directions = tf.math.l2_normalize(tf.constant(start, points.dtype), axis=1)
    for _ in range(iterations):
        pulled = sum((tally(tile, directions) for tile in tiles), start=directions)
        directions = tf.math.l2_normalize(pulled, axis=1)
    return np.array(directions)


def to_rgb(fields: Array) -> Array:
    """Stretch each image to the range 0 to 1, with one scale for its channels, to keep its hue."""
    axes = tuple(range(1, fields.ndim))
    extent = np.quantile(np.abs(fields), 0.99, axes, keepdims=True)  # one stray weight dims nothing
    return np.clip(0.5 + 0.5 * fields / np.where(extent > 0, extent, 1), 0, 1)


class PatchFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """X is (images, height, width[, channels]). The features are 4 x `n_clusters`, by quadrant.

    Pixels run from 0 to 255, or from 0 to 1 if none in `fit` is above 1.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = parameters.COMPUTING | {
        name: [parameters.COUNT] for name in ("n_clusters", "patch_size", "n_patches", "max_iter")
    }

    def __init__(
        self,
        n_clusters: int = 400,
        *,
        patch_size: int = 6,
        n_patches: int = 400_000,
        max_iter: int = 10,
        mode: str = "xla",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: ArrayLike, y: None = None) -> "PatchFeatures":
        self._validate_params()
        images, rng, side = (
            self._images(X),
            parameters.generator(self.random_state),
            self.patch_size,
        )
        self.brightness_ = 255.0 if images.max() <= 1 else 1.0
        windows = sliding_window_view(images, (side, side, images.shape[3]), (1, 2, 3))[:, :, :, 0]
        available = math.prod(windows.shape[:3])
        chosen = rng.choice(available, min(self.n_patches, available), replace=False)
        if len(chosen) < max(2, self.n_clusters):
            raise ValueError(f"{len(chosen)} patches are too few for n_clusters={self.n_clusters}")

        def cut(places: Array) -> tf.Tensor:
            patches = windows[np.unravel_index(places, windows.shape[:3])].reshape(len(places), -1)
            return normalise_contrast(tf.constant(patches.astype(self.dtype)) * self.brightness_)

        patches = by_blocks(cut, chosen)
        mean, spread = covariance.moments(patches, self.dtype, "eager")
        self.mean_, self.whitening_ = mean.astype(self.dtype), np.array(zca(spread), self.dtype)
        white = by_blocks(lambda rows: tf.matmul(rows - self.mean_, self.whitening_), patches)
        del patches
        start = rng.standard_normal((self.n_clusters, white.shape[1]))
        directions = spherical_kmeans(white, start, self.max_iter, self.mode)
        # Out where their patches lie, since the codes are distances.
        projections = tf.matmul(white[:_LENGTH_SAMPLES], directions, transpose_b=True)
        self.centres_ = directions * np.abs(projections).max(axis=1).mean()
        # Undoing the whitening gives the centres back their true colours.
        self.patches_ = (self.centres_ @ np.asarray(zca(spread, 0.5))).reshape(
            -1, *windows.shape[3:]
        )
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        images, side = self._images(X), self.patch_size
        if images.shape[3] != self.patches_.shape[3]:
            raise ValueError(f"X has {images.shape[3]} channels; fit had {self.patches_.shape[3]}")
        fitted = [tf.constant(part) for part in (self.mean_, self.whitening_, self.centres_)]
        per_image = (images.shape[1] - side + 1) * (images.shape[2] - side + 1) * self.n_clusters
        with progress_bar(len(images), "image") as bar:

            def encode(some: Array) -> tf.Tensor:
                bar.update(len(some))
                pixels = tf.constant(some.astype(self.dtype) * self.brightness_)
                return staged(_encode, self.mode, side)(pixels, *fitted)

            return by_blocks(encode, images, math.ceil(_TILE_ELEMENTS / per_image))

    def _images(self, X: ArrayLike) -> Array:
        images: Array = check_array(X, allow_nd=True, input_name="X")
        if images.ndim not in (3, 4) or min(images.shape[1:3]) < self.patch_size:
            raise ValueError(f"X is {images.shape}, not images of {self.patch_size} pixels or more")
        return images[..., None] if images.ndim == 3 else images


def _encode(
    side: int, images: tf.Tensor, mean: tf.Tensor, whitening: tf.Tensor, centres: tf.Tensor
) -> tf.Tensor:
    count, height, width = images.shape[0], images.shape[1] - side + 1, images.shape[2] - side + 1
    places = np.arange(np.prod(images.shape[1:]), dtype=np.int32).reshape(images.shape[1:])
    windows = sliding_window_view(places, (side, side, places.shape[2])).reshape(height * width, -1)
    patches = tf.reshape(
        tf.gather(tf.reshape(images, [count, -1]), windows, axis=1), [-1, windows.shape[1]]
    )
    codes = centroids.triangle((normalise_contrast(patches) - mean) @ whitening, centres)
    rows, columns = np.divmod(np.arange(height * width), width)
    quadrants = np.eye(4, dtype=images.dtype.name)[
        2 * (2 * rows // height) + 2 * columns // width
    ].T
    return tf.reshape(quadrants @ tf.reshape(codes, [count, height * width, -1]), [count, -1])
