"""Six steps of each optimizer and option, on dense gradients and on rows of an embedding."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from checks.engine.args import Arg, ids
from checks.engine.op import Op, family
from fixtures.inputs import Array
from fixtures.oracles import arrays
from fixtures.oracles import optimizers as rules
from fixtures.oracles.optimizers import BETA_1, BETA_2, EPSILON, RATE

GRADIENTS = Arg("6 5 3")
# Keras 2 starts a moving average before the first step, and Keras 3 after it.
IDLE_AT_FIRST = Arg("6 5 3", lambda g: g * (np.arange(6) > 0)[:, None, None])
stepped = family(
    start=Arg("5 3", varies=False),
    at=ids("5", "5"),
    template="optimizer_steps(mode, lambda: {code}, [5, 3])",
    dtypes=("float32",),
    gradient=False,
)
_BETAS = {"beta_1": BETA_1, "beta_2": BETA_2}
_RULES: dict[str, tuple[Callable[..., Array], dict[str, float]]] = {
    "SGD": (rules.sgd, {}),
    "Adam": (rules.adam, _BETAS | {"epsilon": EPSILON}),
    "AdamW": (rules.adam, _BETAS | {"epsilon": EPSILON}),
    "Adamax": (rules.adamax, _BETAS | {"epsilon": EPSILON}),
    "Nadam": (rules.nadam, _BETAS | {"epsilon": EPSILON}),
    "RMSprop": (rules.rmsprop, {"rho": BETA_2, "epsilon": EPSILON}),
    "Adagrad": (rules.adagrad, {"epsilon": EPSILON}),
    "Adadelta": (rules.adadelta, {"rho": BETA_2, "epsilon": EPSILON}),
    "Lion": (rules.lion, _BETAS),
    "Ftrl": (rules.ftrl, {}),
}


def optimizer(name: str, gradients: Arg = GRADIENTS, **options: Any) -> Iterator[Op]:
    rule, constants = _RULES[name]
    settings = ", ".join(f"{key}={value}" for key, value in (constants | options).items())
    code, words = f"tf.keras.optimizers.{name}({RATE}, {settings})", list(options)
    needs = "hasattr(tf.keras, 'ops')" if "gradient_accumulation_steps" in options else None

    # Ftrl rebuilds each weight from a difference of square roots, so tiny gradients cancel in it.
    inputs = "ordinary zeros" if name == "Ftrl" else "ordinary zeros small"

    def dense(start: Array, gradients: Array) -> Array:
        return rules.optimised(rule, start, gradients, **options)

    def sparse(start: Array, gradients: Array, at: Array) -> Array:
        """The gradient of a row that was looked up twice is the sum of the two."""
        return dense(start, np.stack([arrays.segment_sum(g, at, len(start)) for g in gradients]))

    yield stepped(
        code,
        dense,
        label=f"{name}({','.join(words)})",
        inputs=inputs,
        gradients=gradients,
        needs=needs,
    )
    label = f"{name}({','.join([*words, 'sparse'])})"
    yield stepped(
        code, sparse, label=label, inputs="ordinary repeated", gradients=gradients, needs=needs
    )


OPS = [
    *(op for name in _RULES if name != "AdamW" for op in optimizer(name)),
    *optimizer("SGD", momentum=0.5),
    *optimizer("SGD", momentum=0.5, nesterov=True),
    *optimizer("Adam", amsgrad=True),
    *optimizer("AdamW", weight_decay=0.25),
    *optimizer("RMSprop", momentum=0.5, centered=True),
    *optimizer("Adagrad", initial_accumulator_value=0.5),
    *optimizer("Ftrl", l1_regularization_strength=0.5, l2_regularization_strength=0.25),
    *optimizer("SGD", clipnorm=2.0),
    *optimizer("SGD", global_clipnorm=2.0),
    *optimizer("SGD", clipvalue=0.5),
    *optimizer("SGD", IDLE_AT_FIRST, use_ema=True, ema_momentum=0.75),
    *optimizer("Adam", gradient_accumulation_steps=3),
]
