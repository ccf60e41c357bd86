"""Seeded compositions of two to four ops from the table."""

import random
import re
from functools import reduce
from typing import Any

from checks.engine.args import Arg
from checks.engine.op import Op
from checks.ops import classification, elementwise, linear_algebra, reductions

_QUICK, _FULL = 16, 150
# Defined everywhere, keeping the shape, and neither blowing up nor squashing a number near 1.
_LINKS = re.compile(
    r"(abs|sin|cos|atan|asinh|tanh|erf|softplus|softsign|relu6?|elu|selu|silu|gelu|log_sigmoid"
    r"|log_softmax)\(x\)|leaky_relu\(x,2.0\)|cumsum\(x,1\)|sort\(x\)|clip_by_norm.*|l2_normalize.*"
)
LINKS = [
    op
    for module in (elementwise, reductions, classification, linear_algebra)
    for op in module.OPS
    if _LINKS.fullmatch(op.id)
]


def chain(number: int) -> Op:
    """The ops depend on the number alone, so that an id means the same chain in every run."""
    rng = random.Random(number)
    links = rng.sample(LINKS, 2 + number % 3)

    def oracle(x: Any) -> Any:
        return reduce(lambda value, link: link.oracle(value), links, x)

    return Op(
        reduce(lambda inner, link: re.sub(r"\bx\b", inner, link.code), links, "x"),
        oracle,
        {"x": Arg("m k")},
        dtypes=("float32",),
        inputs="ordinary odd",
        stages=len(links),
        modes=("graph", "xla"),
        full_only=number >= _QUICK,
    )


OPS = list({op.id: op for op in map(chain, reversed(range(_FULL)))}.values())
