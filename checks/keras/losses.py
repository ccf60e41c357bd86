"""Losses and activations, with sample weights and each option."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from checks.engine.args import Arg, given, ids
from checks.engine.op import Op, family
from checks.ops.elementwise import elu, softplus
from fixtures.domains import above_one, binary, distribution, probability
from fixtures.inputs import Array
from fixtures.oracles import arrays

KERAS: dict[str, Any] = {"dtypes": ("float32",), "inputs": "ordinary odd"}
weighted = family(y=given("m k"), p=Arg("m k"), weight=given("m", above_one), **KERAS)
activation = family(x=Arg("r e"), **KERAS | {"inputs": "ordinary ties"})
BITS, ONE_HOT, CLASS = given("m k", binary), given("m k", distribution), ids("m", "k")
CHANCES, SHARES = Arg("m k", probability), Arg("m k", distribution)
LOGITS = "ordinary odd tails"
FUZZ = 1e-7  # Keras adds it inside some logarithms


def loss(code: str, of_a_sample: Callable[[Array, Array], Any], **settings: Any) -> Op:
    """Keras divides the weighted sum by the number of samples, and not by the weights."""
    return weighted(
        f"tf.keras.losses.{code}(y, p, weight)",
        lambda y, p, weight: np.mean(of_a_sample(y, p) * weight),
        label=code.replace(" ", "").replace("'", ""),
        **settings,
    )


def focal(y: Array, logits: Array) -> Any:
    missed = np.abs(y - special.expit(logits))
    return (np.where(y, 0.25, 0.75) * missed**2 * arrays.log_loss(y, logits)).mean(1)


LOSSES = [
    loss("MeanSquaredError()", lambda y, p: ((y - p) ** 2).mean(1), inputs="ordinary odd large"),
    loss("MeanSquaredError('sum')", lambda y, p: ((y - p) ** 2).mean(1) * len(y)),
    loss("MeanAbsoluteError()", lambda y, p: abs(y - p).mean(1)),
    loss("MeanAbsolutePercentageError()", lambda y, p: 100 * abs(1 - p / y).mean(1)),
    loss(
        "MeanSquaredLogarithmicError()",
        lambda y, p: (np.log((1 + y) / (1 + p)) ** 2).mean(1),
        y=given("m k", above_one),
        p=CHANCES,
    ),
    loss("Huber(0.5)", lambda y, p: special.huber(0.5, y - p).mean(1)),
    loss("LogCosh()", lambda y, p: (np.logaddexp(y - p, p - y) - np.log(2)).mean(1), inputs=LOGITS),
    loss("Hinge()", lambda y, p: np.maximum(1 - (2 * y - 1) * p, 0).mean(1), y=BITS),
    loss("SquaredHinge()", lambda y, p: (np.maximum(1 - (2 * y - 1) * p, 0) ** 2).mean(1), y=BITS),
    loss("Poisson()", lambda y, p: (p - y * np.log(p + FUZZ)).mean(1), y=BITS, p=CHANCES),
    loss("KLDivergence()", lambda y, p: special.rel_entr(y, p).sum(1), y=ONE_HOT, p=SHARES),
    loss(
        "CosineSimilarity()", lambda y, p: -(y * p).sum(1) / arrays.norm(y, 1) / arrays.norm(p, 1)
    ),
    loss(
        "BinaryCrossentropy()",
        lambda y, p: arrays.log_loss(y, special.logit(p)).mean(1),
        y=BITS,
        p=CHANCES,
    ),
    loss(
        "BinaryCrossentropy(True, 0.25)",
        lambda y, p: arrays.log_loss(0.75 * y + 0.125, p).mean(1),
        y=BITS,
        inputs=f"{LOGITS} ties",
    ),
    loss("BinaryFocalCrossentropy(True, from_logits=True)", focal, y=BITS),
    loss(
        "CategoricalCrossentropy()",
        lambda y, p: -(y * np.log(p / p.sum(1, keepdims=True))).sum(1),
        y=ONE_HOT,
        p=SHARES,
    ),
    loss(
        "CategoricalCrossentropy(True, 0.25)",
        lambda y, p: -((0.75 * y + 0.25 / y.shape[1]) * special.log_softmax(p, 1)).sum(1),
        y=ONE_HOT,
        inputs=LOGITS,
    ),
    loss(
        "SparseCategoricalCrossentropy(True)",
        lambda y, p: -arrays.picked(special.log_softmax(p, 1), y),
        y=CLASS,
        inputs=f"{LOGITS} large",
    ),
    loss(
        "SparseCategoricalCrossentropy(True, ignore_class=0)",
        lambda y, p: -arrays.picked(special.log_softmax(p, 1), y) * (y != 0) / np.mean(y != 0),
        y=CLASS,
        inputs="ordinary",
    ),
]
ACTIVATIONS = [
    activation("tf.keras.activations.mish(x)", lambda x: x * np.tanh(softplus(x))),
    activation("tf.keras.activations.elu(x, 0.5)", lambda x: elu(x, 0.5)),
    activation("tf.keras.regularizers.L1L2(0.5, 0.25)(x)", lambda x: np.sum(abs(x) / 2 + x**2 / 4)),
]
OPS = LOSSES + ACTIVATIONS
