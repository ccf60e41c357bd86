from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytest
import tensorflow as tf

from benchmarks import jobs, problems
from benchmarks.timing import Measure, untimed
from fixtures import mnist
from tfconform.tolerance import Array

pytestmark = [pytest.mark.peer, pytest.mark.usefixtures("device")]
keras, layers = tf.keras, tf.keras.layers
_MOST_EPOCHS = 80


@dataclass(frozen=True)
class Net:
    layers: Callable[[], list[Any]]
    data: Callable[[], Any] = mnist.train
    classifies: bool = True
    learning_rate: float = 0.001
    batch_size: int = jobs.BATCH_SIZE


class Peer:
    """Adam, with the settings that Keras documents for small, fast steps."""

    def __init__(self, net: Net, mode: str) -> None:
        keras.utils.set_random_seed(0)
        self.net, self.data = net, net.data()
        self.model = keras.Sequential([keras.Input(self.data[0].shape[1:]), *net.layers()])
        loss = (
            keras.losses.SparseCategoricalCrossentropy(from_logits=True)
            if net.classifies
            else "mse"
        )
        optimizer = keras.optimizers.Adam(net.learning_rate)
        self.model.compile(optimizer, loss, jit_compile=mode == "xla", steps_per_execution=50)

    def fit(self, epochs: int, **options: Any) -> "Peer":
        self.model.fit(
            *self.data, batch_size=self.net.batch_size, epochs=epochs, verbose=0, **options
        )
        return self

    def fit_until(self, job: jobs.Job) -> "Peer":
        """Stopped with hindsight, on the test set: an advantage that the reference does not get."""

        def look(*_: Any) -> None:
            with untimed():
                self.model.stop_training = job.error(self) < job.limit

        return self.fit(_MOST_EPOCHS, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=look)])

    def transform(self, X: Array) -> Array:
        return np.concatenate([self.model(part) for part in np.array_split(X, 10)])

    def inverse_transform(self, X: Array) -> Array:
        return X  # `transform` went through the decoder too

    def predict(self, X: Array) -> Array:
        return np.asarray(
            self.transform(X).argmax(axis=1) if self.net.classifies else self.transform(X)[:, 0]
        )


def perceptron(activation: str) -> Net:
    return Net(lambda: [layers.Dense(300, activation), layers.Dense(10)])


def _convolutions() -> list[Any]:
    """The net of Keras's own MNIST example."""
    stages = [
        [layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D()]
        for filters in (32, 64)
    ]
    return [
        layers.Reshape((28, 28, 1)),
        *stages[0],
        *stages[1],
        layers.Flatten(),
        layers.Dropout(0.5),
        layers.Dense(10),
    ]


SOFTMAX = Net(lambda: [layers.Dense(10)])
CNN = Net(_convolutions, batch_size=128)
LSTM = Net(lambda: [layers.LSTM(32), layers.Dense(1)], problems.adding, False, learning_rate=0.02)
AUTOENCODER = Net(
    lambda: list(map(layers.Dense, [128, 32, 128, 784], ["relu", None, "relu", "sigmoid"])),
    lambda: (mnist.train().X,) * 2,
    classifies=False,
)
NETS = {
    jobs.SOFTMAX: SOFTMAX,
    jobs.SOFTMAX_EPOCH: SOFTMAX,
    jobs.MLP: perceptron("relu"),
    jobs.MLP_EPOCH: perceptron("tanh"),
    jobs.CNN: CNN,
    jobs.CNN_EPOCH: Net(_convolutions, problems.few_digits),
    jobs.LSTM: replace(LSTM, batch_size=64),
    jobs.LSTM_EPOCH: LSTM,
    jobs.AUTOENCODER: AUTOENCODER,
    jobs.AUTOENCODER_EPOCH: AUTOENCODER,
}


def each(*, warm: bool) -> pytest.MarkDecorator:
    chosen = [job for job in NETS if job.warm == warm]
    return pytest.mark.parametrize("job", chosen, ids=[job.group for job in chosen])


@pytest.mark.parametrize("mode", ["graph", "xla"])
@each(warm=False)
def test_to_target(job: jobs.Job, mode: str, device: str, measure: Measure) -> None:
    if (job, mode, device[:3]) == (jobs.CNN, "xla", "CPU"):
        pytest.skip("XLA's convolutions are the slower on a CPU, as cnn_epoch shows")
    measure(job, lambda: Peer(NETS[job], mode).fit_until(job), implementation="Keras", mode=mode)


@pytest.mark.parametrize("mode", ["graph", "xla"])
@each(warm=True)
def test_warm(job: jobs.Job, mode: str, measure: Measure) -> None:
    model = Peer(NETS[job], mode)
    measure(job, lambda: model.fit(1), implementation="Keras", mode=mode)
