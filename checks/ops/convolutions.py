"""Convolution, pooling and resizing."""

from functools import partial
from typing import Any

import numpy as np
import scipy.signal

from checks.engine.args import Arg, fixed
from checks.engine.op import SHAPES, WIDE, family
from fixtures.domains import damped, probability
from fixtures.inputs import Array
from fixtures.oracles import arrays, windows

image = family(x=Arg("b h w c"), k=fixed("3 3 c f", damped))
resized = family(x=Arg("b h w c"), dtypes=("float32",))
TWO_EACH = fixed("3 3 c 2", damped)
POOLED = f"{SHAPES} ties nan infinity"
TO_NCHW, TO_NHWC = "tf.transpose(x, [0, 3, 1, 2])", "[0, 2, 3, 1]"


def correlate(x: Array, k: Array) -> Any:
    """One channel, by SciPy. What deep learning calls convolution does not flip the kernel."""
    return scipy.signal.correlate(x, k[None, ..., 0], "valid", "direct")


def grouped(x: Array, k: Array) -> Array:
    halves = zip(np.split(x, 2, -1), np.split(k, 2, -1), strict=True)
    return np.concatenate([windows.conv(*half) for half in halves], -1)


CONVOLUTIONS = [
    image("tf.nn.conv1d(x, k, 1, 'VALID')", correlate, x=Arg("b t 1"), k=fixed("5 1 1")),
    image("tf.nn.conv2d(x, k, 1, 'VALID')", correlate, x=Arg("b h w 1"), k=fixed("3 2 1 1")),
    image(
        "tf.nn.conv3d(x, k, [1] * 5, 'VALID')",
        correlate,
        x=Arg("b 3 h w 1"),
        k=fixed("2 3 2 1 1"),
        dtypes=WIDE,
    ),
    image("tf.nn.conv2d(x, k, 1, 'SAME')", windows.conv, inputs=f"{SHAPES} huge nan"),
    image("tf.nn.conv2d(x, k, 2, 'SAME')", partial(windows.conv, stride=2)),
    image(
        "tf.nn.conv2d(x, k, 3, 'VALID')",
        partial(windows.conv, stride=3, pad="VALID"),
        k=fixed("1 1 c f"),
    ),
    image(
        "tf.nn.conv2d(x, k, 1, [[0, 0], [2, 1], [2, 1], [0, 0]])",
        partial(windows.conv, pad=(2, 1)),
        dtypes=WIDE,
    ),
    image(
        "tf.nn.conv2d(x, k, 1, 'SAME', dilations=2)",
        partial(windows.conv, dilation=2),
        refusable=True,
        dtypes=WIDE,
    ),
    image(
        "tf.nn.conv2d(x, k, 1, 'SAME')",
        grouped,
        x=Arg("b h w 4"),
        k=fixed("3 3 2 6", damped),
        label="conv2d(groups)",
        gradient=False,
        dtypes=WIDE,
    ),
    image(
        f"tf.transpose(tf.nn.conv2d({TO_NCHW}, k, 2, 'SAME', 'NCHW'), {TO_NHWC})",
        partial(windows.conv, stride=2),
        label="conv2d(NCHW)",
        refusable=True,
    ),
    image("tf.nn.atrous_conv2d(x, k, 2, 'SAME')", partial(windows.conv, dilation=2), dtypes=WIDE),
    image(
        "tf.nn.conv2d_transpose(x, k, [x.shape[0], 2 * x.shape[1] + 1,"
        " 2 * x.shape[2] + 1, 2], 2, 'VALID')",
        partial(windows.conv_transpose, stride=2),
        k=fixed("3 3 2 c", damped),
        label="conv2d_transpose",
    ),
    image(
        "tf.nn.depthwise_conv2d(x, k, [1, 2, 2, 1], 'SAME')",
        partial(windows.depthwise, stride=2),
        k=TWO_EACH,
    ),
    image(
        "tf.nn.separable_conv2d(x, k, mix, [1] * 4, 'VALID')",
        lambda x, k, mix: windows.conv(windows.depthwise(x, k, pad="VALID"), mix),
        k=fixed("3 3 c 1", damped),
        mix=fixed("1 1 c f", damped),
        dtypes=WIDE,
    ),
]
POOLS = [
    *(
        image(
            f"tf.nn.{name}2d(x, {side}, {stride}, {pad!r})",
            partial(getattr(windows, name), side=side, stride=stride, pad=pad),
            inputs=POOLED,
        )
        for name in ("max_pool", "avg_pool")
        for side, stride, pad in [(2, 2, "VALID"), (3, 2, "SAME")]
    ),
    image(
        "tf.nn.avg_pool2d(x, x.shape[1:3], 1, 'VALID')",
        lambda x: x.mean((1, 2), keepdims=True),
        inputs=f"{SHAPES} long",
        label="avg_pool2d(global)",
    ),
    *(
        # Both layouts in turn, since a kernel cached for one has been reused for the other.
        image(
            f"[tf.transpose(tf.nn.{name}2d({TO_NCHW}, 2, 2, 'VALID', 'NCHW'), {TO_NHWC}),"
            f" tf.nn.{name}2d(x, 2, 2, 'VALID')]",
            lambda x, name=name: (getattr(windows, name)(x, 2, 2, "VALID"),) * 2,
            x=Arg("b 10 10 c"),
            label=f"{name}2d(NCHW,NHWC)",
            refusable=True,
            dtypes=("float32", "bfloat16"),
        )
        for name in ("max_pool", "avg_pool")
    ),
    image(
        "tf.nn.max_pool1d(x, 2, 2, 'VALID')",
        lambda x: np.maximum(x[:, :-1:2], x[:, 1::2]),
        x=Arg("b t c"),
        dtypes=WIDE,
    ),
    image(
        "tf.nn.local_response_normalization(x, 2, 1.5, 0.5, 0.75)",
        lambda x: windows.local_response_norm(x, 2, 1.5, 0.5, 0.75),
        dtypes=("float32", "float16"),
    ),
]
IMAGES = [
    *(
        resized(
            f"tf.image.resize(x, {list(size)}, {method!r}, antialias={antialias})",
            partial(windows.resize, size=size, method=method, antialias=antialias),
            gradient=method != "area",
        )
        # Powers of two, since TensorFlow works out where each pixel falls in float32.
        for method, size, antialias in [
            ("bilinear", (16, 4), False),
            ("bilinear", (4, 2), True),
            ("nearest", (16, 4), False),
            ("bicubic", (4, 16), True),
            ("lanczos3", (16, 4), True),
            ("area", (4, 4), False),
        ]
    ),
    image(
        "tf.image.per_image_standardization(x)",
        lambda x: arrays.standardised(x, (1, 2, 3), 0),
        dtypes=("float32",),
        inputs=f"{SHAPES} offset",
    ),
    image(
        "tf.image.rgb_to_grayscale(x)",
        lambda x: x @ [[0.2989], [0.587], [0.114]],
        x=Arg("b h w 3", probability),
        dtypes=("float32",),
    ),
    image(
        "tf.image.adjust_contrast(x, 1.5)",
        lambda x: 1.5 * x - 0.5 * x.mean((1, 2), keepdims=True),
        dtypes=("float32", "float16"),
        gradient=False,
    ),
    image(
        "tf.image.rot90(x)", lambda x: np.rot90(x, axes=(1, 2)), dtypes=("float32",), gradient=False
    ),
]
OPS = CONVOLUTIONS + POOLS + IMAGES
