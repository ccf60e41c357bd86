"""What the techniques learn, as matplotlib figures. Save one with `figure.savefig(path)`."""

from reference.pictures.curves import activations, confusion, forecast, gates, learning_curves
from reference.pictures.maps import image_map, pca_pairs, word_map
from reference.pictures.tiles import tiles, weights

__all__ = [
    "activations",
    "confusion",
    "forecast",
    "gates",
    "image_map",
    "learning_curves",
    "pca_pairs",
    "tiles",
    "weights",
    "word_map",
]
