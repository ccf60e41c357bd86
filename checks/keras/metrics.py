"""Metrics gathered over three batches, against scikit-learn on all the data at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from checks.engine.args import Arg, given, ids
from checks.engine.op import Op, family
from fixtures.domains import above_one, binary, probability
from fixtures.inputs import Array
from fixtures.oracles import arrays

gathered = family(
    y=given("3 20 1", binary),
    p=Arg("3 20 1", probability),
    weight=given("3 20 1", above_one),
    template="metric_over_batches(mode, lambda: tf.keras.metrics.{code})",
    api_prefix="tf.keras.metrics.",
    result="float32",
    dtypes=("float32",),
    inputs="ordinary",
    gradient=False,
)
REALS = {"y": given("3 20 1"), "p": Arg("3 20 1")}
# Square, so that weights applied along the wrong axis give a wrong answer and no error.
ELEMENTS = {"y": given("3 8 8", binary), "p": Arg("3 8 8", probability)}
# Each on the far side of one of AUC's thresholds, which makes its approximation exact.
COARSE = Arg("3 20 1", lambda x: (np.floor(probability(x) * 16) + 0.5) / 16)


def metric(code: str, score: Callable[..., Any], **settings: Any) -> Op:
    def oracle(y: Array, p: Array, weight: Array) -> Any:
        y, p = (a.reshape(weight.size, -1).squeeze() for a in (y, p))
        return np.float64(score(y, p, sample_weight=weight.ravel()))

    return gathered(code, oracle, **settings)


def at_threshold(score: Callable[..., Any], threshold: float) -> Callable[..., Any]:
    return lambda y, p, sample_weight: score(y > 0.5, p > threshold, sample_weight=sample_weight)


def among_top(k: int) -> Callable[..., Any]:
    return lambda y, p, sample_weight: np.average(
        (p > arrays.picked(p, y)[:, None]).sum(1) < k, weights=sample_weight
    )


def peaks(x: Array) -> Array:
    """One clear winner a row: class 259, 260 or 261, which half precision cannot tell apart."""
    return np.asarray(np.eye(x.shape[-1])[259 + np.arange(x.shape[1]) % 3] * 8 + x / 4)


OPS = [
    metric(
        "MeanSquaredError()",
        metrics.mean_squared_error,
        label="metrics.MeanSquaredError()",
        **REALS,
    ),
    metric("RootMeanSquaredError()", metrics.root_mean_squared_error, **REALS),
    metric(
        "MeanAbsoluteError()",
        metrics.mean_absolute_error,
        label="metrics.MeanAbsoluteError()",
        **REALS,
    ),
    metric(
        "R2Score()", metrics.r2_score, inputs="ordinary offset", y=Arg("3 20 1"), p=Arg("3 20 1")
    ),
    metric("BinaryAccuracy(threshold=0.25)", at_threshold(metrics.accuracy_score, 0.25)),
    metric(
        "BinaryAccuracy()",
        at_threshold(metrics.accuracy_score, 0.5),
        weight=given("3 8 8", above_one),
        label="BinaryAccuracy(weight_an_element)",
        inputs="ordinary ties",
        **ELEMENTS,
    ),
    metric("Precision(0.25)", at_threshold(metrics.precision_score, 0.25)),
    metric("Recall()", at_threshold(metrics.recall_score, 0.5), inputs="ordinary ties"),
    metric(
        "F1Score('micro', 0.5)",
        at_threshold(metrics.f1_score, 0.5),
        weight=given("3 20", above_one),
    ),
    metric("BinaryIoU([1])", at_threshold(metrics.jaccard_score, 0.5)),
    metric("AUC(17)", lambda y, p, **w: metrics.roc_auc_score(y > 0.5, p.round(6), **w), p=COARSE),
    metric(
        "SparseTopKCategoricalAccuracy(2)",
        among_top(2),
        y=ids("3 20", "5"),
        p=Arg("3 20 5"),
        weight=given("3 20", above_one),
    ),
    metric(
        "SparseCategoricalAccuracy()",
        among_top(1),
        y=Arg("3 20", lambda y: y + 259, watched=False, dtype="int32", below="3"),
        p=Arg("3 20 300", peaks),
        weight=given("3 20", lambda w: np.ones_like(w)),
        dtypes=("float32", "bfloat16", "float16"),
    ),
]
