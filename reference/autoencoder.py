"""Autoencoders: networks that learn to rebuild their input from a narrow or a sparse code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import optimizers, parameters
from reference.activations import ACTIVATIONS, LINEAR
from reference.estimator import GradientEstimator
from reference.layers import dense
from reference.objective import Batch, Model, Objective
from reference.scaling import Scaling
from reference.tensors import FLOATS, Array, Tree, by_blocks, to_tensors
from reference.training import Place

_ACTIVATIONS = ACTIVATIONS | {"linear": LINEAR}
_SMALLEST_RATE = 1e-6  # keeps the logarithms finite when a unit is always off, or always on


def kl_from_rate(codes: tf.Tensor, target: float) -> tf.Tensor:
    """Each unit's mean activation as a coin's bias: its divergence from `target`, summed."""
    rate = tf.clip_by_value(tf.reduce_mean(codes, axis=0), _SMALLEST_RATE, 1 - _SMALLEST_RATE)
    on, off = (
        target * tf.math.log(target / rate),
        (1 - target) * tf.math.log((1 - target) / (1 - rate)),
    )
    return tf.reduce_sum(on + off)


@dataclass(frozen=True, kw_only=True)
class AutoencoderNet(Objective):
    """The loss is the squared error a sample, plus the penalties on its code."""

    widths: tuple[int, ...]  # of the encoder's layers, the code last; the decoder mirrors them
    activation: str
    code_activation: str
    squashed: bool = False  # a sigmoid output, for inputs that were from 0 to 1 before centring
    l1: float = 0.0
    kl: float = 0.0
    sparsity: float = 0.05

    def initial(self, rng: np.random.Generator, scaling: Scaling) -> Model:
        def stack(sizes: Sequence[int], last: str) -> list[tuple[Array, Array]]:
            names = [self.activation] * (len(sizes) - 2) + [last]
            each = zip(names, pairwise(sizes), strict=True)
            return [_ACTIVATIONS[name].initial_layer(rng, *shape) for name, shape in each]

        sizes = len(scaling.centre), *self.widths
        encoder, decoder = stack(sizes, self.code_activation), stack(sizes[::-1], "linear")
        if self.kl:  # start at the target, and clear of the sigmoid's flat ends
            encoder[-1] = encoder[-1][0] / 4, encoder[-1][1] + logit(self.sparsity)
        if self.squashed:  # start from the mean, as a linear output does
            decoder[-1] = decoder[-1][0], logit(np.clip(scaling.centre, 0.01, 0.99))
        return Model({"encoder": encoder, "decoder": decoder}, buffers=scaling.centre)

    def encode(self, model: Model, x: tf.Tensor) -> tf.Tensor:
        return _ACTIVATIONS[self.code_activation].function(
            self._through(model.params["encoder"], x)
        )

    def decode(self, model: Model, codes: tf.Tensor) -> tf.Tensor:
        layers = list(model.params["decoder"])
        if self.l1:  # or the penalty would be dodged by tiny codes and huge weights
            layers[0] = tf.math.l2_normalize(layers[0][0], axis=1), layers[0][1]
        output = self._through(layers, codes)
        return tf.sigmoid(output) - model.buffers if self.squashed else output

    def _through(self, layers: Tree, x: tf.Tensor) -> tf.Tensor:
        for layer in layers[:-1]:
            x = _ACTIVATIONS[self.activation].function(dense(x, *layer))
        return dense(x, *layers[-1])

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        (x,), codes = batch, self.encode(model, batch[0])
        loss = tf.nn.l2_loss(self.decode(model, codes) - x) * (2 / x.shape[0])
        if self.l1:
            loss += self.l1 * tf.reduce_sum(tf.abs(codes)) / x.shape[0]
        if self.kl:
            loss += self.kl * kl_from_rate(codes, self.sparsity)
        return loss, model.buffers


class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GradientEstimator):  # type: ignore[misc]
    """`transform` gives the code, and `inverse_transform` the reconstruction.

    The code is linear, unless `l1` makes it a ReLU, which can be exactly 0, or `kl` a sigmoid.
    Both penalties weigh against the squared error of X divided by its widest column's range.
    Data that spans 0 to 1, as pixels do, gets a sigmoid output, unless `activation` is "linear".
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientEstimator._parameter_constraints | {
        "layer_sizes": ["array-like", parameters.COUNT],
        "activation": [parameters.one_of(_ACTIVATIONS)],
        "l1": [parameters.NON_NEGATIVE],
        "kl": [parameters.NON_NEGATIVE],
        "sparsity": [parameters.FRACTION],
    }
    _default_rates: ClassVar[dict[type, float]] = {
        optimizers.GradientDescent: 0.01,
        optimizers.Momentum: 0.002,
        optimizers.Adagrad: 0.02,
        optimizers.RMSProp: 0.002,
        optimizers.Adam: 0.01,
    }
    _default_epochs = 2
    _default_steps = 900

    def __init__(
        self,
        layer_sizes: int | Sequence[int] = (128, 32),
        *,
        activation: str = "relu",
        l1: float = 0.0,
        kl: float = 0.0,
        sparsity: float = 0.05,
        optimizer: str | optimizers.Optimizer = "adam",
        learning_rate: float | None = None,
        schedule: str = "one_cycle",
        epochs: int | None = None,
        batch_size: int = 200,
        clip_norm: float | None = None,
        checkpoint: Place = None,
        log_dir: Place = None,
        mode: str = "graph",
        dtype: str = "float32",
        random_state: parameters.RandomState = None,
    ) -> None:
        parameters.store(self, locals())

    def fit(self, X: ArrayLike, y: None = None) -> "Autoencoder":
        self._validate_params()
        inputs = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False)
        # One scale for all columns, or the error would no longer be the one in the user's units.
        scaling = Scaling.of(inputs, one_scale=True)
        squashed = (
            self.activation != "linear"
            and scaling.scale[0] == 1
            and (inputs.min(), inputs.max()) == (0, 1)
        )
        network = AutoencoderNet(
            widths=parameters.sizes(self, "layer_sizes"),
            activation=self.activation,
            code_activation="sigmoid" if self.kl else "relu" if self.l1 else "linear",
            squashed=bool(squashed),
            l1=float(self.l1),
            kl=float(self.kl),
            sparsity=float(self.sparsity),
        )
        if not network.widths:
            raise ValueError("layer_sizes must name at least the code's size")
        rng = parameters.resumable_generator(self)
        start = to_tensors(network.initial(rng, scaling), self.dtype)
        self._keep(network, *self._train(network, start, (scaling.apply(inputs, self.dtype),), rng))
        self.scaling_, self._n_features_out = scaling, network.widths[-1]
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=FLOATS, reset=False)
        model = to_tensors(self.model_, self.dtype)
        return by_blocks(
            lambda x: self.network_.encode(model, self.scaling_.apply(x, self.dtype)), inputs
        )

    def inverse_transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        codes, model = check_array(X, dtype=self.dtype), to_tensors(self.model_, self.dtype)
        if codes.shape[1] != self._n_features_out:
            raise ValueError(f"X has {codes.shape[1]} columns for a code of {self._n_features_out}")
        scaled = by_blocks(lambda rows: self.network_.decode(model, tf.constant(rows)), codes)
        return np.asarray(self.scaling_.undo(scaled))

    @property
    def receptive_fields_(self) -> Array:
        """(first-layer units, features)."""
        return np.asarray(self.model_.params["encoder"][0][0].T)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [np.dtype(self.dtype).name]
        return tags

    def _serving(self) -> tuple[Callable[..., Any], Any]:
        def codes(x: tf.Tensor) -> tf.Tensor:
            model = to_tensors(self.model_, self.dtype)
            return self.network_.encode(model, self.scaling_.in_graph(x))

        return codes, tf.TensorSpec([None, self.n_features_in_], self.dtype, "x")
