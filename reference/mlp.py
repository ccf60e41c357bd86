"""The multilayer perceptron as a classifier. Its arithmetic is in `perceptron`."""

from collections.abc import Sequence
from typing import Any, ClassVar

from reference import optimizers, parameters
from reference.activations import ACTIVATIONS
from reference.classifier import GradientClassifier, Network
from reference.perceptron import Perceptron, plain_layers
from reference.tensors import Array
from reference.training import Phase, Place


class MLPClassifier(GradientClassifier):
    """Minimises `mean loss + l1 * sum|w| + l2 / 2 * sum(w**2)` over the weights of all layers.

    `finish_epochs` of plain gradient descent follow the main optimizer's. They calm the jitter
    that RMSProp leaves at a constant rate.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientClassifier._parameter_constraints | {
        "hidden_layer_sizes": ["array-like", parameters.COUNT],
        "activation": [parameters.one_of(ACTIVATIONS)],
        "label_smoothing": [parameters.FRACTION_OR_ZERO],
        "l1": [parameters.NON_NEGATIVE],
        "dropout": [parameters.FRACTION_OR_ZERO],
        "batch_norm": ["boolean"],
        "finish_epochs": [parameters.COUNT_OR_ZERO],
        "finish_learning_rate": [parameters.POSITIVE],
    }
    _default_rates: ClassVar[dict[type, float]] = {
        optimizers.GradientDescent: 0.5,
        optimizers.Momentum: 0.1,
        optimizers.Adagrad: 0.05,
        optimizers.RMSProp: 0.005,
        optimizers.Adam: 0.015,
    }
    _default_epochs = 3
    _default_steps = 900

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (300,),
        *,
        activation: str = "tanh",
        loss: str = "cross_entropy",
        label_smoothing: float = 0.0,
        l1: float = 0.0,
        l2: float = 0.0,
        dropout: float = 0.0,
        batch_norm: bool = False,
        optimizer: str | optimizers.Optimizer = "adam",
        learning_rate: float | None = None,
        schedule: str = "one_cycle",
        epochs: int | None = None,
        finish_epochs: int = 0,
        finish_learning_rate: float = 0.05,
        batch_size: int = 200,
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
    def coefs_(self) -> list[Array]:
        """(inputs, outputs) a layer, with input scaling and batch norm folded in."""
        return [weights for weights, _ in self._layers()]

    @property
    def intercepts_(self) -> list[Array]:
        return [bias for _, bias in self._layers()]

    def _layers(self) -> list[tuple[Array, Array]]:
        first, *rest = plain_layers(self.model_)
        return [self.scaling_.unscale(*first), *rest]

    def _network(self) -> Network:
        if self.batch_norm and self.batch_size == 1:
            raise ValueError("batch_norm needs a batch_size above 1: one sample has no variance")
        return Perceptron(
            hidden=parameters.sizes(self, "hidden_layer_sizes"),
            activation=self.activation,
            loss_name=self.loss,
            label_smoothing=float(self.label_smoothing),
            l1=float(self.l1),
            l2=float(self.l2),
            dropout_rate=float(self.dropout),
            normalised=bool(self.batch_norm),
        )

    def _phases(self, samples: int) -> list[Phase]:
        finish = Phase(optimizers.GradientDescent(), self.finish_learning_rate, self.finish_epochs)
        return [*super()._phases(samples), finish]
