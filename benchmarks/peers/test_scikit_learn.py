from functools import partial
from typing import Any

import pytest
from sklearn import linear_model, neural_network

from benchmarks import jobs
from benchmarks.timing import Measure, least_effort
from fixtures import mnist

pytestmark = [
    pytest.mark.peer,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_regression(name: str, measure: Measure) -> None:
    """Unpenalised Ridge solves the normal equation, and is much the faster of the two."""
    X, y, _ = jobs.regression_problem()
    model = linear_model.Ridge(alpha=0) if name == "Ridge" else linear_model.LinearRegression()
    measure(jobs.REGRESSION, lambda: model.fit(X, y), implementation=name)


def test_softmax(measure: Measure) -> None:
    def fit(iterations: int) -> Any:
        return linear_model.LogisticRegression(max_iter=iterations).fit(*mnist.train())

    iterations = least_effort(jobs.SOFTMAX, fit, range(40, 300, 15))
    measure(jobs.SOFTMAX, partial(fit, iterations), implementation="LogisticRegression")


def test_mlp(measure: Measure) -> None:
    def fit(epochs: int) -> Any:
        model = neural_network.MLPClassifier(300, max_iter=epochs, random_state=0)
        return model.fit(*mnist.train())

    epochs = least_effort(jobs.MLP, fit, range(2, 15))
    measure(jobs.MLP, partial(fit, epochs), implementation="MLPClassifier")


def test_mlp_epoch(measure: Measure) -> None:
    model = neural_network.MLPClassifier(
        300, activation="tanh", alpha=0, batch_size=jobs.BATCH_SIZE, random_state=0
    )
    epoch = partial(model.partial_fit, *mnist.train(), classes=range(10))
    measure(jobs.MLP_EPOCH, epoch, implementation="MLPClassifier")
