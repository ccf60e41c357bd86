"""Softmax, the cross-entropies, sampled losses and normalisation."""

from typing import Any

import numpy as np
from scipy import special

from checks.engine.args import Arg, fixed, given, ids
from checks.engine.op import SHAPES, WIDE, family
from fixtures.domains import above_one, distribution, probability
from fixtures.inputs import Array
from fixtures.oracles import arrays

LOGITS = f"{SHAPES} tails huge offset nan"
scored = family(
    truth=given("m k", distribution),
    at=ids("m", "k"),
    p=given("m k", probability),
    x=Arg("m k"),
    inputs=LOGITS,
)
normalised = family(
    x=Arg("b h w c"),
    gain=fixed("c"),
    shift=fixed("c"),
    mean=given("c"),
    spread=given("c", above_one),
)
sampled = family(
    weights=Arg("9 n"),
    bias=Arg("9"),
    x=Arg("4 n"),
    dtypes=("float32",),
    inputs="ordinary odd large",
)
TRUE, NOISE = np.array([0, 3, 3, 8]), np.array([3, 5, 1])  # class 3 is drawn by accident
SAMPLES = (
    f"weights, bias, tf.constant({TRUE[:, None].tolist()}, 'int64'), x, 3, 9, sampled_values=("
    f"tf.constant({NOISE.tolist()}, 'int64'), tf.fill([4, 1], 0.5), tf.constant([0.25, 0.5, 2]))"
)


def sampled_logits(weights: Array, bias: Array, x: Array) -> Array:
    """The true class, then the noise, each less the log of how often it is expected."""
    scores = x @ weights.T + bias
    return np.asarray(
        np.c_[arrays.picked(scores, TRUE), scores[:, NOISE]] - np.log([0.5, 0.25, 0.5, 2])
    )


def sampled_softmax(weights: Array, bias: Array, x: Array) -> Any:
    logits = sampled_logits(weights, bias, x)
    logits[:, 1:][TRUE[:, None] == NOISE] = -np.inf
    return -special.log_softmax(logits, 1)[:, 0]


OPS = [
    scored(
        "tf.nn.softmax(x)", lambda x: special.softmax(x, 1), bounds=(0, 1), inputs=f"{LOGITS} long"
    ),
    scored("tf.nn.softmax(x, 0)", lambda x: special.softmax(x, 0), x=Arg("k m"), dtypes=WIDE),
    scored("tf.nn.log_softmax(x)", lambda x: special.log_softmax(x, 1), inputs=f"{LOGITS} long"),
    scored(
        "tf.nn.softmax_cross_entropy_with_logits(truth, x)",
        lambda truth, x: -(truth * special.log_softmax(x, 1)).sum(1),
    ),
    scored(
        "tf.nn.sparse_softmax_cross_entropy_with_logits(at, x)",
        lambda at, x: -arrays.picked(special.log_softmax(x, 1), at),
        inputs=f"{LOGITS} long",
    ),
    scored(
        "tf.nn.sigmoid_cross_entropy_with_logits(p, x)", arrays.log_loss, inputs=f"{LOGITS} ties"
    ),
    scored(
        "tf.nn.weighted_cross_entropy_with_logits(p, x, 3)",
        lambda p, x: arrays.log_loss(p, x) - 2 * p * special.log_expit(x),
        inputs=f"{LOGITS} ties",
    ),
    scored("tf.nn.log_poisson_loss(p, x)", lambda p, x: np.exp(x) - p * x, inputs=SHAPES),
    sampled(
        f"tf.nn.nce_loss({SAMPLES})",
        lambda *args: arrays.log_loss(np.eye(4)[0], sampled_logits(*args)).sum(1),
        label="nce_loss",
    ),
    sampled(
        f"tf.nn.sampled_softmax_loss({SAMPLES})", sampled_softmax, label="sampled_softmax_loss"
    ),
    normalised("tf.nn.bias_add(x, shift)", np.add),
    normalised(
        "tf.nn.batch_normalization(x, mean, spread, shift, gain, 0.125)",
        lambda x, gain, shift, mean, spread: (x - mean) / np.sqrt(spread + 0.125) * gain + shift,
    ),
    normalised(
        "tf.compat.v1.nn.fused_batch_norm(x, gain, shift, epsilon=0.125)",
        lambda x, gain, shift: (
            arrays.standardised(x, (0, 1, 2), 0.125) * gain + shift,
            x.mean((0, 1, 2)),
            x.var((0, 1, 2), ddof=1),
        ),
        dtypes=("float32",),
        inputs=f"{SHAPES} offset",
    ),
    normalised(
        "tf.nn.weighted_moments(x, [0, 1, 2], weights)[::-1]",
        lambda x, weights: (
            np.average((x - np.average(x, (0, 1, 2), weights)) ** 2, (0, 1, 2), weights),
            np.average(x, (0, 1, 2), weights),
        ),
        weights=given("b h w c", above_one),
        inputs=f"{SHAPES} offset",
        dtypes=WIDE,
    ),
]
