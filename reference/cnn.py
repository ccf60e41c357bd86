"""The convolutional network as a classifier. Its arithmetic is in `convnet`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from reference import optimizers, parameters
from reference.classifier import GradientClassifier, Network
from reference.convnet import ConvNet
from reference.scaling import Scaling
from reference.tensors import Array
from reference.training import Place

_SMALLEST_UNPADDED_MAP = 3
CLASSIC: dict[str, Any] = {
    "filters": (32, 64),
    "hidden_layer_sizes": (1024,),
    "padding": "same",
    "dropout": 0.5,
    "learning_rate": 0.002,
}


class CNNClassifier(GradientClassifier):
    """Convolution, 2 x 2 max pooling and ReLU for each of `filters`, then dense layers.

    X is (samples, height, width[, channels]), or rows of flattened images. Those are taken as
    square and grey unless `image_shape` says otherwise, and as one line of pixels if not square.
    `padding="auto"` pads only images too small to lose their borders.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientClassifier._parameter_constraints | {
        "filters": ["array-like", parameters.COUNT],
        "kernel_size": [parameters.COUNT],
        "padding": [parameters.one_of(["auto", "same", "valid"])],
        "hidden_layer_sizes": ["array-like", parameters.COUNT],
        "image_shape": ["array-like", None],
        "label_smoothing": [parameters.FRACTION_OR_ZERO],
        "dropout": [parameters.FRACTION_OR_ZERO],
        "batch_norm": ["boolean"],
        "mirror": ["boolean"],
    }
    _default_rates: ClassVar[dict[type, float]] = {
        optimizers.GradientDescent: 0.2,
        optimizers.Momentum: 0.05,
        optimizers.Adagrad: 0.03,
        optimizers.RMSProp: 0.003,
        optimizers.Adam: 0.01,
    }
    _default_epochs = 2
    _default_steps = 300
    _prediction_rows = 512

    def __init__(
        self,
        filters: int | Sequence[int] = (16, 32),
        *,
        kernel_size: int = 5,
        padding: str = "auto",
        hidden_layer_sizes: int | Sequence[int] = (128,),
        image_shape: Sequence[int] | None = None,
        loss: str = "cross_entropy",
        label_smoothing: float = 0.1,
        l2: float = 0.0,
        dropout: float = 0.0,
        batch_norm: bool = False,
        mirror: bool = False,
        optimizer: str | optimizers.Optimizer = "adam",
        learning_rate: float | None = None,
        schedule: str = "one_cycle",
        epochs: int | None = None,
        batch_size: int = 128,
        clip_norm: float | None = None,
        standardize: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 5,
        warm_start: bool = False,
        checkpoint: Place = None,
        log_dir: Place = None,
        mode: str = "graph",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    @property
    def filters_(self) -> list[Array]:
        """(height, width, inputs, outputs) a layer."""
        return [filters for filters, _ in self.model_.params["conv"]]

    def _validated(self, X: ArrayLike, *labels: Any, reset: bool, **options: Any) -> Any:
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        given = (*shape[1:], 1)[:3] if len(shape) in (3, 4) else None
        if given and not reset and given != self.image_shape_:
            raise ValueError(f"the images are {given}, but were {self.image_shape_} in fit")
        rows = np.reshape(X, (shape[0], math.prod(given))) if given else X
        checked = super()._validated(rows, *labels, reset=reset, **options)
        if reset:
            self.image_shape_: tuple[int, int, int] = self._image_shape(given)
        return checked

    def _image_shape(self, given: Sequence[int] | None) -> tuple[int, int, int]:
        pixels, side = self.n_features_in_, math.isqrt(self.n_features_in_)
        guessed = (side, side) if side**2 == pixels else (1, pixels)
        stated = None if self.image_shape is None else parameters.sizes(self, "image_shape")
        height, width, channels = (*(stated or given or guessed), 1, 1)[:3]
        if height * width * channels != pixels:
            raise ValueError(f"image_shape {stated} does not hold X's {pixels} values a sample")
        return height, width, channels

    def _scaling(self, X: Array) -> Scaling:
        """One centre and scale a channel, since a filter must mean the same everywhere."""
        return Scaling.of(X).shared(self.image_shape_[2])

    def _network(self) -> Network:
        network = ConvNet(
            image_shape=self.image_shape_,
            filters=parameters.sizes(self, "filters"),
            kernel_size=int(self.kernel_size),
            padding="SAME" if self.padding == "same" else "VALID",
            hidden=parameters.sizes(self, "hidden_layer_sizes"),
            loss_name=self.loss,
            label_smoothing=float(self.label_smoothing),
            l2=float(self.l2),
            dropout_rate=float(self.dropout),
            normalised=bool(self.batch_norm),
            mirrored=bool(self.mirror),
        )
        if not network.filters:
            raise ValueError("filters must name at least one layer")
        if self.padding == "auto" and min(network.map_sides()) < _SMALLEST_UNPADDED_MAP:
            return replace(network, padding="SAME")
        if min(network.map_sides()) < 1:
            raise ValueError(f"nothing is left of {self.image_shape_} images; use padding='same'")
        return network
