"""Softmax regression finds scikit-learn's optimum and reaches the published error rates."""

from typing import Any

import numpy as np
import pytest
from sklearn import datasets, linear_model, model_selection

from fixtures import mnist
from fixtures.oracles import networks
from reference import SoftmaxClassifier, pictures
from reference.optimizers import OPTIMIZERS, RMSProp
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture
from tfconform.tolerance import Array

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.linalg.matmul", "tf.nn.softmax_cross_entropy_with_logits"),
]
IRIS = datasets.load_iris(return_X_y=True)
TUTORIAL: dict[str, Any] = {"l2": 0, "schedule": "constant", "standardize": False}
RECIPES: dict[str, dict[str, Any]] = {
    **{name: {"optimizer": name} for name in OPTIMIZERS},
    "lbfgs": {"optimizer": "lbfgs", "tol": 2e-4},
    "cg": {"optimizer": "cg", "tol": 2e-4},
    "squared_error": {"loss": "squared_error", "l2": 3e-6},
    "early_stopping": {"early_stopping": True, "epochs": 30},
    "tutorial_descent": TUTORIAL
    | {"optimizer": "gradient_descent", "learning_rate": 0.13, "batch_size": 600, "epochs": 100},
    "tutorial_rmsprop": TUTORIAL
    | {"optimizer": RMSProp(momentum=8e-4), "learning_rate": 0.0035, "batch_size": 100}
    | {"early_stopping": True, "epochs": 30},
}


@pytest.mark.parametrize("optimizer", ["lbfgs", "cg"])
def test_softmax_optimum(optimizer: str, mode: str, compare: Compare) -> None:
    """SciPy, steered by TensorFlow's gradients, ends where LogisticRegression does."""
    l2 = 0.02
    peer = linear_model.LogisticRegression(C=1 / (l2 * 150), solver="newton-cg", tol=1e-12)
    peer.fit(*IRIS)
    ours = SoftmaxClassifier(optimizer=optimizer, l2=l2, tol=1e-9, mode=mode, dtype="float64")
    ours.fit(*IRIS)
    allowed = tolerance.optimum(condition=1 / l2)
    compare(ours.coef_, peer.coef_, allowed, what="coefficient")
    compare(ours.predict_proba(IRIS[0]), peer.predict_proba(IRIS[0]), allowed, what="probability")


@pytest.mark.api("tf.GradientTape", "tf.while_loop")
@pytest.mark.parametrize(
    ("optimizer", "loss", "dtype"),
    [
        *((name, "cross_entropy", "float32") for name in OPTIMIZERS),
        ("adam", "squared_error", "float64"),
    ],
)
def test_softmax_steps(
    optimizer: str, loss: str, dtype: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """Five clipped, penalised steps of each optimizer match the textbook rule in NumPy."""
    # Well-separated classes keep each gradient clear of zero, where Adam's step flips its sign.
    labels = np.repeat([0, 1, 2], [30, 8, 6])
    X = (np.eye(3)[labels] * 2 + rng.uniform(0, 0.1, (len(labels), 3))).astype(dtype)
    ours = SoftmaxClassifier(
        optimizer=optimizer, loss=loss, l2=0.1, learning_rate=0.05, clip_norm=0.5, epochs=5
    )
    ours.set_params(schedule="linear", standardize=False, mode=mode, dtype=dtype).fit(X, labels)

    def objective(layer: Array) -> Any:
        return networks.loss(loss, X @ layer[1:] + layer[0], labels) + 0.05 * np.sum(layer[1:] ** 2)

    rates = [0.045, 0.035, 0.025, 0.015, 0.005]
    expected = networks.descend(
        optimizer, lambda at: networks.gradient(objective, at), np.zeros((4, 3)), rates, 0.5
    )
    got = np.vstack([ours.intercept_, ours.coef_.T]).astype(dtype)
    compare(got, expected, tolerance.normwise(length=len(rates)), what="weight")


@pytest.mark.fastest("graph")
def test_softmax_iris(mode: str, seed: int, target: Target) -> None:
    model = SoftmaxClassifier(optimizer="lbfgs", l2=1e-3, mode=mode, random_state=seed)
    accuracy = model_selection.cross_val_score(model, *IRIS, cv=5, error_score="raise").mean()
    target.at_least("softmax: iris cross-validated accuracy", accuracy, 0.95)


@pytest.mark.fastest("graph")
def test_softmax_mnist(mode: str, seed: int, target: Target, picture: Picture) -> None:
    model = SoftmaxClassifier(mode=mode, random_state=seed).fit(*mnist.train())
    fields = model.coef_.reshape(-1, 28, 28)
    picture("softmax_fields", lambda: pictures.weights({"Each digit's weights": fields}, columns=5))
    picture("softmax_learning_curve", lambda: pictures.learning_curves(model))
    target.under("softmax: MNIST test error rate", mnist.test().error_rate(model), 0.075)


@pytest.mark.full
@pytest.mark.fastest("graph")
@pytest.mark.parametrize("recipe", RECIPES)
def test_softmax_mnist_by(recipe: str, mode: str, seed: int, target: Target) -> None:
    model = SoftmaxClassifier(mode=mode, random_state=seed, **RECIPES[recipe]).fit(*mnist.train())
    target.under(f"softmax, {recipe}: MNIST error rate", mnist.test().error_rate(model), 0.082)
