"""Short chains that Grappler, oneDNN or XLA rewrite, and near misses that they must leave alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from checks.engine.args import Arg, fixed, given
from checks.engine.op import Op, family
from checks.ops.elementwise import elu, softplus, tanh_gelu
from fixtures.domains import above_one, damped, nonzero, positive, probability
from fixtures.oracles import arrays, windows

STAGED = {"modes": ("graph", "xla"), "stages": 2}  # nothing is rewritten eagerly
algebra = family(
    x=Arg("r e"),
    y=fixed("r e"),
    judged="per element",
    inputs="ordinary ties huge nan infinity",
    dtypes=("float32", "float64", "bfloat16"),
    gradient=False,
    **STAGED,
)
fused = family(
    x=Arg("m k"),
    w=fixed("k n", damped),
    bias=fixed("n"),
    inputs="ordinary odd nan",
    dtypes=("float32", "bfloat16"),
    gradient=False,
    **STAGED,
)
IMAGE = {"x": Arg("b h w c"), "w": fixed("3 3 c n", damped)}
CUBE = Arg("2 4 4 4")  # equal sides, so that a rewrite which mistakes an axis still runs
AFTER_A_BIAS: dict[str, Callable[..., Any]] = {
    "tf.nn.relu({})": lambda z: np.maximum(z, 0),
    "tf.nn.relu6({})": lambda z: np.clip(z, 0, 6),
    "tf.nn.elu({})": elu,
    "tf.nn.leaky_relu({}, 1.5)": lambda z: np.where(z > 0, z, 1.5 * z),
    "tf.tanh({})": np.tanh,
    "tf.sigmoid({})": special.expit,
    "tf.nn.silu({})": lambda z: z * special.expit(z),
    "tf.nn.gelu({})": lambda z: z * special.ndtr(z),
    "tf.nn.gelu({}, True)": tanh_gelu,
}


def normalisation(axes: tuple[int, ...], shape: tuple[int, ...]) -> Op:
    """The gain and shift are constants, as in a frozen model, or the fusion would not fire."""
    gain, shift = (np.reshape(values, shape) for values in ([0.5, 1, 2, -1], [1, 0, -2, 0.25]))
    return fused(
        f"tf.nn.batch_normalization(x, *tf.nn.moments(x, {list(axes)}, keepdims=True),"
        f" tf.constant({shift.tolist()}), tf.constant({gain.tolist()}), 0.125)",
        lambda x: arrays.standardised(x, axes, 0.125) * gain + shift,
        x=CUBE,
        label=f"batch_normalization(moments{list(axes)},gain{list(shape)})".replace(" ", ""),
        inputs="ordinary offset",
        dtypes=("float32",),
    )


ALGEBRA = [
    *(
        algebra(f"tf.{name}(x, x * {c})", lambda x, name=name, c=c: getattr(np, name)(x, x * c))
        for name, c in [("maximum", 2.0), ("maximum", 0.25), ("maximum", -1.5), ("minimum", 2.0)]
    ),
    algebra("x * 0.0", lambda x: x * 0),
    algebra("x - x", lambda x: x - x),
    algebra("x / x", lambda x: x / x),
    algebra("0.0 / x", lambda x: 0 / x),
    algebra("(x * 1e-15) * (x * 1e-15)", lambda x: (x * 1e-15) ** 2),
    algebra("x * 1e-25 * 1e-25 * 1e30", lambda x: x * 1e-20, inputs="huge"),
    algebra(
        "tf.math.log((1.0 - x) + 1e-8)",
        lambda x: np.log(1 - x + 1e-8),
        x=Arg("r e", lambda x: probability(abs(x))),
        inputs="ordinary tails",
    ),
    algebra("tf.math.log(1.0 + x)", np.log1p, x=Arg("r e", above_one)),
    algebra("tf.exp(x) - 1.0", np.expm1, judged="by norm", inputs="ordinary nan infinity"),
    algebra("tf.sqrt(x * x)", np.abs, inputs="ordinary ties nan infinity"),
    algebra("tf.square(tf.sqrt(x))", lambda x: np.sqrt(x) ** 2),
    algebra("tf.exp(tf.math.log(x))", lambda x: np.exp(np.log(x)), inputs="ordinary ties nan"),
    algebra("y / tf.sqrt(x)", lambda x, y: y / np.sqrt(x), x=Arg("r e", positive)),
    algebra("tf.pow(x, 0.5)", np.sqrt, inputs="ordinary ties huge nan"),
    algebra("tf.pow(x, -1.0)", np.reciprocal),
    algebra("tf.pow(tf.pow(x, 2.0), 0.5)", np.abs, inputs="ordinary ties nan"),
    algebra("y / (x / y)", lambda x, y: y / (x / y), x=Arg("r e", nonzero)),
    algebra("x * tf.sigmoid(y)", lambda x, y: x * special.expit(y)),
    algebra(
        "x * tf.tanh(tf.nn.softplus(x))",
        lambda x: x * np.tanh(softplus(x)),
        inputs="ordinary sweep nan",
    ),
    algebra("tf.minimum(tf.maximum(x, 1.0), -1.0)", lambda x: np.minimum(np.maximum(x, 1), -1)),
    algebra("tf.logical_not(x < y)", lambda x, y: ~(x < y), judged="exactly"),
    algebra("tf.where(x > y, x, y)", lambda x, y: np.where(x > y, x, y)),
    algebra(
        "tf.cast(tf.cast(x, 'int32'), dtype)", np.trunc, inputs="ordinary tails", judged="exactly"
    ),
    algebra(
        "tf.cast(tf.cast(x, 'float16'), dtype)",
        lambda x: x.astype(np.float16).astype(float),
        inputs="ordinary",
        judged="exactly",
        dtypes=("float32",),
    ),
    algebra("x + tf.zeros([2, 1, 1], dtype)", lambda x: x + np.zeros((2, 1, 1))),
]
REORDERINGS = [
    fused("tf.reduce_max(-x, 1)", lambda x: (-x).max(1)),
    fused("tf.reduce_max(tf.sqrt(x), 1)", lambda x: np.sqrt(x).max(1)),
    fused("tf.reduce_min(tf.math.rsqrt(x), 1)", lambda x: (x**-0.5).min(1), x=Arg("m k", positive)),
    fused(
        "tf.argmax(tf.nn.relu(x - 1.5), 1)",
        lambda x: np.maximum(x - 1.5, 0).argmax(1),
        inputs="ordinary",
    ),
    fused("tf.argmin(tf.floor(x), 1)", lambda x: np.floor(x).argmin(1), inputs="ordinary"),
    fused(
        "tf.nn.softmax(x * 0.37)",
        lambda x: special.softmax(x * 0.37, 1),
        x=Arg("r e"),
        inputs="ordinary tails huge",
    ),
    fused(
        "tf.math.log(tf.nn.softmax(x))", lambda x: special.log_softmax(x, 1), inputs="ordinary odd"
    ),
    fused("tf.matmul(tf.transpose(w), tf.transpose(x))", lambda x, w: (x @ w).T, gradient=True),
    fused(
        "tf.matmul(tf.linalg.adjoint(w), tf.transpose(x))",
        lambda x, w: (x @ w.conj()).T,
        dtypes=("complex64",),
    ),
    fused("tf.reduce_sum(tf.transpose(x, [2, 0, 3, 1]), [0, 3])", lambda x: x.sum((1, 2)), x=CUBE),
    fused("tf.concat([tf.exp(x), tf.exp(-x)], 0)[1:-1:2]", lambda x: np.exp(np.r_[x, -x])[1:-1:2]),
    fused(
        "tf.nn.max_pool2d(-x, 2, 2, 'VALID')",
        lambda x: windows.max_pool(-x, 2, 2, "VALID"),
        x=CUBE,
        inputs="ordinary",
    ),
    fused(
        "tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 2, 2, 'VALID')",
        lambda x: windows.max_pool(np.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 2, 2, "VALID"),
        x=CUBE,
        inputs="ordinary",
        label="max_pool2d(pad(x))",
    ),
]
FUSIONS = [
    *(
        fused(
            code.format("tf.nn.bias_add(tf.matmul(x, w), bias)"),
            lambda x, w, bias, f=f: f(x @ w + bias),
        )
        for code, f in AFTER_A_BIAS.items()
    ),
    *(
        fused(
            code.format("tf.nn.bias_add(tf.nn.conv2d(x, w, 2, 'SAME'), bias)"),
            lambda x, w, bias, f=f: f(windows.conv(x, w, 2) + bias),
            **IMAGE,
        )
        for code, f in list(AFTER_A_BIAS.items())[:4]
    ),
    *(
        fused(
            "tf.nn.relu(tf.matmul(x, w) + bias)",
            lambda x, w, bias: np.maximum(x @ w + bias, 0),
            w=fixed("k m", damped),
            bias=fixed(shape),
            label=f"relu(matmul(x,w)+bias[{shape.replace(' ', ',')}])",
            inputs="ordinary",
            gradient=True,
            dtypes=("float32",),  # in bfloat16, rounding could carry a sum across the kink
        )
        for shape in ("m", "m 1", "1 1 m", "m m", "1")
    ),
    *(
        fused(
            "tf.nn.bias_add(tf.nn.conv2d(x, w, 1, 'SAME'), bias) + extra",
            lambda x, w, bias, extra: windows.conv(x, w) + bias + extra,
            x=CUBE,
            w=fixed("3 3 4 4", damped),
            bias=fixed("4"),
            extra=fixed(shape),
            label=f"conv2d(x,w)+bias+extra[{shape.replace(' ', ',')}]",
            inputs="ordinary",
        )
        for shape in ("2 4 4 4", "4 1")
    ),
    fused(
        "tf.nn.conv2d(tf.pad(x, [[0, 0], [2, 1], [2, 1], [0, 0]], constant_values=1),"
        " w, 1, 'VALID')",
        lambda x, w: windows.conv(
            np.pad(x, [[0, 0], [2, 1], [2, 1], [0, 0]], constant_values=1), w, pad="VALID"
        ),
        label="conv2d(pad(x,ones),w)",
        **IMAGE,
    ),
    fused(
        "tf.matmul(x, x, transpose_b=True) * 0.25 + bias",
        lambda x, bias: x @ x.swapaxes(2, 3) / 4 + bias,
        x=CUBE,
        bias=fixed("2 1 4 4"),
    ),
    fused(
        "tf.nn.relu(tf.compat.v1.nn.fused_batch_norm("
        "tf.nn.conv2d(x, w, 1, 'SAME'), bias, bias, bias, spread, 0.125, is_training=False)[0])",
        lambda x, w, bias, spread: np.maximum(
            (windows.conv(x, w) - bias) / np.sqrt(spread + 0.125) * bias + bias, 0
        ),
        spread=given("n", above_one),
        label="relu(fused_batch_norm(conv2d(x,w)))",
        dtypes=("float32",),
        **IMAGE,
    ),
    *(
        normalisation(axes, shape)
        for axes in [(1, 2), (2, 3), (3,)]
        for shape in [(4,), (4, 1), (4, 1, 1)]
    ),
]
OPS = ALGEBRA + REORDERINGS + FUSIONS
