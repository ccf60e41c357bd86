"""How the reference does each job. Registering one times it on every device, with nothing more."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from sklearn.base import clone

from benchmarks import jobs
from fixtures import mnist
from reference import LinearRegression, MLPClassifier, SoftmaxClassifier

Fit: TypeAlias = Callable[[], Any]
Prepare: TypeAlias = Callable[[str, int], Fit]  # from a mode and a seed, outside the clock

ONE_ADAM_EPOCH = {
    "epochs": 1,
    "batch_size": jobs.BATCH_SIZE,
    "learning_rate": 0.001,
    "schedule": "constant",
    "standardize": False,
    "warm_start": True,
    "l2": 0,
}


class Recipe(NamedTuple):
    job: jobs.Job
    fastest: str  # mode
    prepare: Prepare
    on_host: tuple[str, ...] = ()  # its ops that have no GPU kernel


def fitting(model: Any, data: Callable[[], tuple[Any, ...]], **settings: Any) -> Prepare:
    def prepare(mode: str, seed: int) -> Fit:
        fresh, loaded = clone(model).set_params(mode=mode, **settings), data()
        if "random_state" in fresh.get_params():
            fresh.set_params(random_state=seed)
        return lambda: fresh.fit(*loaded)

    return prepare


_SOFTMAX = SoftmaxClassifier(loss="squared_error", l2=0, learning_rate=0.05, batch_size=400)
_MLP = MLPClassifier(192, activation="relu", label_smoothing=0.05, learning_rate=0.025)

RECIPES = [
    Recipe(
        jobs.REGRESSION, "eager", fitting(LinearRegression(), lambda: jobs.regression_problem()[:2])
    ),
    Recipe(jobs.SOFTMAX, "graph", fitting(_SOFTMAX, mnist.train, epochs=2)),
    Recipe(jobs.SOFTMAX_EPOCH, "xla", fitting(SoftmaxClassifier(), mnist.train, **ONE_ADAM_EPOCH)),
    Recipe(jobs.MLP, "graph", fitting(_MLP, mnist.train, epochs=2, batch_size=300)),
    Recipe(jobs.MLP_EPOCH, "xla", fitting(MLPClassifier(300), mnist.train, **ONE_ADAM_EPOCH)),
]
