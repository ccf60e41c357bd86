"""The perceptron computes what scikit-learn and NumPy do, and reaches the published error rates."""

from typing import Any

import numpy as np
import pytest
import tensorflow as tf
from sklearn import neural_network

from checks.techniques.support import exactly_held, flat, hold_loss_and_gradient, randomised
from fixtures import mnist
from fixtures.oracles import networks
from reference import MLPClassifier, pictures
from reference.modes import staged
from reference.objective import Model
from reference.optimizers import RMSProp
from reference.perceptron import Perceptron
from reference.tensors import Array, to_arrays, to_tensors
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.linalg.matmul", "tf.nn.softmax_cross_entropy_with_logits"),
]
SAMPLES, FEATURES, CLASSES = 12, 5, 3
LABELS = np.arange(SAMPLES, dtype=np.int32) % CLASSES
THROUGH_LAYERS = tolerance.normwise(length=SAMPLES)
TUTORIAL: dict[str, Any] = {
    "optimizer": RMSProp(momentum=0.001),
    "learning_rate": 0.004,
    "schedule": "constant",
    "batch_size": 100,
    "epochs": 20,
    "standardize": False,
}


def random_problem(
    network: Perceptron, rng: np.random.Generator, dtype: str
) -> tuple[Model, Array]:
    """Weights and inputs in float64 that `dtype` holds exactly."""
    model = randomised(network.initial(rng, np.ones(FEATURES), CLASSES), rng, dtype)
    return model, exactly_held(rng, (SAMPLES, FEATURES), dtype)


def gradients(network: Perceptron, model: Model, X: Array, mode: str, dtype: str) -> Any:
    batch, key = (tf.constant(X, dtype), tf.constant(LABELS)), tf.constant(0, tf.uint64)
    step = staged(Perceptron.gradients, mode, network)
    return to_arrays(step(to_tensors(model, dtype), batch, key))


