"""Many small images side by side: receptive fields, filters, centroids and reconstructions."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from reference.patches import to_rgb
from reference.tensors import Array


def mosaic(images: Array, columns: int) -> Array:
    """One image of (count, height, width[, 3]) ones, with NaN between them."""
    rows = math.ceil(len(images) / columns)
    gaps = [(0, rows * columns - len(images)), (0, 1), (0, 1)] + [(0, 0)] * (images.ndim - 3)
    padded = np.pad(images.astype(float), gaps, constant_values=np.nan)
    grid = padded.reshape(rows, columns, *padded.shape[1:]).swapaxes(1, 2)
    return grid.reshape(rows * padded.shape[1], columns * padded.shape[2], *padded.shape[3:])[
        :-1, :-1
    ]


def tiles(panels: Mapping[str, Array], *, columns: int = 10, colours: str = "gray_r") -> Figure:
    """A titled mosaic for each of `panels`, whose pixels run from 0 to 1."""
    drawn = {title: mosaic(np.clip(images, 0, 1), columns) for title, images in panels.items()}
    heights = [8 * image.shape[0] / image.shape[1] + 0.4 for image in drawn.values()]
    figure = Figure((8, sum(heights)), layout="constrained")
    panes = figure.subplots(len(drawn), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, image) in zip(panes, drawn.items(), strict=True):
        image = np.nan_to_num(image, nan=1) if image.ndim == 3 else image
        axes.imshow(image, cmap=colours, vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, parse_math=False)
        axes.set_axis_off()
    return figure


def weights(panels: Mapping[str, Array], *, columns: int = 10) -> Figure:
    """As `tiles`, for signed values: red is positive and blue negative. In colour, grey is 0."""
    stretched = {title: to_rgb(fields) for title, fields in panels.items()}
    return tiles(stretched, columns=columns, colours="RdBu_r")
