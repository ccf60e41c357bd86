"""Functions of two or three numbers, broadcast against each other."""

import numpy as np
from scipy import special

from checks.engine.args import Arg, fixed, flags, given
from checks.engine.op import COMPLEX, FLOATS, INTEGERS, SHAPES, WIDE, family
from fixtures.domains import above_one, nonzero, probability

NUMBERS = FLOATS + INTEGERS
binary = family(
    x=Arg("r e"),
    y=Arg("p e"),
    judged="per element",
    inputs=f"{SHAPES} ties tiny huge extremes nan infinity",
    dtypes=NUMBERS,
)
DIVISOR, LOGGED = Arg("p e", nonzero), Arg("p e", lambda y: abs(nonzero(y)))
TAME = f"{SHAPES} ties extremes"
# The gradient for an order is missing, or itself an approximation.
ordered = family(
    a=given("r e", above_one),
    b=given("r e", above_one),
    x=Arg("r e", lambda x: abs(x) + 0.125),
    judged="by norm",
    terms=200,
    inputs="ordinary odd sweep",
    dtypes=WIDE,
)

OPS = [
    binary("tf.add(x, y)", np.add, dtypes=NUMBERS + COMPLEX),
    binary("tf.subtract(x, y)", np.subtract),
    binary("tf.multiply(x, y)", np.multiply),
    binary(
        "tf.multiply(x, tf.math.conj(y))", lambda x, y: x * y.conj(), dtypes=COMPLEX, inputs=TAME
    ),
    binary("tf.divide(x, y)", np.divide, y=DIVISOR, dtypes=FLOATS + COMPLEX),
    binary("tf.math.floordiv(x, y)", np.floor_divide, y=DIVISOR, dtypes=INTEGERS[::-1]),
    binary("tf.math.floormod(x, y)", np.mod, y=DIVISOR, gradient=False, inputs=TAME),
    binary(
        "tf.math.divide_no_nan(x, y)",
        lambda x, y: np.where(y == 0, 0, x / y),
        y=Arg("p e", watched=False),
        dtypes=FLOATS,
    ),
    binary(
        "tf.math.multiply_no_nan(x, y)",
        lambda x, y: np.where(y == 0, 0, x * y),
        y=given("p e", np.round),
        dtypes=FLOATS,
    ),
    binary(
        "tf.pow(x, y)",
        np.power,
        x=Arg("r e", lambda x: abs(nonzero(x))),
        y=fixed("p e"),
        dtypes=FLOATS,
    ),
    binary("tf.pow(x, 3)", lambda x: x**3),
    binary("tf.maximum(x, y)", np.maximum, judged="exactly"),
    binary("tf.minimum(x, y)", np.minimum, judged="exactly"),
    binary(
        "tf.math.squared_difference(x, y)", lambda x, y: (x - y) ** 2, dtypes=(*FLOATS, "int32")
    ),
    binary("tf.atan2(x, y)", np.arctan2, y=DIVISOR, dtypes=FLOATS),
    binary("tf.math.xlogy(x, y)", special.xlogy, y=LOGGED, dtypes=FLOATS),
    binary("tf.math.xlog1py(x, y)", special.xlog1py, y=LOGGED, dtypes=FLOATS),
    binary(
        "tf.math.xdivy(x, y)", lambda x, y: np.where(x == 0, 0, x / y), y=DIVISOR, dtypes=FLOATS
    ),
    binary("tf.add_n([x, y, x])", lambda x, y: x + y + x, y=Arg("r e"), judged="by norm"),
    binary("tf.clip_by_value(x, 1, 6)", lambda x: np.clip(x, 1, 6), judged="exactly"),
    binary(
        "[tf.less(x, y), tf.greater_equal(x, y), tf.equal(x, y), tf.not_equal(x, y)]",
        lambda x, y: (x < y, x >= y, x == y, x != y),
        label="less,greater_equal,equal,not_equal",
        gradient=False,
        judged="exactly",
    ),
    binary("tf.where(keep, x, y)", lambda x, y, keep: np.where(keep, x, y), keep=flags("e")),
    binary("tf.math.angle(x)", np.angle, dtypes=COMPLEX),
    binary("tf.sqrt(x)", np.sqrt, dtypes=COMPLEX, label="sqrt(complex)"),
    binary("tf.math.log(x)", np.log, dtypes=COMPLEX, label="log(complex)"),
    binary("tf.sign(x)", lambda x: x / abs(x), dtypes=COMPLEX, label="sign(complex)"),
    ordered("tf.math.igamma(a, x)", special.gammainc, bounds=(0, 1)),
    ordered("tf.math.igammac(a, x)", special.gammaincc, bounds=(0, 1)),
    ordered("tf.math.betainc(a, b, x)", special.betainc, x=Arg("r e", probability)),
    ordered("tf.math.zeta(a, x)", special.zeta, x=Arg("r e", above_one)),
    ordered("tf.math.polygamma(tf.ones_like(x), x)", lambda x: special.polygamma(1, x)),
]
