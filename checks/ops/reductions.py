"""Reductions, scans, and the ops that search or sort an axis."""

import numpy as np
from scipy import special

from checks.engine.args import Arg, ids
from checks.engine.op import COMPLEX, FLOATS, INTEGERS, SHAPES, WIDE, family
from fixtures.domains import near_one
from fixtures.oracles import arrays

SCALES = f"{SHAPES} long tiny huge offset"
SUMS = f"{SCALES} extremes nan infinity"
SPREADS = f"{SCALES} constant nan"
COLUMNS = Arg("k m")  # summed down the leading axis, which takes another kernel
summed = family(x=Arg("m k"), inputs=SUMS)
factors = family(x=Arg("m k", near_one), inputs="ordinary odd zeros", dtypes=FLOATS + COMPLEX)
searched = family(
    x=Arg("m k"),
    judged="exactly",
    inputs=f"{SHAPES} ties extremes infinity",
    dtypes=FLOATS + INTEGERS,
)
NUMBERS = (*FLOATS, "int32", "int64", "complex64")

REDUCTIONS = [
    summed("tf.reduce_sum(x, 1)", lambda x: x.sum(1, x.dtype), dtypes=(*NUMBERS, "int8")),
    summed("tf.reduce_sum(x, 0)", lambda x: x.sum(0), x=COLUMNS, inputs=f"{SUMS} millions"),
    summed("tf.reduce_sum(x, keepdims=True)", lambda x: x.sum(keepdims=True), x=Arg("1 k")),
    summed(
        "tf.reduce_mean(x, 1)",
        lambda x: arrays.mean(x, 1),
        dtypes=(*NUMBERS, "uint8"),
        xla_dtype="int32",
    ),
    summed("tf.reduce_mean(x, 0)", lambda x: x.mean(0), x=COLUMNS, inputs=f"{SUMS} millions"),
    summed("tf.reduce_mean(x)", np.mean),
    summed("tf.reduce_mean(x, [0, 2])", lambda x: x.mean((0, 2)), x=Arg("b m k")),
    summed(
        "tf.math.reduce_variance(x, 1)", lambda x: x.var(1), inputs=SPREADS, dtypes=FLOATS + COMPLEX
    ),
    summed("tf.math.reduce_std(x, 1)", lambda x: arrays.std(x, 1), inputs=SPREADS),
    summed("tf.nn.moments(x, [0])", lambda x: (x.mean(0), x.var(0)), x=COLUMNS, inputs=SPREADS),
    summed("tf.reduce_logsumexp(x, 1)", lambda x: special.logsumexp(x, 1), inputs=f"{SUMS} tails"),
    summed("tf.math.reduce_euclidean_norm(x, 1)", lambda x: arrays.norm(x, 1), inputs=SCALES),
    summed("tf.nn.l2_loss(x)", lambda x: np.sum(x**2) / 2, inputs="ordinary odd long nan"),
    summed(
        "tf.math.count_nonzero(x, 1)",
        lambda x: np.count_nonzero(x, 1),
        inputs="ordinary long ties tiny nan",
        gradient=False,
    ),
    factors("tf.reduce_prod(x, 1)", lambda x: x.prod(1)),
    searched(
        "tf.reduce_max(x, 1)", lambda x: x.max(1), inputs=f"{SHAPES} ties extremes nan infinity"
    ),
    searched(
        "tf.reduce_min(x, 0)", lambda x: x.min(0), inputs=f"{SHAPES} ties extremes nan infinity"
    ),
    searched(
        "[tf.reduce_any(x > 1, 1), tf.reduce_all(x > 0, 0)]",
        lambda x: ((x > 1).any(1), (x > 0).all(0)),
        label="reduce_any,reduce_all",
        gradient=False,
        dtypes=("float32",),
    ),
]
SCANS = [
    summed("tf.cumsum(x, 1)", lambda x: x.cumsum(1, x.dtype), dtypes=NUMBERS),
    summed(
        "tf.cumsum(x, 1, exclusive=True, reverse=True)",
        lambda x: arrays.exclusive(x[:, ::-1].cumsum(1), 0)[:, ::-1],
        inputs="ordinary odd huge nan infinity",
    ),
    factors("tf.math.cumprod(x, 1)", lambda x: x.cumprod(1)),
    factors("tf.math.cumprod(x, 1, exclusive=True)", lambda x: arrays.exclusive(x.cumprod(1), 1)),
    summed(
        "tf.math.cumulative_logsumexp(x, 1)",
        lambda x: np.logaddexp.accumulate(x, 1),
        inputs="ordinary odd tails huge nan infinity",
    ),
]
placed = family(
    x=Arg("m k"),
    judged="exactly",
    inputs=f"{SHAPES} ties extremes infinity",
    dtypes=FLOATS + INTEGERS,
    gradient=False,
)
SEARCHES = [
    placed(
        "tf.argmax(x, 1)", lambda x: x.argmax(1), inputs=f"{SHAPES} long ties extremes infinity"
    ),
    placed("tf.argmin(x, 0, 'int32')", lambda x: x.argmin(0).astype(np.int32)),
    searched("tf.math.top_k(x, 3)", lambda x: arrays.top_k(x, 3)),
    searched("tf.sort(x)", np.sort),
    searched("tf.sort(x, 0, 'DESCENDING')", lambda x: np.sort(x, 0)[::-1]),
    placed("tf.argsort(x, stable=True)", lambda x: np.argsort(x, kind="stable").astype(np.int32)),
    placed(
        "tf.math.in_top_k(labels, x, 2)",
        lambda x, labels: (x > arrays.picked(x, labels)[:, None]).sum(1) < 2,
        labels=ids("m", "k"),
        inputs=f"{SHAPES} ties",
        dtypes=("float32",),
    ),
    *(
        placed(
            f"tf.searchsorted(edges, x, {side!r})",
            lambda x, edges, side=side: np.searchsorted(edges, x, side).astype(np.int32),
            x=Arg("k"),
            edges=Arg("e", np.sort),
        )
        for side in ("left", "right")
    ),
    placed(
        "tf.raw_ops.Bucketize(input=x, boundaries=[-1, 0.5, 1, 6])",
        lambda x: np.digitize(x, [-1, 0.5, 1, 6]).astype(np.int32),
        dtypes=(*WIDE, "int32", "int64"),
    ),
    placed("tf.unique_with_counts(x)", arrays.first_seen, x=Arg("k")),
    placed(
        "tf.histogram_fixed_width(x, [-4, 4], 8)",
        lambda x: np.histogram(np.clip(x, -4, 4), 8, (-4, 4))[0].astype(np.int32),
        inputs=f"{SHAPES} ties tails huge infinity",
        dtypes=WIDE,
    ),
]
OPS = REDUCTIONS + SCANS + SEARCHES
