"""What gradient-trained classifiers share: scikit-learn's interface around the training loop."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.model_selection import train_test_split
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from reference import optimizers, parameters
from reference.checkpoints import History
from reference.estimator import GradientEstimator
from reference.losses import LOSSES
from reference.objective import Batch, Model, Objective
from reference.scaling import Scaling
from reference.tensors import Array, Tree, by_blocks, to_tensors


class Network(Objective):
    """A model from inputs to class scores."""

    @abstractmethod
    def initial(self, rng: np.random.Generator, input_scale: Array, classes: int) -> Model:
        """Return the untrained model, as arrays, for inputs divided by `input_scale`."""

    @abstractmethod
    def logits(self, model: Model, x: tf.Tensor, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        """Return (samples, classes) scores and the new buffers."""


class GradientClassifier(ClassifierMixin, GradientEstimator):  # type: ignore[misc]
    """Subclasses name their `Network` and their defaults; docs/reference.md has the parameters."""

    _parameter_constraints: ClassVar[dict[str, Any]] = GradientEstimator._parameter_constraints | {
        "loss": [parameters.one_of(LOSSES)],
        "l2": [parameters.NON_NEGATIVE],
        "standardize": ["boolean"],
        "early_stopping": ["boolean"],
        "validation_fraction": [parameters.FRACTION],
        "patience": [parameters.COUNT],
        "warm_start": ["boolean"],
    }
    _prediction_rows: ClassVar[int] = 8192

    scaling_: Scaling
    classes_: Array

    @abstractmethod
    def _network(self) -> Network: ...

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GradientClassifier":
        """Learn from (samples, features) `X` and one label a sample."""
        self._validate_params()
        resuming = self.warm_start and hasattr(self, "model_")
        inputs, y = self._validated(X, y, ensure_all_finite=False, reset=not resuming)
        inputs = inputs.astype(np.uint8) if inputs.dtype == bool else inputs
        check_classification_targets(y)
        classes, labels = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y has only 1 class, {classes[0]}; a classifier needs two or more")
        if resuming and not np.array_equal(classes, self.classes_):
            raise ValueError(f"warm_start needs the first fit's classes, {self.classes_}, in y")

        scaled = self.standardize and not resuming
        scaling = self._scaling(inputs) if scaled else Scaling.identity(inputs)
        scaling = self.scaling_ if resuming else scaling
        rng, network = parameters.resumable_generator(self), self._network()
        untrained = to_tensors(network.initial(rng, scaling.scale, len(classes)), self.dtype)
        start = to_tensors(self.model_, self.dtype) if resuming else untrained
        data, validation = self._split(inputs, labels.astype(np.int32), scaling, rng)
        model, history = self._minimize(network, start, untrained, data, validation, rng)

        self.classes_, self.scaling_ = classes, scaling
        self._keep(network, model, history)
        return self

    def predict(self, X: ArrayLike) -> Array:
        best = self._logits(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: ArrayLike) -> Array:
        """(samples, classes), in the order of `classes_`."""
        return by_blocks(tf.nn.softmax, self._logits(X))

    def _validated(self, X: ArrayLike, *labels: Any, reset: bool, **options: Any) -> Any:
        return validate_data(self, X, *labels, reset=reset, **options)

    def _scaling(self, X: Array) -> Scaling:
        return Scaling.of(X)

    def _serving(self) -> tuple[Callable[..., Any], Any]:
        def probabilities(x: tf.Tensor) -> tf.Tensor:
            model = to_tensors(self.model_, self.dtype)
            return tf.nn.softmax(self.network_.logits(model, self.scaling_.in_graph(x), None)[0])

        return probabilities, tf.TensorSpec([None, self.n_features_in_], self.dtype, "x")

    def _logits(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = self._validated(X, reset=False)
        model = to_tensors(self.model_, self.dtype)

        def logits(rows: Array) -> tf.Tensor:
            return self.network_.logits(model, self.scaling_.apply(rows, self.dtype), None)[0]

        return by_blocks(logits, inputs, self._prediction_rows)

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

    def _default_rate(self, optimizer: optimizers.Optimizer) -> float:
        # Early stopping may keep a model from the schedule's peak, so that peak must be calmer.
        return super()._default_rate(optimizer) / (4 if self.early_stopping else 1)

    def _minimize(
        self,
        network: Network,
        start: Model,
        untrained: Model,
        data: Batch,
        validation: Batch | None,
        rng: np.random.Generator,
    ) -> tuple[Model, History]:
        stopping = {"validation": validation, "patience": self.patience}
        return self._train(network, start, data, rng, untrained=untrained, **stopping)
