from functools import partial
from typing import Any

import pandas as pd
import pytest
from sklearn import (
    cluster,
    compose,
    decomposition,
    impute,
    linear_model,
    manifold,
    neural_network,
    pipeline,
    preprocessing,
)

from benchmarks import jobs, problems
from benchmarks.timing import Measure, least_effort
from fixtures import census, mnist

pytestmark = [
    pytest.mark.peer,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_regression(name: str, measure: Measure) -> None:
    """Unpenalised Ridge solves the normal equation, and is much the faster of the two."""
    X, y, _ = problems.regression()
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


def on_table(path: Any, *, header: bool, **settings: Any) -> Any:
    """From the file, as the reference is."""
    table = pd.read_csv(path, header=0 if header else None, skipinitialspace=True)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    numeric = [place for place, kind in enumerate(X.dtypes) if kind.kind in "if"]
    encoder = compose.make_column_transformer(
        (pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()), numeric),
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore"),
    )
    model = neural_network.MLPClassifier(random_state=0, **settings)
    return pipeline.make_pipeline(encoder, model).fit(X, y)


@pytest.mark.parametrize("data", ["generated", pytest.param("adult", marks=pytest.mark.full)])
def test_tabular(data: str, measure: Measure) -> None:
    job = jobs.TABULAR if data == "generated" else jobs.TABULAR_ADULT
    path = problems.people()[0] if data == "generated" else census.adult()[0]

    def fit(epochs: int) -> Any:
        return on_table(path, header=data == "generated", max_iter=epochs)

    measure(job, partial(fit, least_effort(job, fit, range(1, 30))), implementation="MLPClassifier")


def test_tabular_epoch(measure: Measure) -> None:
    settings = {"hidden_layer_sizes": 32, "max_iter": 1, "learning_rate_init": 0.005}
    epoch = partial(on_table, problems.people()[0], header=True, **settings)
    measure(jobs.TABULAR_EPOCH, epoch, implementation="MLPClassifier")


def test_pca(measure: Measure) -> None:
    model = decomposition.PCA(50, svd_solver="covariance_eigh")
    measure(jobs.PCA, partial(model.fit, mnist.train().X), implementation="PCA")


def test_kmeans(measure: Measure) -> None:
    """Five steps are the fewest that meet the limit. From a random start, none do."""
    model = cluster.KMeans(500, max_iter=5, random_state=0)
    measure(jobs.KMEANS, partial(model.fit, problems.patches()), implementation="KMeans")


def test_kmeans_epoch(measure: Measure) -> None:
    X = problems.patches()
    model = cluster.KMeans(500, init=X[:500], n_init=1, max_iter=jobs.LLOYD_STEPS, tol=0)
    measure(jobs.KMEANS_EPOCH, partial(model.fit, X), implementation="KMeans")


def test_tsne(measure: Measure) -> None:
    """With as few steps as the reference takes, and half its own default."""
    model = manifold.TSNE(max_iter=500, n_jobs=-1, random_state=0)
    fit = partial(model.fit_transform, problems.digit_components().X)
    measure(jobs.TSNE, fit, implementation="TSNE")
