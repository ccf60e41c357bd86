"""A model that one version saved gives the same predictions in another.

`compare` runs this in both. The first finds the exchange folder empty, and fills it.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tensorflow as tf

from tfconform import tolerance
from tfconform.plugin.judging import Compare

keras, layers = tf.keras, tf.keras.layers
pytestmark = [pytest.mark.exchange, pytest.mark.filterwarnings("ignore")]
SHAPE = (8, 6, 2)


def network(recurrent: bool = False) -> Any:
    stack = [
        layers.Conv2D(3, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
    ]
    stack += [layers.Reshape((6, 3)), layers.LSTM(4)] if recurrent else [layers.Flatten()]
    return keras.Sequential([keras.Input(SHAPE), *stack, layers.Dense(3, "softmax")])


def trained(rng: np.random.Generator, recurrent: bool = False) -> Any:
    """Nothing keeps its initial value, which a failed restore would leave too."""
    model = network(recurrent)
    model.set_weights([w + rng.uniform(0.05, 0.2, w.shape) for w in model.get_weights()])
    return model


class Core(tf.Module):  # type: ignore[misc]
    def __init__(self, rng: np.random.Generator) -> None:
        self.weights = tf.Variable(rng.standard_normal((3, 3, SHAPE[2], 4), np.float32))

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        return tf.tanh(tf.nn.conv2d(x, self.weights, 1, "VALID"))


def export(model: Any, path: str) -> None:
    holder = tf.Module()
    # Keras 3 wraps its variables, and they must be tracked as TensorFlow's own.
    holder.tracked = [w if isinstance(w, tf.Variable) else w.value for w in model.weights]
    holder.serve = tf.function(lambda x: model(x), [tf.TensorSpec([None, *SHAPE])])
    tf.saved_model.save(holder, path)


def restored(model: Any, path: str) -> Any:
    tf.train.Checkpoint(model=model).read(path).expect_partial()
    return model


def write_checkpoint(model: Any, path: str) -> None:
    tf.train.Checkpoint(model=model).write(path)


def load_saved_model(path: str) -> Any:
    loaded = tf.saved_model.load(path)
    return lambda x: loaded.serve(x)  # which keeps its variables alive


def load_keras(path: str) -> Any:
    return keras.models.load_model(path, compile=False, safe_mode=True)


# How to build, save and load each.
FORMATS: dict[str, tuple[Callable[..., Any], ...]] = {
    "SavedModel": (trained, export, load_saved_model),
    "checkpoint": (
        Core,
        write_checkpoint,
        lambda path: restored(Core(np.random.default_rng(0)), path),
    ),
    "checkpoint of a Keras model": (
        trained,
        write_checkpoint,
        lambda path: restored(network(), path),
    ),
    **{
        f"{kind}.{suffix}": (
            partial(trained, recurrent=kind == "lstm"),
            lambda model, path: model.save(path),
            load_keras,
        )
        for kind in ("cnn", "lstm")
        for suffix in ("h5", "keras")
    },
}


@pytest.mark.api("tf.saved_model.load", "tf.train.Checkpoint", "tf.keras.models.load_model")
@pytest.mark.parametrize(
    "op", [f"saved {name}" for name in FORMATS], ids=lambda op: op.replace(" ", "_")
)
def test_saved_model(
    op: str, rng: np.random.Generator, compare: Compare, pytestconfig: pytest.Config
) -> None:
    name, folder = op.removeprefix("saved "), Path(pytestconfig.option.exchange)
    (build, save, load), path = FORMATS[name], folder / name
    x, predictions = (
        tf.constant(rng.standard_normal((5, *SHAPE), np.float32)),
        folder / f"{name}.npy",
    )
    if not predictions.exists():
        folder.mkdir(exist_ok=True)
        model = build(rng)
        save(model, str(path))
        np.save(predictions, model(x))
    compare(
        load(str(path))(x), np.load(predictions), tolerance.normwise(length=18), what="prediction"
    )
