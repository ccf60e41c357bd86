"""The reference on each job."""

import pytest

from benchmarks import jobs
from benchmarks.timing import Measure
from fixtures import mnist
from reference import LinearRegression, MLPClassifier, SoftmaxClassifier

pytestmark = pytest.mark.usefixtures("device")
ONE_ADAM_EPOCH = {
    "epochs": 1,
    "batch_size": jobs.BATCH_SIZE,
    "learning_rate": 0.001,
    "schedule": "constant",
    "standardize": False,
    "warm_start": True,
    "l2": 0,
}


@pytest.mark.fastest("eager")
def test_regression(measure: Measure, mode: str) -> None:
    X, y, _ = jobs.regression_problem()
    measure(jobs.REGRESSION, lambda: LinearRegression(mode=mode).fit(X, y), mode=mode)


@pytest.mark.fastest("graph")
def test_softmax(measure: Measure, mode: str, seed: int) -> None:
    model = SoftmaxClassifier(loss="squared_error", l2=0, learning_rate=0.05)
    model.set_params(epochs=2, batch_size=400, mode=mode, random_state=seed)
    measure(jobs.SOFTMAX, lambda: model.fit(*mnist.train()), mode=mode)


@pytest.mark.fastest("xla")
def test_softmax_epoch(measure: Measure, mode: str, seed: int) -> None:
    model = SoftmaxClassifier(mode=mode, random_state=seed).set_params(**ONE_ADAM_EPOCH)
    measure(jobs.SOFTMAX_EPOCH, lambda: model.fit(*mnist.train()), mode=mode)


@pytest.mark.fastest("graph")
def test_mlp(measure: Measure, mode: str, seed: int) -> None:
    model = MLPClassifier(192, activation="relu", label_smoothing=0.05, learning_rate=0.025)
    model.set_params(epochs=2, batch_size=300, mode=mode, random_state=seed)
    measure(jobs.MLP, lambda: model.fit(*mnist.train()), mode=mode)


@pytest.mark.fastest("xla")
def test_mlp_epoch(measure: Measure, mode: str, seed: int) -> None:
    model = MLPClassifier(300, mode=mode, random_state=seed).set_params(**ONE_ADAM_EPOCH)
    measure(jobs.MLP_EPOCH, lambda: model.fit(*mnist.train()), mode=mode)
