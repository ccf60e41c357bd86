"""The faster, coarser kinds of arithmetic lose no more than they promise, and repeat on request."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import config

from fixtures.oracles import windows
from reference.modes import staged
from tfconform import tolerance
from tfconform.plugin.judging import Compare
from tfconform.plugin.subject import SUBJECT

pytestmark = pytest.mark.usefixtures("device")
# Large enough for tensor cores. Each has its function, oracle, shapes and the length of its sums.
PRODUCTS: dict[str, Any] = {
    "matmul": (lambda x, y: tf.matmul(x, y), np.matmul, [(256, 512), (512, 256)], 512),
    "conv2d": (
        lambda x, y: tf.nn.conv2d(x, y, 1, "SAME"),
        windows.conv,
        [(8, 16, 16, 32), (3, 3, 32, 64)],
        288,
    ),
}


@pytest.mark.api("tf.linalg.matmul", "tf.nn.conv2d")
@pytest.mark.parametrize("dtype", ["float32"])
@pytest.mark.parametrize("tf32", ["off", "default"])
@pytest.mark.parametrize("name", PRODUCTS)
def test_tf32(
    name: str,
    tf32: str,
    dtype: str,
    mode: str,
    rng: np.random.Generator,
    compare: Compare,
    pytestconfig: pytest.Config,
) -> None:
    """Off, float32 keeps all its digits. As users get it, it keeps TF32's."""
    function, oracle, shapes, length = PRODUCTS[name]
    allowed = tolerance.accumulated(length=length)
    if tf32 == "default" and pytestconfig.stash[SUBJECT].environment["tf32"]:
        tf.config.experimental.enable_tensor_float_32_execution(True)
        allowed = tolerance.tf32(length=length)
    x, y = (rng.standard_normal(shape, np.float32) for shape in shapes)
    # A function of its own, since a compilation remembers the setting.
    got = staged(lambda x, y: function(x, y), mode)(tf.constant(x), tf.constant(y))
    compare(got, oracle(x.astype(float), y.astype(float)), allowed)


@pytest.mark.api("tf.linalg.matmul")
@pytest.mark.fastest("graph")
def test_sustained_matmul(
    device: str, mode: str, rng: np.random.Generator, compare: Compare
) -> None:
    """Sums of small integers are exact in any order, so one flipped bit on a hot card shows."""
    side, repeats = (512, 3) if device.startswith("CPU") else (4096, 200)
    x, y = rng.integers(-4, 5, (2, side, side)).astype(np.float32)
    expected = x @ y

    def errors(x: tf.Tensor, y: tf.Tensor, expected: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.abs(tf.matmul(x, y) - expected))

    arguments, run = list(map(tf.constant, (x, y, expected))), staged(errors, mode)
    compare([run(*arguments) for _ in range(repeats)], np.zeros(repeats), tolerance.exact)


@pytest.fixture
def deterministic() -> Iterator[None]:
    was_on = config.is_op_determinism_enabled()
    tf.config.experimental.enable_op_determinism()
    yield
    if not was_on:
        config.disable_op_determinism()


@pytest.mark.api("tf.config.experimental.enable_op_determinism")
@pytest.mark.usefixtures("deterministic")
def test_op_determinism(mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """The gradients that a GPU would otherwise sum in whatever order its threads finish."""

    def gradients(table: Any, filters: Any, bias: Any, ids: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch([table, filters, bias])
            maps = tf.nn.bias_add(tf.nn.conv2d(tf.gather(table, ids), filters, 1, "SAME"), bias)
            loss = tf.reduce_sum(tf.tanh(maps))
        slopes = map(tf.convert_to_tensor, tape.gradient(loss, [table, filters, bias]))
        return tf.concat([tf.reshape(slope, [-1]) for slope in slopes], axis=0)

    weights = (rng.standard_normal(s, np.float32) / 8 for s in [(10, 16), (3, 3, 16, 16), (16,)])
    inputs = list(map(tf.constant, [*weights, rng.integers(10, size=(32, 24, 24), dtype=np.int32)]))
    first, *repeats = (np.asarray(staged(gradients, mode)(*inputs)) for _ in range(6))
    compare(repeats, [first] * len(repeats), tolerance.exact, what="repeated gradient")


@pytest.fixture
def policy(dtype: str) -> Iterator[None]:
    tf.keras.mixed_precision.set_global_policy(f"mixed_{dtype}")
    yield
    tf.keras.mixed_precision.set_global_policy("float32")


@pytest.mark.api("tf.keras.mixed_precision")
@pytest.mark.usefixtures("policy")
@pytest.mark.fastest("graph")
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_mixed_precision(dtype: str, mode: str, rng: np.random.Generator, compare: Compare) -> None:
    """It computes in half and stores in float32, and keeps a gradient that float16 would flush."""
    keras, faint = tf.keras, 2.0**-26
    x, slope = rng.integers(1, 8, (2, 16, 8)).astype(np.float32) / 8
    weights = rng.integers(1, 8, (8, 8)).astype(np.float32) / 8
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(8, use_bias=False)])
    model.set_weights([weights])
    compare(model(x), x @ weights, what="output")

    def loss(slope: Any, output: Any) -> tf.Tensor:
        return faint * tf.reduce_sum(tf.cast(slope, "float32") * tf.cast(output, "float32"), axis=1)

    optimizer = keras.optimizers.SGD(1 / faint)
    model.compile(optimizer, loss, run_eagerly=mode == "eager", jit_compile=mode == "xla")
    model.fit(x, slope, batch_size=len(x), verbose=0)
    moved = model.get_weights()[0]
    compare(moved.dtype == np.float32, True, what="weights are float32", dtype="bool")
    step = tf.cast(weights - moved, dtype)
    compare(step, x.T.astype(float) @ slope / len(x), what="step")
