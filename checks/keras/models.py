"""The bookkeeping of fit, evaluate and predict, and what survives saving."""

from collections import defaultdict
from typing import Any

import numpy as np

from checks.engine.args import Arg, given, ids
from checks.engine.op import family
from fixtures.domains import above_one, binary
from fixtures.inputs import Array
from fixtures.oracles import arrays, optimizers

model = family(
    kernel=Arg("3 1"),
    x=Arg("10 3", lambda x: x / 2),
    y=Arg("10 1"),
    weight=given("10", above_one),
    template="lambda {names}: {code}",
    dtypes=("float32",),
    inputs="ordinary",
    gradient=False,
)
FIT, SAVE = ("tf.keras.Model.fit",), ("tf.keras.Model.save", "tf.keras.models.load_model")


def fitted(kernel: Array, x: Array, y: Array, weight: Any = 1.0, l2: float = 0) -> Array:
    weight = np.broadcast_to(weight, len(x))[:, None]
    for rows in [slice(start, start + 4) for start in range(0, len(x), 4)] * 2:
        slope = 2 * x[rows].T @ (weight[rows] * (x[rows] @ kernel - y[rows])) / len(x[rows])
        kernel = kernel - 0.125 * (slope + 2 * l2 * kernel)
    return kernel


def evaluated(kernel: Array, x: Array, y: Array, weight: Array) -> Any:
    errors = abs(x @ kernel - y)[:, 0]
    return (
        np.mean(weight * errors**2),
        errors.mean(),
        np.average(errors, weights=weight),
        x @ kernel,
    )


def two_adam_steps(kernel: Array, x: Array, y: Array) -> Array:
    memory: optimizers.Memory = defaultdict(float)
    for step in (1, 2):
        memory["t"] = step
        kernel = kernel - optimizers.adam(2 * x.T @ (x @ kernel - y) / len(x), memory)
    return kernel


def embedding_step(table: Array, y: Array, at: Array) -> Array:
    slope = arrays.segment_sum(2 * (table[at] - y) / y.size, at, len(table))
    return optimizers.optimised(optimizers.adam, table, slope[None])


OPS = [
    model("fitted(mode, kernel, x, y)", fitted, label="Model.fit", also=FIT),
    model(
        "fitted(mode, kernel, x, y, sample_weight=weight)",
        fitted,
        label="Model.fit(sample_weight)",
        also=FIT,
    ),
    model(
        "fitted(mode, kernel, x, y, class_weight=dict(enumerate([0.5, 2.0])))",
        lambda kernel, x, y: fitted(kernel, x, y, 0.5 + 1.5 * y[:, 0]),
        y=given("10 1", binary),
        label="Model.fit(class_weight)",
        also=FIT,
    ),
    model(
        "fitted(mode, kernel, x, y, validation_split=0.3, l2=0.25)",
        lambda kernel, x, y: fitted(kernel, x[:7], y[:7], l2=0.25),
        label="Model.fit(validation_split,regularizer)",
        also=FIT,
    ),
    model(
        "fitted(mode, kernel, x, y, steps_per_execution=2)",
        fitted,
        label="Model.fit(steps_per_execution)",
        modes=("graph", "xla"),
        also=FIT,
    ),
    model(
        "embedding_fitted(mode, kernel, at, y)",
        embedding_step,
        kernel=Arg("10 1"),
        at=ids("10", "10"),
        inputs="ordinary repeated",
        label="Model.fit(Embedding,Adam)",
        also=FIT,
    ),
    model(
        "evaluated(mode, kernel, x, y, weight)",
        evaluated,
        label="Model.evaluate,predict",
        also=("tf.keras.Model.evaluate", "tf.keras.Model.predict"),
    ),
    *(
        model(
            f"resumed({form!r}, kernel, x, y)",
            two_adam_steps,
            label=label,
            modes=("eager",),
            also=also,
        )
        for form, label, also in [
            ("default", "Model.save(default,Adam)", SAVE),
            ("keras", "Model.save(.keras,Adam)", SAVE),
            ("checkpoint", "Checkpoint(Adam)", ("tf.train.Checkpoint",)),
        ]
    ),
    *(
        model(
            f"reloaded_predictions({suffix!r}, kernel, x)",
            lambda kernel, x: x @ kernel,
            label=label,
            modes=("eager",),
            also=also,
        )
        for suffix, label, also in [
            (".h5", "Model.save(.h5)", SAVE),
            (".weights.h5", "Model.save_weights", ("tf.keras.Model.save_weights",)),
            ("", "saved_model.save", ("tf.saved_model.save", "tf.saved_model.load")),
        ]
    ),
]
