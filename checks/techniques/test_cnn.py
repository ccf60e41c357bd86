"""The convolutional network computes what SciPy does, and reaches the published error rates."""

from typing import Any

import numpy as np
import pytest
import tensorflow as tf

from checks.techniques.support import exactly_held, hold_loss_and_gradient, randomised, squares
from fixtures import cifar, mnist
from fixtures.oracles import convnets, networks
from reference import CNNClassifier, pictures
from reference.cnn import CLASSIC
from reference.convnet import ConvNet
from reference.tensors import to_tensors
from tfconform import tolerance
from tfconform.plugin.judging import Compare, Target
from tfconform.plugin.pictures import Picture

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.api("tf.nn.conv2d", "tf.nn.max_pool2d"),
]
SHAPE, LABELS = (11, 10, 2), np.array([0, 2, 1], np.int32)
THROUGH_LAYERS = tolerance.normwise(length=32)


def problem(rng: np.random.Generator, padding: str) -> Any:
    network = ConvNet(
        image_shape=SHAPE, filters=(3, 2), kernel_size=3, padding=padding, hidden=(4,), l2=0.125
    )
    model = randomised(network.initial(rng, np.ones(1), 3), rng)
    return network, model, exactly_held(rng, (len(LABELS), *SHAPE))


@pytest.mark.api("tf.GradientTape")
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_cnn_against_scipy(
    padding: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    network, model, X = problem(rng, padding)

    def loss(params: Any) -> Any:
        penalty = squares(*(weights for weights, _ in [*params["conv"], *params["dense"]]))
        scores = convnets.logits(X, params, padding)
        return networks.loss("cross_entropy", scores, LABELS) + 0.125 * penalty

    hold_loss_and_gradient(
        network, model, (X, LABELS), loss, mode=mode, allowed=THROUGH_LAYERS, compare=compare
    )


@pytest.mark.api("tf.keras.layers.Conv2D", "tf.keras.layers.MaxPooling2D")
@pytest.mark.parametrize("mode", ["eager"])
def test_cnn_and_keras(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """From the same weights, both give SciPy's scores."""
    (network, model, X), layers = problem(rng, "SAME"), tf.keras.layers
    stack = [tf.keras.Input(SHAPE)]
    for filters in network.filters:
        stack += [layers.Conv2D(filters, 3, padding="same", activation="relu")]
        stack += [layers.MaxPooling2D(padding="same")]
    keras = tf.keras.Sequential(
        [*stack, layers.Flatten(), layers.Dense(4, "relu"), layers.Dense(3)]
    )
    keras.set_weights(tf.nest.flatten(model.params))
    x, expected = tf.constant(X, tf.float32), convnets.logits(X, model.params, "SAME")
    compare(network.logits(to_tensors(model, "float32"), x, None)[0], expected, THROUGH_LAYERS)
    compare(keras(x), expected, THROUGH_LAYERS, what="Keras's value")


@pytest.mark.fastest("graph")
def test_cnn_mnist(mode: str, seed: int, target: Target, picture: Picture) -> None:
    model, (X, y) = CNNClassifier(mode=mode, random_state=seed).fit(*mnist.train()), mnist.test()
    predicted, filters = model.predict(X), np.moveaxis(model.filters_[0][:, :, 0], -1, 0)
    picture("cnn_filters", lambda: pictures.weights({"First-layer filters": filters}, columns=8))
    picture("cnn_confusion", lambda: pictures.confusion(y, predicted))
    target.under("cnn: MNIST test error rate", np.mean(predicted != y), 0.01)


@pytest.mark.full
@pytest.mark.fastest("graph")
def test_cnn_classic_mnist(mode: str, seed: int, target: Target) -> None:
    model = CNNClassifier(**CLASSIC, mode=mode, random_state=seed).fit(*mnist.train())
    target.under("cnn, classic: MNIST test error rate", mnist.test().error_rate(model), 0.009)


@pytest.mark.full
@pytest.mark.fastest("graph")
def test_cnn_cifar(mode: str, seed: int, target: Target) -> None:
    train, test = cifar.splits()
    model = CNNClassifier(
        (32, 64, 128), kernel_size=3, padding="same", batch_norm=True, mirror=True
    )
    model.set_params(hidden_layer_sizes=256, epochs=3, learning_rate=0.004)
    model.set_params(mode=mode, random_state=seed).fit(*train)
    target.at_least("cnn: CIFAR-10 test accuracy", 1 - test.error_rate(model), 0.75)
