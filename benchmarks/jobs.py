"""The jobs that are timed. Whoever does one must meet the same limit for the time to count."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from benchmarks import problems
from fixtures import maps, mnist, words
from tfconform.comparison import WrongAnswerError
from tfconform.tolerance import Array
from tfconform.verdict import figure

BATCH_SIZE = 200  # of the epoch jobs, where everyone follows one recipe
LLOYD_STEPS = 5


@dataclass(frozen=True)
class Job:
    group: str
    revision: int  # raise it with any change of ours that moves the time
    quantity: str
    error: Callable[[Any], float]  # of the fitted model
    limit: float
    ratio_wanted: float | None = None
    warm: bool = False  # if not, every round traces and compiles afresh
    inference: "Inference | None" = None

    def verify(self, error: float) -> dict[str, Any]:
        if not error < self.limit:
            limit, got = (figure(self.quantity, value) for value in (self.limit, error))
            raise WrongAnswerError(f"{self.quantity}: expected under {limit}, got {got}")
        return {"quantity": self.quantity, "quality": error, "target": self.limit}


class Inference(NamedTuple):
    run: Callable[[Any], Any]  # the fitted model
    error: Callable[[Any], float]  # of what that returns; held to the job's limit

    def of(self, model: Any) -> float:
        return self.error(self.run(model))


def _relative(got: Array, expected: Array) -> float:
    return float(np.max(np.abs(got / expected - 1)))


def _squared(got: Array, expected: Array) -> float:
    return float(np.mean((got - expected) ** 2))


def _inertia(model: Any) -> float:
    _, distances = metrics.pairwise_distances_argmin_min(
        problems.patches(), model.cluster_centers_.astype(np.float32)
    )
    return float(np.mean(distances**2))


def _dissimilarity(model: Any) -> float:
    scores = (
        words.score(model.words_, model.vectors_, stemmed=s).similarity for s in (False, True)
    )
    return 1 - max(scores)


def _ranking(test: Callable[[], Any]) -> Inference:
    return Inference(
        lambda model: model.predict_proba(test().iloc[:, :-1])[:, 1],
        lambda chances: 1 - float(metrics.roc_auc_score(test().iloc[:, -1], chances)),
    )


def _map_error(everything: bool) -> Callable[[Any], float]:
    return lambda Y: maps.neighbour_error(np.asarray(Y), problems.digit_components(everything).y)


def _pair(
    name: str,
    quantity: str,
    inference: Inference,
    limits: tuple[float, float],
    wanted: float,
    epoch_wanted: float | None = None,
) -> tuple[Job, Job]:
    """To the target from scratch by any recipe, and one warm epoch of the same recipe for all."""
    return (
        Job(name, 1, quantity, inference.of, limits[0], wanted, inference=inference),
        Job(f"{name}_epoch", 1, quantity, inference.of, limits[1], epoch_wanted, warm=True),
    )


_READ_DIGITS = Inference(
    lambda m: m.predict(mnist.test().X), lambda y: float(np.mean(y != mnist.test().y))
)
_ADD = Inference(
    lambda m: m.predict(problems.adding(True)[0]), lambda y: _squared(y, problems.adding(True)[1])
)
_REBUILD = Inference(
    lambda m: m.inverse_transform(m.transform(mnist.test().X)),
    lambda X: _squared(X, mnist.test().X),
)
_RANK_ADULTS = _ranking(problems.adult_test)

SOFTMAX, SOFTMAX_EPOCH = _pair("softmax", "error rate", _READ_DIGITS, (0.075, 0.1), 5)
MLP, MLP_EPOCH = _pair("mlp", "error rate", _READ_DIGITS, (0.025, 0.05), 3, 1.7)
CNN, CNN_EPOCH = _pair("cnn", "error rate", _READ_DIGITS, (0.01, 0.05), 8)
LSTM, LSTM_EPOCH = _pair("lstm", "squared error", _ADD, (0.02, 0.15), 2)
AUTOENCODER, AUTOENCODER_EPOCH = _pair("autoencoder", "squared error", _REBUILD, (0.011, 0.025), 2)
TABULAR, TABULAR_EPOCH = _pair(
    "tabular", "1 - AUC", _ranking(lambda: problems.people()[1]), (0.15, 0.2), 2
)
TABULAR_ADULT = Job("tabular_adult", 1, "1 - AUC", _RANK_ADULTS.of, 0.095, 2)
REGRESSION = Job(
    "regression",
    1,
    "relative error",
    lambda m: _relative(m.coef_, problems.regression()[2]),
    1e-9,
    2,
    inference=Inference(
        lambda m: m.predict(problems.regression()[0]),
        lambda y: _relative(y, problems.regression()[1]),
    ),
)
PCA = Job(
    "pca",
    1,
    "relative error",
    lambda m: _relative(m.explained_variance_, problems.digit_variances()),
    1e-3,
    1,
    inference=Inference(
        lambda m: m.transform(mnist.train().X),
        lambda codes: _relative(codes.var(axis=0, dtype=float), problems.digit_variances()),
    ),
)
# The limit is 1% above where scikit-learn's default fit converges.
KMEANS = Job(
    "kmeans",
    1,
    "inertia a point",
    _inertia,
    87.35,
    2,
    inference=Inference(
        lambda m: m.score(problems.patches()), lambda score: -score / len(problems.patches())
    ),
)
KMEANS_EPOCH = Job("kmeans_epoch", 1, "inertia a point", _inertia, 100, warm=True)
TSNE = Job("tsne", 1, "1-NN error rate", _map_error(False), 0.05, 2)
TSNE_70000 = Job("tsne_70000", 1, "1-NN error rate", _map_error(True), 0.032, 2)
WORD2VEC = Job("word2vec", 1, "1 - WordSim", _dissimilarity, 0.7, 5)