@pytest.mark.api("tf.GradientTape", "tf.math.sigmoid", "tf.math.tanh", "tf.nn.relu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_mlp_against_scikit_learn(
    activation: str, dtype: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """From the same weights: the same outputs, penalised loss and gradients."""
    network = Perceptron(hidden=(7, 4), activation=activation, l2=0.25)
    model, X = random_problem(network, rng, dtype)
    peer = neural_network.MLPClassifier(
        network.hidden,
        activation={"sigmoid": "logistic"}.get(activation, activation),
        alpha=network.l2 * SAMPLES,
        solver="sgd",
        momentum=0,
        learning_rate_init=1,
    ).partial_fit(X, LABELS, classes=range(CLASSES))
    theirs = list(zip(peer.coefs_, peer.intercepts_, strict=True))
    tf.nest.map_structure(np.copyto, theirs, model.params["dense"])

    scores, _ = network.logits(to_tensors(model, dtype), tf.constant(X, dtype), None)
    compare(tf.nn.softmax(scores), peer.predict_proba(X), THROUGH_LAYERS, what="probability")
    loss, slopes, _ = gradients(network, model, X, mode, dtype)
    peer.partial_fit(X, LABELS)  # one step at rate 1 moves the weights by their gradient
    compare(loss, peer.loss_, THROUGH_LAYERS, what="loss")
    compare(flat(slopes), flat(model.params) - flat(theirs), THROUGH_LAYERS, what="gradient")


@pytest.mark.api("tf.GradientTape", "tf.nn.softplus", "tf.nn.moments")
@pytest.mark.parametrize("dtype", ["float64"])
@pytest.mark.parametrize(
    ("activation", "loss"), [("leaky_relu", "cross_entropy"), ("softplus", "squared_error")]
)
def test_mlp_against_numpy(
    activation: str, loss: str, dtype: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """What scikit-learn lacks: two activations, batch norm, L1 and label smoothing."""
    network = Perceptron(
        hidden=(7, 4),
        activation=activation,
        loss_name=loss,
        label_smoothing=0.125,
        l1=0.01,
        normalised=True,
    )
    model, X = random_problem(network, rng, dtype)

    def objective(params: Any) -> Any:
        scores = networks.logits(X, params["dense"], activation, params["norm"])
        magnitude = sum(np.sum(w * np.sign(w.real)) for w, _ in params["dense"])
        return networks.loss(loss, scores, LABELS, 0.125) + 0.01 * magnitude

    hold_loss_and_gradient(
        network, model, (X, LABELS), objective, mode=mode, allowed=THROUGH_LAYERS, compare=compare
    )


@pytest.mark.api("tf.math.sigmoid")
def test_mlp_one_sample_at_a_time(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """A 3-4-2 sigmoid net gives each sample the scores that it gets in a batch."""
    network = Perceptron(hidden=(4,), activation="sigmoid")
    model = to_tensors(network.initial(rng, np.ones(3), 2), "float32")
    X, forward = to_tensors(rng.random((6, 3)), "float32"), staged(Perceptron.logits, mode, network)
    expected = networks.logits(
        np.asarray(X, np.float64), to_arrays(model.params["dense"]), "sigmoid"
    )
    singly = np.concatenate([forward(model, row[None], None)[0] for row in X])
    compare(singly, expected, THROUGH_LAYERS, what="one at a time", dtype="float32")
    compare(forward(model, X, None)[0], expected, THROUGH_LAYERS, what="in a batch")


@pytest.mark.api("tf.GradientTape", "tf.while_loop", "tf.raw_ops.StatelessRandomUniformFullIntV2")
def test_mlp_training_steps(mode: str, seed: int, compare: Compare) -> None:
    """With dropout, batch norm and clipping, this mode trains as float64 does eagerly."""
    X, y = (column[:256] for column in mnist.test())
    model = MLPClassifier(32, dropout=0.25, batch_norm=True, optimizer="momentum", clip_norm=1)
    model.set_params(batch_size=64, epochs=2, random_state=seed)
    expected = model.set_params(mode="eager", dtype="float64").fit(X, y).predict_proba(X)
    got = model.set_params(mode=mode, dtype="float32").fit(X, y).predict_proba(X)
    compare(got, expected, tolerance.normwise(length=8), what="probability", dtype="float32")


@pytest.mark.api("tf.math.tanh")
@pytest.mark.fastest("xla")
def test_mlp_mnist(mode: str, seed: int, target: Target, picture: Picture) -> None:
    model = MLPClassifier(300, activation="tanh", mode=mode, random_state=seed).fit(*mnist.train())
    fields = model.coefs_[0].T[:40].reshape(-1, 28, 28)
    picture("mlp_fields", lambda: pictures.weights({"Hidden units' weights": fields}))
    picture("mlp_activations", pictures.activations)
    picture("mlp_learning_curve", lambda: pictures.learning_curves(model))
    target.under("mlp, 300 tanh: MNIST test error rate", mnist.test().error_rate(model), 0.025)


@pytest.mark.api("tf.math.tanh", "tf.math.sigmoid")
@pytest.mark.full
@pytest.mark.fastest("xla")
@pytest.mark.parametrize(
    ("activation", "finish_epochs", "limit"), [("tanh", 0, 0.025), ("sigmoid", 20, 0.02)]
)
def test_mlp_mnist_by_rmsprop(
    activation: str, finish_epochs: int, limit: float, mode: str, seed: int, target: Target
) -> None:
    """The tutorial's recipes: RMSProp alone, and RMSProp followed by gradient descent."""
    model = MLPClassifier(300, activation=activation, finish_epochs=finish_epochs, **TUTORIAL)
    model.set_params(mode=mode, random_state=seed).fit(*mnist.train())
    quantity = f"mlp, {activation} by RMSProp: MNIST error rate"
    target.under(quantity, mnist.test().error_rate(model), limit)
