"""Two-dimensional maps of images and words. They take a finished embedding, and refit nothing."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from reference.pca import PCA
from reference.tensors import Array

_POINTS_A_CLASS = 300
_COLOURS = colormaps["tab10"]


def pca_pairs(X: Array, y: Array, names: Sequence[str] | None = None) -> Figure:
    """Each two classes on their own first two components."""
    classes, X = np.unique(y), X.reshape(len(X), -1)
    side, titles = len(classes) - 1, names or list(map(str, classes))
    figure = Figure((1.3 * side + 1, 1.3 * side + 1), layout="constrained")
    grid = figure.add_gridspec(side, side)
    for a, b in combinations(range(len(classes)), 2):
        members = [np.flatnonzero(y == classes[index])[:_POINTS_A_CLASS] for index in (a, b)]
        points = PCA(2, dtype="float32").fit_transform(X[np.concatenate(members)])
        axes = figure.add_subplot(grid[b - 1, a], xticks=[], yticks=[])
        for index, part in zip((a, b), np.split(points, [len(members[0])]), strict=True):
            axes.plot(*part.T, ".", markersize=1.5, color=_COLOURS(index % 10))
        if b == side:
            axes.set_xlabel(titles[a], color=_COLOURS(a % 10), weight="bold", parse_math=False)
        if a == 0:
            axes.set_ylabel(titles[b], color=_COLOURS(b % 10), weight="bold", parse_math=False)
    return figure


def image_map(
    embedding: Array, images: Array, labels: Array | None = None, *, spacing: float = 0.025
) -> Figure:
    """Grey (count, height, width) images in their places, `spacing` of the map's width apart."""
    if not 0.002 <= spacing <= 1:
        raise ValueError(f"spacing is a share of the map's width, from 0.002 to 1, not {spacing}")
    places = (embedding - embedding.min(axis=0)) / (np.ptp(embedding, axis=0).max() or 1) / spacing
    cells, first = np.unique(places.astype(int), axis=0, return_index=True)
    codes = (
        np.zeros(len(images), int) if labels is None else np.unique(labels, return_inverse=True)[1]
    )
    ink = images[first, :, :, None] / (images[first].max() or 1)
    canvas = np.ones((*(cells.max(axis=0)[::-1] + 1), *images.shape[1:], 3), np.float32)
    canvas[-1 - cells[:, 1], cells[:, 0]] = 1 - ink * (
        1 - _COLOURS(codes[first] % 10)[:, None, None, :3]
    )
    figure = Figure((10, 10), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(canvas.swapaxes(1, 2).reshape(len(canvas) * images.shape[1], -1, 3))
    axes.set_axis_off()
    return figure


def word_map(embedding: Array, words: Sequence[str]) -> Figure:
    figure = Figure((12, 12), layout="constrained")
    axes = figure.add_subplot()
    axes.plot(*embedding.T, ".", markersize=2)
    for place, word in zip(embedding, words, strict=True):
        axes.annotate(word, tuple(place), size=8, parse_math=False)
    axes.set_axis_off()
    return figure
