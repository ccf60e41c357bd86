"""How the reference does each job. Registering one times it on every device, with nothing more."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from sklearn.base import clone

from benchmarks import jobs, problems
from fixtures import census, mnist
from reference import (
    PCA,
    TSNE,
    Autoencoder,
    CNNClassifier,
    KMeans,
    LinearRegression,
    MLPClassifier,
    RecurrentRegressor,
    SoftmaxClassifier,
    TabularClassifier,
)
from reference.tables.columns import HOST_OPS

Fit: TypeAlias = Callable[[], Any]
Prepare: TypeAlias = Callable[[str, int], Fit]  # from a mode and a seed, outside the clock

ONE_ADAM_EPOCH: dict[str, Any] = {
    "epochs": 1,
    "batch_size": jobs.BATCH_SIZE,
    "learning_rate": 0.001,
    "schedule": "constant",
}


class Recipe(NamedTuple):
    job: jobs.Job
    fastest: str  # mode
    prepare: Prepare
    on_host: tuple[str, ...] = ()  # its ops that have no GPU kernel, or stay on the host by design
    full: bool = False


def fitting(
    model: Any, data: Callable[[], tuple[Any, ...]], method: str = "fit", **settings: Any
) -> Prepare:
    def prepare(mode: str, seed: int) -> Fit:
        fresh, loaded = clone(model).set_params(mode=mode, **settings), data()
        if "random_state" in fresh.get_params():
            fresh.set_params(random_state=seed)
        return lambda: getattr(fresh, method)(*loaded)

    return prepare


def _pixels() -> tuple[Any, ...]:
    return (mnist.train().X,)


def _lloyd_steps(mode: str, seed: int) -> Fit:
    model = KMeans(500, init=problems.patches()[:500], max_iter=jobs.LLOYD_STEPS, tol=0, mode=mode)
    return lambda: model.fit(problems.patches())


_SOFTMAX = SoftmaxClassifier(loss="squared_error", l2=0, learning_rate=0.05, batch_size=400)
_MLP = MLPClassifier(192, activation="relu", label_smoothing=0.05, learning_rate=0.025)
_KERAS_CNN = CNNClassifier(
    (32, 64), kernel_size=3, hidden_layer_sizes=(), label_smoothing=0, dropout=0.5
)
_TABULAR = TabularClassifier(epochs=1, batch_size=256)
_RESUMED: dict[str, Any] = ONE_ADAM_EPOCH | {"standardize": False, "warm_start": True, "l2": 0}

RECIPES = [
    Recipe(
        jobs.REGRESSION, "eager", fitting(LinearRegression(), lambda: problems.regression()[:2])
    ),
    Recipe(jobs.SOFTMAX, "graph", fitting(_SOFTMAX, mnist.train, epochs=2)),
    Recipe(jobs.SOFTMAX_EPOCH, "xla", fitting(SoftmaxClassifier(), mnist.train, **_RESUMED)),
    Recipe(jobs.MLP, "graph", fitting(_MLP, mnist.train, epochs=2, batch_size=300)),
    Recipe(jobs.MLP_EPOCH, "xla", fitting(MLPClassifier(300), mnist.train, **_RESUMED)),
    Recipe(jobs.CNN, "graph", fitting(CNNClassifier((8, 32)), mnist.train)),
    Recipe(jobs.CNN_EPOCH, "graph", fitting(_KERAS_CNN, problems.few_digits, **_RESUMED)),
    Recipe(jobs.LSTM, "graph", fitting(RecurrentRegressor(units=16, epochs=1), problems.adding)),
    Recipe(
        jobs.LSTM_EPOCH,
        "xla",
        fitting(RecurrentRegressor(**ONE_ADAM_EPOCH), problems.adding, learning_rate=0.02),
    ),
    Recipe(jobs.TABULAR, "graph", fitting(_TABULAR, lambda: problems.people()[:1]), HOST_OPS),
    Recipe(
        jobs.TABULAR_EPOCH,
        "graph",
        fitting(
            TabularClassifier(**ONE_ADAM_EPOCH),
            lambda: problems.people()[:1],
            optimizer="adam",
            learning_rate=0.005,
        ),
        HOST_OPS,
    ),
    Recipe(
        jobs.TABULAR_ADULT,
        "graph",
        fitting(_TABULAR, lambda: census.adult()[:1]),
        HOST_OPS,
        full=True,
    ),
    Recipe(jobs.PCA, "eager", fitting(PCA(50), _pixels)),
    Recipe(jobs.AUTOENCODER, "graph", fitting(Autoencoder(epochs=1), _pixels)),
    Recipe(jobs.AUTOENCODER_EPOCH, "graph", fitting(Autoencoder(**ONE_ADAM_EPOCH), _pixels)),
    Recipe(jobs.KMEANS, "graph", fitting(KMeans(500, max_iter=8), lambda: (problems.patches(),))),
    Recipe(jobs.KMEANS_EPOCH, "graph", _lloyd_steps),
    Recipe(
        jobs.TSNE, "xla", fitting(TSNE(), lambda: problems.digit_components()[:1], "fit_transform")
    ),
    Recipe(
        jobs.TSNE_70000,
        "xla",
        fitting(TSNE(), lambda: problems.digit_components(True)[:1], "fit_transform"),
        full=True,
    ),
]
