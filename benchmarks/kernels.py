"""Single kernels, each over a ladder of sizes from tiny to one that fills a large GPU.

Inputs are drawn on the device. A result is verified on a sample of its rows, so that even the
largest costs the host little.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from fixtures.oracles import recurrent, windows
from reference.layers import dense
from tfconform.tolerance import Array

REVISION = 1
_SPOTS = 4
_SIDE, _CHANNELS, _UNITS, _WIDTH, _POINTS = 32, 64, 256, 64, 1024
_BATCHES, _FIT_ROWS, _FIT_RATE, _ADDITIONS = 20, 256, 0.5, 100


@dataclass(frozen=True, kw_only=True)
class Kernel:
    name: str
    sizes: tuple[int, ...]
    inputs: Callable[[int], list[Any]]
    function: Callable[..., Any]
    spot: Callable[..., tuple[Array, Array]]  # from the output and inputs: some got, and expected
    length: Callable[[int], int] = lambda n: 1  # of its sums
    products: int = 0  # in a row, which TF32 may round
    memory: Callable[[int], float]  # bytes
    flops: Callable[[int], float] | None = None
    traffic: Callable[[int], float] | None = None  # bytes
    own_mode: str | None = None  # it is not ours to stage


def normal(*shape: int, scale: float = 1.0, seed: int = 0) -> tf.Tensor:
    return tf.random.stateless_normal(shape, [len(shape), seed], stddev=scale)


def spots(count: int) -> Array:
    """Both ends and some between: an index that overflows goes wrong near the far end."""
    return np.linspace(0, count - 1, _SPOTS).astype(np.int64)


def rows(x: Any, axis: int = 0) -> Array:
    return np.asarray(tf.gather(x, spots(x.shape[axis]), axis=axis))


def wide(x: Any) -> Array:
    return np.asarray(x, np.result_type(np.asarray(x).dtype, np.float64))


def _ids(n: int) -> tf.Tensor:
    return tf.random.stateless_uniform([n], [1, 2], 0, n, tf.int32)


def _lstm_step(x: Any, h: Any, cell: Any, kernel: Any, loop: Any, bias: Any) -> tf.Tensor:
    write, keep, candidate, show = tf.split(dense(x, kernel, bias) + h @ loop, 4, axis=1)
    return tf.sigmoid(show) * tf.tanh(
        tf.sigmoid(keep) * cell + tf.sigmoid(write) * tf.tanh(candidate)
    )


def _lstm_spot(out: Any, *inputs: Any) -> tuple[Array, Array]:
    x, h, cell = (wide(rows(each)) for each in inputs[:3])
    return rows(out), recurrent.lstm(x, (h, cell), *map(wide, inputs[3:]))[0]


def _scatter_spot(out: Any, updates: Any, ids: Any) -> tuple[Array, Array]:
    hit = rows(ids)
    sums = [wide(tf.gather(updates, np.flatnonzero(np.asarray(ids) == id_))).sum(0) for id_ in hit]
    return np.asarray(tf.gather(out, hit)), np.array(sums)


def _svd_spot(out: Any, x: Any) -> tuple[Array, Array]:
    values, u, v = out
    return (wide(rows(u)) * wide(values) @ wide(rows(v)).T).astype(np.float32), rows(rows(x), 1)


def _batches(data: Any, size: int) -> tf.data.Dataset:
    # An autotuned iterator ends only when its tuner wakes, which rounds a time up to 30 or 70 ms.
    options = tf.data.Options()
    options.autotune.enabled = False
    with tf.device("CPU:0"):
        return tf.data.Dataset.from_tensor_slices(data).batch(size).with_options(options)


def _on_host(n: int) -> list[Any]:
    with tf.device("CPU:0"):
        return [normal(n, _POINTS)]


def _pipeline(n: int) -> list[Any]:
    data = np.random.default_rng(0).integers(0, 256, (n * _BATCHES, _POINTS), np.uint8)
    with tf.device("CPU:0"):
        return [_batches(data, n).map(lambda x: tf.cast(x, tf.float32) / 255).prefetch(2), data]


def _add_repeatedly(x: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
    for _ in range(_ADDITIONS):
        x = x + step
    return x


def _trace_chain(x: tf.Tensor, depth: int) -> Any:
    def chain(x: tf.Tensor) -> tf.Tensor:
        for _ in range(depth):
            x = tf.tanh(x) + 0.25
        return x

    return tf.function(chain).get_concrete_function(x)


def _chain_spot(traced: Any, x: Any, depth: int) -> tuple[Array, Array]:
    expected = wide(x)
    for _ in range(depth):
        expected = np.tanh(expected) + 0.25
    return np.asarray(traced(x)), expected


def _keras_inputs(n: int) -> list[Any]:
    keras, rng = tf.keras, np.random.default_rng(0)
    model = keras.Sequential([keras.Input((n,)), keras.layers.Dense(n, use_bias=False)])
    # Keras would turn XLA on for a GPU alone, and the devices would be timed in different modes.
    model.compile(keras.optimizers.SGD(_FIT_RATE), "mse", jit_compile=False)
    X, Y = rng.standard_normal((2, _BATCHES * _FIT_ROWS, n), np.float32)
    return [model, _batches((X, Y), _FIT_ROWS), X, Y]


def _keras_fit(model: Any, batches: tf.data.Dataset, *_: Array) -> tf.Tensor:
    model.weights[0].assign(tf.zeros(model.weights[0].shape))
    model.fit(batches, shuffle=False, verbose=0)
    return tf.convert_to_tensor(model.weights[0])


def _keras_spot(out: Any, model: Any, _: Any, X: Array, Y: Array) -> tuple[Array, Array]:
    """Each output's weights learn on their own, so a few of them can be replayed."""
    n = X.shape[1]
    weights = np.zeros((n, _SPOTS))
    for x, y in zip(np.split(X, _BATCHES), np.split(Y[:, spots(n)], _BATCHES), strict=True):
        weights -= _FIT_RATE * 2 * x.T @ (x @ weights - y) / (_FIT_ROWS * n)
    return rows(out, axis=1), weights


