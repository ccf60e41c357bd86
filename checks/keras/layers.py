"""Layers, from given weights: outputs, gradients and state, in training and inference."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from checks.engine.args import Arg, fixed, given, ids
from checks.engine.op import Op, family
from fixtures.domains import above_one, damped
from fixtures.inputs import Array
from fixtures.oracles import arrays, farmhash, recurrent, windows


def calling(options: str = "") -> str:
    return f"layer(mode, watched, lambda: tf.keras.layers.{{code}}, {options})"


TRAINING, MASKED = "training=True", "masked=True"
KERAS = {
    "template": calling(),
    "dtypes": ("float32",),
    "inputs": "ordinary odd",
    "api_prefix": "tf.keras.layers.",
}
# Padding comes last, as cuDNN demands, and no sequence is empty.
PADDED = Arg("3 5", lambda x: np.arange(5) < [[5], [2], [3]], watched=False, dtype="bool")
dense = family(x=Arg("m k"), **KERAS)
image = family(x=Arg("b h w c"), gain=fixed("c"), shift=fixed("c"), bias=fixed("4"), **KERAS)
series = family(x=Arg("3 5 4"), mask=PADDED, **KERAS | {"inputs": "ordinary"})
prepared = family(gradient=False, **KERAS | {"inputs": "ordinary ties"})
MOVING = {"mean": given("c"), "spread": given("c", above_one)}


def batch_norm(x: Array, gain: Array, shift: Array, mean: Array, spread: Array) -> Any:
    axes = tuple(range(x.ndim - 1))
    moved = (0.75 * mean + 0.25 * x.mean(axes), 0.75 * spread + 0.25 * x.var(axes))
    return arrays.standardised(x, axes, 0.125) * gain + shift, *moved


def masked_batch_norm(
    x: Array, mask: Array, gain: Array, shift: Array, mean: Array, spread: Array
) -> Any:
    kept = x[np.broadcast_to(mask, x.shape[:-1])]
    return (x - kept.mean(0)) / np.sqrt(kept.var(0) + 0.125) * gain + shift


def group_norm(x: Array, gain: Array, shift: Array) -> Any:
    groups = x.reshape(len(x), -1, 2, x.shape[-1] // 2)
    return arrays.standardised(groups, (1, 3), 0.125).reshape(x.shape) * gain + shift


def causal_conv(x: Array, kernel: Array, bias: Array) -> Any:
    """A series is an image one pixel high, padded so that no output sees the future."""
    padded = np.pad(x, [(0, 0), (4, 0), (0, 0)])[:, None]
    return windows.conv(padded, kernel[None], pad="VALID", dilation=2)[:, 0] + bias


def attention(x: Array, q: Array, k: Array, v: Array, out: Array) -> Any:
    queries, keys, values = (np.einsum("btd,dhk->bhtk", x, w) for w in (q, k, v))
    scores = queries @ keys.swapaxes(2, 3) / np.sqrt(q.shape[-1])
    causal = special.softmax(np.where(np.tri(x.shape[1]), scores, -np.inf), -1)
    return np.einsum("bhtk,hkd->btd", causal @ values, out)


def recurrent_layers(name: str, cell: Any, gates: int, bias: str, option: str = "") -> Iterator[Op]:
    weights = {"kernel": fixed(f"4 {3 * gates}", damped), "loop": fixed(f"3 {3 * gates}", damped)}
    weights["bias"] = fixed(bias)

    def forward(x: Array, kernel: Array, loop: Array, bias: Array) -> Array:
        return recurrent.unrolled(cell, x, kernel, loop, bias)

    def backward(x: Array, kernel: Array, loop: Array, bias: Array) -> Array:
        return forward(x[:, ::-1], kernel, loop, bias)[:, -1]

    def masked(x: Array, mask: Array, kernel: Array, loop: Array, bias: Array) -> Array:
        return recurrent.unrolled(cell, x, kernel, loop, bias, mask=mask)[:, -1]

    yield series(f"{name}(3, return_sequences=True{option})", forward, **weights)
    if not option:
        yield series(f"{name}(3, go_backwards=True)", backward, gradient=False, **weights)
        yield series(
            f"{name}(3)",
            masked,
            template=calling(MASKED),
            label=f"{name}(masked)",
            gradient=False,
            **weights,
        )
        yield from (
            stochastic(f"{name}(16, {rate}=0.5)") for rate in ("dropout", "recurrent_dropout")
        )


def stochastic(code: str) -> Op:
    return series(
        code,
        lambda x: np.array([True, True]),
        template="training_differs(mode, lambda: tf.keras.layers.{code})",
        gradient=False,
        modes=("eager", "graph"),
    )


CORE = [
    dense(
        "Dense(4, 'tanh', dtype=dtype)",
        lambda x, kernel, bias: np.tanh(x @ kernel + bias),
        kernel=fixed("k 4", damped),
        bias=fixed("4"),
        dtypes=("float32", "float64", "float16", "bfloat16"),
        inputs="ordinary odd large",
    ),
    dense(
        "Embedding(6, 4)",
        lambda x, table: table[x],
        x=ids("m 3", "6"),
        table=Arg("6 4"),
        inputs="ordinary repeated",
    ),
    dense("PReLU()", lambda x, slope: np.where(x > 0, x, slope * x), slope=fixed("k")),
    dense("LeakyReLU(0.25)", lambda x: np.where(x > 0, x, x / 4)),
    dense(
        "ReLU(1.5, 0.25, 0.5)",
        lambda x: np.where(x >= 0.5, np.minimum(x, 1.5), (x - 0.5) / 4),
    ),
    dense("Softmax(0)", lambda x: special.softmax(x, 0), x=Arg("k m"), inputs="ordinary tails"),
    dense("Dropout(0.5)", lambda x: x, label="Dropout(inference)"),
    stochastic("GaussianNoise(0.5)"),
    series(
        "MultiHeadAttention(2, 3, use_bias=False)",
        attention,
        template=calling("twice=True, use_causal_mask=True"),
        **{name: fixed("4 2 3", damped) for name in "qkv"},
        out=fixed("2 3 4", damped),
    ),
]
SPATIAL = [
    image(
        "Conv2D(4, 3, 2, 'same')",
        lambda x, kernel, bias: windows.conv(x, kernel, 2) + bias,
        kernel=fixed("3 3 c 4", damped),
    ),
    image(
        "Conv1D(4, 3, padding='causal', dilation_rate=2)",
        causal_conv,
        x=Arg("b t c"),
        kernel=fixed("3 c 4", damped),
    ),
    image(
        "Conv2DTranspose(4, 3, 2)",
        lambda x, kernel, bias: windows.conv_transpose(x, kernel, 2) + bias,
        kernel=fixed("3 3 4 c", damped),
    ),
    image(
        "DepthwiseConv2D(3, depth_multiplier=2, use_bias=False)",
        lambda x, kernel: windows.depthwise(x, kernel, pad="VALID"),
        kernel=fixed("3 3 c 2", damped),
    ),
    image("MaxPooling2D(3, 2, 'same')", lambda x: windows.max_pool(x, 3, 2, "SAME")),
    image("AveragePooling2D(3, 2, 'same')", lambda x: windows.avg_pool(x, 3, 2, "SAME")),
    image("UpSampling2D(2)", lambda x: x.repeat(2, 1).repeat(2, 2)),
    series(
        "GlobalAveragePooling1D()",
        lambda x, mask: (x * mask[..., None]).sum(1) / mask.sum(1, keepdims=True),
        template=calling(MASKED),
    ),
]
NORMALISATION = [
    dense(
        "BatchNormalization(momentum=0.75, epsilon=0.125)",
        batch_norm,
        template=calling(f"{TRAINING}, report=True"),
        label="BatchNormalization(training)",
        x=Arg("k c"),
        gain=fixed("c"),
        shift=fixed("c"),
        inputs="ordinary odd large offset",
        **MOVING,
    ),
    image(
        "BatchNormalization(epsilon=0.125)",
        lambda x, gain, shift, mean, spread: (x - mean) / np.sqrt(spread + 0.125) * gain + shift,
        label="BatchNormalization(inference)",
        **MOVING,
    ),
    *(
        image(
            "BatchNormalization(epsilon=0.125)",
            masked_batch_norm,
            template=calling(f"{TRAINING}, {MASKED}"),
            label=f"BatchNormalization({label})",
            x=Arg(shape, lambda x: x + 2),
            mask=Arg(
                mask,
                lambda x: np.reshape(np.arange(5) < [[5], [2], [3]], x.shape),
                watched=False,
                dtype="bool",
            ),
            inputs="ordinary",
            **MOVING,
        )
        for label, shape, mask in [
            ("masked", "3 5 c", "3 5"),
            ("broadcast_mask", "3 5 2 c", "3 5 1"),
        ]
    ),
    dense(
        "LayerNormalization(epsilon=0.125)",
        lambda x, gain, shift: arrays.standardised(x, -1, 0.125) * gain + shift,
        gain=fixed("k"),
        shift=fixed("k"),
        inputs="ordinary odd large offset",
    ),
    image(
        "GroupNormalization(2, epsilon=0.125)",
        group_norm,
        x=Arg("b h w 6"),
        gain=fixed("6"),
        shift=fixed("6"),
    ),
    dense("UnitNormalization()", lambda x: x / arrays.norm(x, 1, True)),
]
RECURRENT = [
    *recurrent_layers("SimpleRNN", recurrent.plain, 1, "3"),
    *recurrent_layers("LSTM", recurrent.lstm, 4, "12"),
    *recurrent_layers("GRU", recurrent.gru, 3, "2 9"),
    *recurrent_layers("GRU", recurrent.gru, 3, "9", ", reset_after=False"),
    series(
        "Bidirectional(tf.keras.layers.SimpleRNN(3, return_sequences=True, use_bias=False))",
        lambda x, w, u, back_w, back_u: np.concatenate(
            [
                recurrent.unrolled(recurrent.plain, x, w, u, np.zeros(3)),
                recurrent.unrolled(recurrent.plain, x[:, ::-1], back_w, back_u, np.zeros(3))[
                    :, ::-1
                ],
            ],
            -1,
        ),
        **dict.fromkeys(["w", "back_w"], fixed("4 3", damped)),
        **dict.fromkeys(["u", "back_u"], fixed("3 3", damped)),
        gradient=False,
        label="Bidirectional(SimpleRNN)",
    ),
]
PREPROCESSING = [
    prepared("Rescaling(0.25, -1)", lambda x: x / 4 - 1, x=Arg("m k")),
    prepared(
        "Normalization(mean=[1, 2], variance=[4, 0.25])",
        lambda x: (x - [1, 2]) / [2, 0.5],
        x=Arg("m 2"),
    ),
    prepared(
        "Discretization([-1, 0.5, 1])",
        lambda x: np.digitize(x, [-1, 0.5, 1]),
        x=Arg("m k"),
        view="any_dtype",
    ),
    prepared("Resizing(4, 8)", lambda x: windows.resize(x, (4, 8), "bilinear"), x=Arg("b h w c")),
    prepared("CenterCrop(4, 2)", lambda x: x[:, 2:6, 2:4], x=Arg("b h w c")),
    prepared("CategoryEncoding(5, 'count')", lambda x: np.eye(5)[x].sum(1), x=ids("m k", "5")),
    prepared(
        "IntegerLookup(vocabulary=[4, 1, 3])",
        lambda x: np.array([0, 2, 0, 3, 1])[x],
        x=ids("m k", "5", "int64"),
        modes=("eager", "graph"),
    ),
    prepared(
        "Hashing(97)",
        lambda x: np.array([farmhash.fingerprint(str(n).encode()) % 97 for n in x]),
        x=ids("e", "100000", "int64"),
        modes=("eager", "graph"),
    ),
]
OPS = CORE + SPATIAL + NORMALISATION + RECURRENT + PREPROCESSING
