"""Multinomial logistic regression: one linear score a class, turned into probabilities."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from reference import full_batch, optimizers, parameters
from reference.checkpoints import History
from reference.classifier import GradientClassifier, Network
from reference.layers import dense
from reference.losses import LOSSES, penalty, targets
from reference.objective import Batch, Model
from reference.tensors import Array, Tree
from reference.training import Place

_FULL_BATCH_ITERATIONS = 1000


@dataclass(frozen=True, kw_only=True)
class SoftmaxNetwork(Network):
    loss_name: str = "cross_entropy"
    l2: float = 0.0

    def initial(self, rng: np.random.Generator, input_scale: Array, classes: int) -> Model:
        # With no hidden units there is no symmetry to break, so zero is a fine start.
        params = np.zeros((len(input_scale), classes)), np.zeros(classes)
        return Model(params, buffers=input_scale[:, None])

    def logits(self, model: Model, x: tf.Tensor, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        return dense(x, *model.params), model.buffers

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        x, labels = batch
        logits, input_scale = self.logits(model, x, key)
        # Penalise the weights in the user's units, so that scaling leaves the optimum alone.
        regulariser = penalty([model.params[0] / input_scale], l2=self.l2)
        return LOSSES[self.loss_name](logits, targets(labels, logits)) + regulariser, input_scale


class SoftmaxClassifier(GradientClassifier):
    """Minimises `mean loss + l2 / 2 * sum(coef_**2)`.

    That is scikit-learn's `LogisticRegression` with `C = 1 / (l2 * samples)`. Two classes get
    two rows of `coef_`, where scikit-learn keeps their difference and so has twice this `C`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientClassifier._parameter_constraints | {
        "optimizer": [*parameters.TRAINING["optimizer"], parameters.one_of(full_batch.METHODS)],
        "tol": [parameters.NON_NEGATIVE],
    }
    _default_rates: ClassVar[dict[type, float]] = {
        optimizers.GradientDescent: 2.0,
        optimizers.Momentum: 0.5,
        optimizers.Adagrad: 0.3,
        optimizers.RMSProp: 0.01,
        optimizers.Adam: 0.03,
    }
    _default_epochs = 10
    _default_steps = 600

    def __init__(
        self,
        *,
        loss: str = "cross_entropy",
        l2: float = 3e-5,
        optimizer: str | optimizers.Optimizer = "adam",
        learning_rate: float | None = None,
        schedule: str = "one_cycle",
        epochs: int | None = None,
        batch_size: int = 500,
        clip_norm: float | None = None,
        tol: float = 1e-5,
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
    def coef_(self) -> Array:
        """(classes, features)."""
        return self.scaling_.unscale(*self.model_.params)[0].T

    @property
    def intercept_(self) -> Array:
        return self.scaling_.unscale(*self.model_.params)[1]

    def _network(self) -> Network:
        return SoftmaxNetwork(loss_name=self.loss, l2=float(self.l2))

    def _minimize(
        self,
        network: Network,
        start: Model,
        untrained: Model,
        data: Batch,
        validation: Batch | None,
        rng: np.random.Generator,
    ) -> tuple[Model, History]:
        if self.optimizer not in full_batch.METHODS:
            return super()._minimize(network, start, untrained, data, validation, rng)
        if self.checkpoint is not None or self.log_dir is not None:
            raise ValueError(f"{self.optimizer} runs in SciPy, with no checkpoint or log_dir")
        return full_batch.minimize(
            network,
            start,
            data,
            method=str(self.optimizer),
            iterations=self.epochs or _FULL_BATCH_ITERATIONS,
            tolerance=self.tol,
            mode=self.mode,
            validation=validation,
            patience=self.patience,
        )