KERNELS = [
    Kernel(
        name="matmul",
        sizes=(32, 256, 1024, 4096, 16384, 65536),
        inputs=lambda n: [normal(n, n), normal(n, n, seed=1)],
        function=tf.matmul,
        spot=lambda out, a, b: (rows(rows(out), 1), wide(rows(a)) @ wide(rows(b, 1))),
        length=lambda n: n,
        products=1,
        memory=lambda n: 12 * n**2,
        flops=lambda n: 2 * n**3,
    ),
    Kernel(
        name="conv2d",
        sizes=(1, 8, 64, 1024, 8192, 30000),
        inputs=lambda n: [normal(n, _SIDE, _SIDE, _CHANNELS), normal(3, 3, _CHANNELS, _CHANNELS)],
        function=lambda x, filters: tf.nn.conv2d(x, filters, 1, "SAME"),
        spot=lambda out, x, filters: (rows(out), windows.conv(wide(rows(x)), wide(filters))),
        length=lambda n: 9 * _CHANNELS,
        products=1,
        memory=lambda n: 16 * n * _SIDE**2 * _CHANNELS,
        flops=lambda n: 2 * n * _SIDE**2 * 9 * _CHANNELS**2,
    ),
    Kernel(
        name="recurrent_step",
        sizes=(1, 64, 2048, 32768, 262144, 2000000),
        inputs=lambda n: [
            *(normal(n, _UNITS, seed=seed) for seed in range(3)),
            *(normal(_UNITS, 4 * _UNITS, scale=0.05, seed=seed) for seed in (3, 4)),
            normal(4 * _UNITS),
        ],
        function=_lstm_step,
        spot=_lstm_spot,
        length=lambda n: 2 * _UNITS,
        products=2,
        memory=lambda n: 80 * n * _UNITS,
        flops=lambda n: 16 * n * _UNITS**2,
    ),
    Kernel(
        name="gather",
        sizes=(64, 8192, 262144, 2097152, 8388608, 32000000),
        inputs=lambda n: [normal(n, _WIDTH), _ids(n)],
        function=tf.gather,
        spot=lambda out, table, ids: (rows(out), np.stack([table[i] for i in rows(ids)])),
        memory=lambda n: 12 * n * _WIDTH,
        traffic=lambda n: 8 * n * _WIDTH,
    ),
    Kernel(
        name="scatter",
        sizes=(64, 8192, 262144, 2097152, 8388608, 32000000),
        inputs=lambda n: [normal(n, _WIDTH), _ids(n)],
        function=lambda updates, ids: tf.math.unsorted_segment_sum(updates, ids, ids.shape[0]),
        spot=_scatter_spot,
        memory=lambda n: 12 * n * _WIDTH,
        traffic=lambda n: 8 * n * _WIDTH,
    ),
    Kernel(
        name="reduce_sum",
        sizes=(4, 512, 16384, 131072, 524288, 2000000),
        inputs=lambda n: [normal(n, _POINTS)],
        function=lambda x: tf.reduce_sum(x, axis=1),
        spot=lambda out, x: (rows(out), wide(rows(x)).sum(axis=1)),
        length=lambda n: _POINTS,
        memory=lambda n: 12 * n * _POINTS,
        traffic=lambda n: 4 * n * _POINTS,
    ),
    Kernel(
        name="fft",
        sizes=(1, 64, 2048, 32768, 262144, 1048576),
        inputs=lambda n: [tf.complex(normal(n, _POINTS), normal(n, _POINTS, seed=1))],
        function=tf.signal.fft,
        spot=lambda out, x: (rows(out), np.fft.fft(wide(rows(x)))),
        length=lambda n: 10,
        memory=lambda n: 32 * n * _POINTS,
        flops=lambda n: 5 * n * _POINTS * 10,
    ),
    Kernel(
        name="svd",
        sizes=(8, 64, 256, 1024, 4096, 8192),
        inputs=lambda n: [normal(n, n)],
        function=tf.linalg.svd,
        spot=_svd_spot,
        length=lambda n: n**2,  # LAPACK allows an error that grows as n
        memory=lambda n: 32 * n**2,
        flops=lambda n: 22 * n**3,
    ),
    Kernel(
        name="host_to_device",
        sizes=(1, 256, 16384, 65536, 262144, 1048576),
        inputs=_on_host,
        # Not `tf.constant`, which copies once or twice as NumPy's buffer happens to be aligned.
        function=lambda x: tf.raw_ops.DeepCopy(x=x),
        spot=lambda out, x: (rows(out), np.asarray(x)[spots(len(x))]),
        memory=lambda n: 12 * n * _POINTS,
        traffic=lambda n: 4 * n * _POINTS,
        own_mode="eager",
    ),
    Kernel(
        name="tf_data",
        sizes=(1, 32, 512, 2048, 8192, 32768),
        inputs=_pipeline,
        function=lambda batches, _: sum(tf.reduce_sum(batch, axis=0) for batch in batches),
        spot=lambda out, _, data: (rows(out), data[:, spots(_POINTS)].sum(axis=0) / 255),
        length=lambda n: n * _BATCHES,
        memory=lambda n: 16 * n * _POINTS,
        traffic=lambda n: 4 * n * _BATCHES * _POINTS,
        own_mode="eager",
    ),
    Kernel(
        name="eager_dispatch",
        sizes=(1, 4096, 262144, 4194304, 67108864, 1073741824),
        inputs=lambda n: [normal(n), normal(n, seed=1)],
        function=_add_repeatedly,
        spot=lambda out, x, step: (rows(out), wide(rows(x)) + _ADDITIONS * wide(rows(step))),
        length=lambda n: _ADDITIONS,
        memory=lambda n: 16 * n,
        traffic=lambda n: 12 * n * _ADDITIONS,
        own_mode="eager",
    ),
    Kernel(
        name="tracing",
        sizes=(10, 100),
        inputs=lambda n: [normal(8), n],
        function=_trace_chain,
        spot=_chain_spot,
        memory=lambda n: 0,
        own_mode="graph",
    ),
    Kernel(
        name="keras_fit",
        sizes=(16, 128, 512, 2048, 8192, 32768),
        inputs=_keras_inputs,
        function=_keras_fit,
        spot=_keras_spot,
        length=lambda n: n + _FIT_ROWS * _BATCHES,
        products=2,
        memory=lambda n: 24 * n**2,
        flops=lambda n: 4 * _BATCHES * _FIT_ROWS * n**2,
        own_mode="graph",
    ),
]
