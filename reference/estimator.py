"""What every gradient-trained estimator shares: the training parameters, and export."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from reference import optimizers, parameters
from reference.checkpoints import History
from reference.feeds import Feed
from reference.objective import Batch, Model, Objective
from reference.schedules import SCHEDULES
from reference.tensors import to_arrays
from reference.training import Phase, train


class GradientEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """Subclasses give their defaults. docs/reference.md has the parameters."""

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        parameters.TRAINING | parameters.PLACES | {"batch_size": [parameters.COUNT]}
    )
    _default_rates: ClassVar[dict[type, float]]
    _default_epochs: ClassVar[int]
    _default_steps: ClassVar[int]  # a small data set needs more epochs to take enough steps

    model_: Model

    @abstractmethod
    def _serving(self) -> tuple[Callable[..., Any], Any]:
        """A function of raw inputs, in TensorFlow alone, and the specification of its argument."""

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write a SavedModel, input scaling included. Call what `tf.saved_model.load` returns."""
        check_is_fitted(self)
        function, specification = self._serving()
        module = tf.Module()
        module.__call__ = tf.function(function, [specification], autograph=False)
        tf.saved_model.save(module, os.fspath(folder), module.__call__.get_concrete_function())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _default_rate(self, optimizer: optimizers.Optimizer) -> float:
        return self._default_rates[type(optimizer)]

    def _phases(self, samples: int) -> list[Phase]:
        optimizer = optimizers.resolve(self.optimizer)
        steps_per_epoch = math.ceil(samples / self.batch_size)
        enough = max(self._default_epochs, math.ceil(self._default_steps / steps_per_epoch))
        rate = self.learning_rate or self._default_rate(optimizer)
        return [Phase(optimizer, rate, self.epochs or enough, SCHEDULES[self.schedule])]

    def _train(
        self,
        objective: Objective,
        start: Model,
        data: Batch | Feed,
        rng: np.random.Generator,
        **more: Any,
    ) -> tuple[Model, History]:
        samples = len(data[0]) if isinstance(data, tuple) else sum(data.sizes)
        shared = ("batch_size", "mode", "clip_norm", "checkpoint", "log_dir")
        settings = {name: getattr(self, name) for name in shared}
        return train(objective, start, data, self._phases(samples), rng=rng, **settings, **more)

    def _keep(self, network: Any, model: Model, history: History) -> None:
        self.network_, self.model_, self.n_iter_ = network, to_arrays(model), len(history.loss)
        self.loss_curve_, self.validation_loss_curve_ = history.loss, history.validation_loss
