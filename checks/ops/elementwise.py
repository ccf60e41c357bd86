"""Functions of one number: elementary ones, activations and special functions."""

from typing import Any

import mpmath
import numpy as np
from scipy import special, stats

from checks.engine.args import Arg
from checks.engine.op import COMPLEX, FLOATS, SHAPES, WIDE, family
from fixtures.domains import above_one, positive, probability, within_one
from fixtures.inputs import Array

EVERYWHERE = f"{SHAPES} sweep tails ties tiny huge nan infinity"
ROOT_PI = np.sqrt(np.pi)
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

real = family(x=Arg("r e"), judged="per element", inputs=EVERYWHERE)
analytic = family(x=Arg("r e"), judged="per element", inputs=EVERYWHERE, dtypes=FLOATS + COMPLEX)
# A product of two factors, one of which vanishes, has no agreed value at infinity.
gated = family(x=Arg("r e"), judged="per element", inputs=EVERYWHERE.removesuffix(" infinity"))
POSITIVE, INSIDE = Arg("r e", positive), Arg("r e", within_one)


def kinked(x: Array, slope: Any, *kinks: float) -> Array:
    """No one slope is right at a kink."""
    return np.where(np.isin(x, kinks), np.nan, slope)


def sigmoid(x: Array) -> Any:
    if np.iscomplexobj(x):
        return np.where(x.real < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))
    return special.expit(x)


def bell(x: Array) -> Any:
    return special.expit(x) * special.expit(-x)


def softplus(x: Array) -> Any:
    return np.logaddexp(0, x)


def elu(x: Array, alpha: float = 1) -> Any:
    return np.where(x > 0, x, alpha * np.expm1(x))


