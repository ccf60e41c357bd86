"""What gradient-trained classifiers share: scikit-learn's interface around the training loop."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import train_test_split
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import optimizers, parameters
from reference.losses import LOSSES
from reference.objective import Batch, Model, Objective
from reference.scaling import Scaling
from reference.schedules import SCHEDULES
from reference.tensors import Array, Tree, to_arrays, to_tensors
from reference.training import History, Phase, train

_PREDICTION_ROWS = 8192


class Network(Objective):
    """A model from inputs to class scores."""

    @abstractmethod
    def initial(self, rng: np.random.Generator, input_scale: Array, classes: int) -> Model:
        """Return the untrained model, as arrays, for inputs divided by `input_scale`."""

    @abstractmethod
    def logits(self, model: Model, x: tf.Tensor, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        """Return (samples, classes) scores and the new buffers."""


class GradientClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Subclasses name their `Network` and their defaults; docs/reference.md has the parameters."""

    _parameter_constraints: ClassVar[dict[str, Any]] = parameters.TRAINING | {
        "loss": [parameters.one_of(LOSSES)],
        "l2": [parameters.NON_NEGATIVE],
        "batch_size": [parameters.COUNT],
        "standardize": ["boolean"],
        "early_stopping": ["boolean"],
        "validation_fraction": [parameters.FRACTION],
        "patience": [parameters.COUNT],
        "warm_start": ["boolean"],
    }
    _default_rates: ClassVar[dict[type, float]]
    _default_epochs: ClassVar[int]
    _default_steps: ClassVar[int]  # a small data set needs more epochs to take enough steps

    model_: Model
    scaling_: Scaling
    classes_: Array

    @abstractmethod
    def _network(self) -> Network: ...

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GradientClassifier":
        """Learn from (samples, features) `X` and one label a sample."""
        self._validate_params()
        resuming = self.warm_start and hasattr(self, "model_")
        inputs, y = validate_data(self, X, y, ensure_all_finite=False, reset=not resuming)
        inputs = inputs.astype(np.uint8) if inputs.dtype == bool else inputs
        check_classification_targets(y)
        classes, labels = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y has only 1 class, {classes[0]}; a classifier needs two or more")
        if resuming and not np.array_equal(classes, self.classes_):
            raise ValueError(f"warm_start needs the first fit's classes, {self.classes_}, in y")

        scaled = self.standardize and not resuming
        scaling = Scaling.of(inputs) if scaled else Scaling.identity(inputs)
        scaling = self.scaling_ if resuming else scaling
        rng, network = parameters.generator(self.random_state), self._network()
        untrained = to_tensors(network.initial(rng, scaling.scale, len(classes)), self.dtype)
        start = to_tensors(self.model_, self.dtype) if resuming else untrained
        data, validation = self._split(inputs, labels.astype(np.int32), scaling, rng)
        model, history = self._minimize(network, start, untrained, data, validation, rng)

        self.network_, self.model_, self.scaling_ = network, to_arrays(model), scaling
        self.classes_, self.n_iter_ = classes, len(history.loss)
        self.loss_curve_, self.validation_loss_curve_ = history.loss, history.validation_loss
        return self

    def predict(self, X: ArrayLike) -> Array:
        best = self._logits(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: ArrayLike) -> Array:
        """(samples, classes), in the order of `classes_`."""
        return np.asarray(tf.nn.softmax(self._logits(X)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _logits(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, X, reset=False)
        model = to_tensors(self.model_, self.dtype)
        blocks = (
            self.network_.logits(model, self.scaling_.apply(inputs[rows], self.dtype), None)[0]
            for rows in gen_batches(len(inputs), _PREDICTION_ROWS)
        )
        return np.concatenate(list(blocks))

    def _split(
        self, X: Array, labels: Array, scaling: Scaling, rng: np.random.Generator
    ) -> tuple[Batch, Batch | None]:
        def on_device(rows: Array | slice) -> Batch:
            return scaling.apply(X[rows], self.dtype), tf.constant(labels[rows])

        if not self.early_stopping:
            return on_device(slice(None)), None
        kept, held_out = train_test_split(
            np.arange(len(X)),
            test_size=self.validation_fraction,
            stratify=labels,
            random_state=rng.integers(2**31),
        )
        return on_device(kept), on_device(held_out)

    def _phases(self, samples: int) -> list[Phase]:
        optimizer = optimizers.resolve(self.optimizer)
        steps_per_epoch = math.ceil(samples / self.batch_size)
        enough = max(self._default_epochs, math.ceil(self._default_steps / steps_per_epoch))
        # Early stopping may keep a model from the schedule's peak, so that peak must be calmer.
        calm = 4 if self.early_stopping else 1
        rate = self.learning_rate or self._default_rates[type(optimizer)] / calm
        return [Phase(optimizer, rate, self.epochs or enough, SCHEDULES[self.schedule])]

    def _minimize(
        self,
        network: Network,
        start: Model,
        untrained: Model,
        data: Batch,
        validation: Batch | None,
        rng: np.random.Generator,
    ) -> tuple[Model, History]:
        return train(
            network,
            start,
            data,
            self._phases(len(data[0])),
            batch_size=self.batch_size,
            rng=rng,
            mode=self.mode,
            clip_norm=self.clip_norm,
            validation=validation,
            patience=self.patience,
            untrained=untrained,
        )
