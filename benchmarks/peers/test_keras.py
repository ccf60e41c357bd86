import numpy as np
import pytest
import tensorflow as tf

from benchmarks import jobs
from benchmarks.timing import Measure, least_effort
from fixtures import mnist
from tfconform.tolerance import Array

pytestmark = [pytest.mark.peer, pytest.mark.usefixtures("device")]
COMPILED = pytest.mark.parametrize("mode", ["graph", "xla"])


class KerasClassifier:
    """Adam on a dense net, with the settings that Keras documents for small, fast steps."""

    def __init__(self, activation: str | None, mode: str) -> None:
        keras = tf.keras
        keras.utils.set_random_seed(0)
        hidden = [keras.layers.Dense(300, activation)] if activation else []
        self.model = keras.Sequential([keras.Input((784,)), *hidden, keras.layers.Dense(10)])
        self.model.compile(
            "adam",
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            jit_compile=mode == "xla",
            steps_per_execution=50,
        )

    def fit(self, epochs: int) -> "KerasClassifier":
        self.model.fit(*mnist.train(), batch_size=jobs.BATCH_SIZE, epochs=epochs, verbose=0)
        return self

    def predict(self, X: Array) -> Array:
        return np.asarray(np.argmax(self.model(X), axis=1))


@COMPILED
@pytest.mark.parametrize(
    ("job", "activation"), [(jobs.SOFTMAX, None), (jobs.MLP, "relu")], ids=["softmax", "mlp"]
)
def test_to_target(job: jobs.Job, activation: str | None, mode: str, measure: Measure) -> None:
    def fit(epochs: int) -> KerasClassifier:
        return KerasClassifier(activation, mode).fit(epochs)

    trial = KerasClassifier(activation, mode)
    estimate = least_effort(job, lambda _: trial.fit(1), range(1, 60))
    epochs = least_effort(job, fit, range(max(1, estimate - 3), 60))  # one long fit shuffles anew
    measure(job, lambda: fit(epochs), implementation="Keras", mode=mode)


@COMPILED
@pytest.mark.parametrize(
    ("job", "activation"),
    [(jobs.SOFTMAX_EPOCH, None), (jobs.MLP_EPOCH, "tanh")],
    ids=["softmax_epoch", "mlp_epoch"],
)
def test_warm(job: jobs.Job, activation: str | None, mode: str, measure: Measure) -> None:
    model = KerasClassifier(activation, mode)
    measure(job, lambda: model.fit(1), implementation="Keras", mode=mode)