def tanh_gelu(x: Array) -> Any:
    return x * special.expit(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


ELEMENTARY = [
    analytic("tf.exp(x)", np.exp, slope=np.exp, bounds=(0, np.inf), rising=True),
    analytic("tf.math.expm1(x)", np.expm1, slope=np.exp, bounds=(-1, np.inf), rising=True),
    real("tf.math.log(x)", np.log, slope=lambda x: 1 / x, x=POSITIVE, rising=True),
    real("tf.math.log1p(x)", np.log1p, slope=lambda x: 1 / (1 + x), x=POSITIVE, rising=True),
    real("tf.sqrt(x)", np.sqrt, slope=lambda x: 0.5 / np.sqrt(x), x=POSITIVE, rising=True),
    real("tf.math.rsqrt(x)", lambda x: x**-0.5, slope=lambda x: -0.5 * x**-1.5, x=POSITIVE),
    real("tf.square(x)", np.square, slope=lambda x: 2 * x),
    real("tf.math.reciprocal(x)", np.reciprocal, slope=lambda x: -(x**-2.0)),
    analytic("tf.abs(x)", np.abs, slope=lambda x: kinked(x, np.sign(x), 0)),
    real("tf.sin(x)", np.sin, slope=np.cos, bounds=(-1, 1)),
    real("tf.cos(x)", np.cos, slope=lambda x: -np.sin(x), bounds=(-1, 1)),
    real("tf.tan(x)", np.tan, slope=lambda x: np.cos(x) ** -2),
    real("tf.asin(x)", np.arcsin, slope=lambda x: ((1 - x) * (1 + x)) ** -0.5, x=INSIDE),
    real("tf.acos(x)", np.arccos, slope=lambda x: -(((1 - x) * (1 + x)) ** -0.5), x=INSIDE),
    real("tf.atan(x)", np.arctan, slope=lambda x: 1 / (1 + x**2), rising=True),
    real("tf.sinh(x)", np.sinh, slope=np.cosh),
    real("tf.cosh(x)", np.cosh, slope=np.sinh),
    real("tf.asinh(x)", np.arcsinh, slope=lambda x: 1 / np.hypot(1, x)),
    real(
        "tf.acosh(x)",
        np.arccosh,
        slope=lambda x: ((x - 1) * (x + 1)) ** -0.5,
        x=Arg("r e", above_one),
    ),
    real("tf.atanh(x)", np.arctanh, slope=lambda x: 1 / ((1 - x) * (1 + x)), x=INSIDE),
]
ACTIVATIONS = [
    analytic("tf.sigmoid(x)", sigmoid, slope=bell, bounds=(0, 1), rising=True),
    analytic("tf.tanh(x)", np.tanh, slope=lambda x: np.cosh(x) ** -2, bounds=(-1, 1), rising=True),
    real("tf.math.log_sigmoid(x)", special.log_expit, slope=lambda x: sigmoid(-x), rising=True),
    real("tf.nn.softplus(x)", softplus, slope=sigmoid, bounds=(0, np.inf), rising=True),
    gated("tf.nn.softsign(x)", lambda x: x / (1 + abs(x)), slope=lambda x: (1 + abs(x)) ** -2),
    real("tf.nn.relu(x)", lambda x: np.maximum(x, 0), slope=lambda x: kinked(x, x > 0, 0)),
    real(
        "tf.nn.relu6(x)",
        lambda x: np.clip(x, 0, 6),
        slope=lambda x: kinked(x, (x > 0) & (x < 6), 0, 6),
    ),
    real(
        "tf.nn.leaky_relu(x, 0.1)",
        lambda x: np.where(x > 0, x, 0.1 * x),
        slope=lambda x: kinked(x, np.where(x > 0, 1, 0.1), 0),
    ),
    real("tf.nn.leaky_relu(x, 2.0)", lambda x: np.where(x > 0, x, 2 * x)),
    real("tf.nn.elu(x)", elu, slope=lambda x: np.exp(np.minimum(x, 0)), rising=True),
    real(
        "tf.nn.selu(x)",
        lambda x: SELU_SCALE * elu(x, SELU_ALPHA),
        slope=lambda x: kinked(x, SELU_SCALE * np.where(x > 0, 1, SELU_ALPHA * np.exp(x)), 0),
    ),
    gated("tf.nn.silu(x)", lambda x: x * sigmoid(x), slope=lambda x: sigmoid(x) + x * bell(x)),
    gated("tf.nn.silu(x, 1.5)", lambda x: x * sigmoid(1.5 * x)),
    gated(
        "tf.nn.gelu(x)",
        lambda x: x * special.ndtr(x),
        slope=lambda x: special.ndtr(x) + x * stats.norm.pdf(x),
    ),
    gated("tf.nn.gelu(x, approximate=True)", tanh_gelu),
]
series = family(x=Arg("r e"), judged="per element", inputs=EVERYWHERE, terms=9)
SPECIAL = [
    series(
        "tf.math.erf(x)",
        special.erf,
        slope=lambda x: 2 / ROOT_PI * np.exp(-(x**2)),
        precise=mpmath.erf,
        bounds=(-1, 1),
        rising=True,
    ),
    series(
        "tf.math.erfc(x)",
        special.erfc,
        slope=lambda x: -2 / ROOT_PI * np.exp(-(x**2)),
        precise=mpmath.erfc,
        bounds=(0, 2),
    ),
    series(
        "tf.math.erfinv(x)",
        special.erfinv,
        slope=lambda x: ROOT_PI / 2 * np.exp(special.erfinv(x) ** 2),
        x=INSIDE,
        dtypes=WIDE,
    ),
    series(
        "tf.math.lgamma(x)", special.gammaln, slope=special.psi, precise=mpmath.loggamma, x=POSITIVE
    ),
    series(
        "tf.math.digamma(x)",
        special.psi,
        slope=lambda x: special.polygamma(1, x),
        precise=mpmath.digamma,
        x=Arg("r e", lambda x: abs(x) + 0.125),
    ),
    series("tf.math.bessel_i0e(x)", special.i0e, dtypes=WIDE),
    series(
        "tf.math.bessel_i1e(x)", special.i1e, dtypes=WIDE, inputs=EVERYWHERE.replace(" ties", "")
    ),
    series("tf.math.bessel_i0(x)", special.i0, dtypes=WIDE, inputs=f"{SHAPES} sweep ties tiny nan"),
]
NORMAL = "tf.compat.v1.distributions.Normal(tf.zeros_like(x), tf.ones_like(x))"
normal = family(x=Arg("r e"), judged="per element", inputs="ordinary sweep tails ties", dtypes=WIDE)
NORMAL_DISTRIBUTION = [
    normal(f"{NORMAL}.prob(x)", stats.norm.pdf, label="Normal.prob"),
    normal(f"{NORMAL}.log_prob(x)", stats.norm.logpdf, label="Normal.log_prob"),
    normal(f"{NORMAL}.cdf(x)", stats.norm.cdf, label="Normal.cdf", bounds=(0, 1), rising=True),
    normal(f"{NORMAL}.log_cdf(x)", stats.norm.logcdf, label="Normal.log_cdf"),
    normal(
        "tf.math.ndtri(x)",
        stats.norm.ppf,
        x=Arg("r e", probability),
        rising=True,
        inputs="ordinary sweep tails",
    ),
]
rounding = family(x=Arg("r e"), judged="exactly", inputs=EVERYWHERE, gradient=False)
ROUNDING = [
    rounding("tf.floor(x)", np.floor),
    rounding("tf.math.ceil(x)", np.ceil),
    rounding("tf.round(x)", np.round),
    rounding("tf.math.rint(x)", np.rint),
    rounding("tf.sign(x)", np.sign),
    rounding(
        "[tf.math.is_nan(x), tf.math.is_inf(x), tf.math.is_finite(x)]",
        lambda x: (np.isnan(x), np.isinf(x), np.isfinite(x)),
        label="is_nan,is_inf,is_finite",
    ),
    rounding("tf.cast(x, 'int32')", lambda x: x.astype(np.int32), inputs="sweep tails ties"),
    rounding(
        "tf.cast(x, 'float16')",
        lambda x: x.astype(np.float16),
        result="float16",
        dtypes=("float32", "bfloat16"),
        inputs="ordinary large sweep huge nan infinity",
    ),
    rounding(
        "tf.saturate_cast(x, 'int8')",
        lambda x: np.clip(x.astype(float), -128, 127).astype(np.int8),
        inputs="sweep tails huge extremes",
        dtypes=(*WIDE, "int32", "uint8"),
    ),
]
OPS = ELEMENTARY + ACTIVATIONS + SPECIAL + NORMAL_DISTRIBUTION + ROUNDING
