"""Random draws follow their distributions. A sound generator fails a check once in 10^9 runs."""

import re
from typing import Any

import numpy as np
import pytest
from scipy import stats

from checks.engine.args import Value
from checks.engine.judge import Judge
from checks.engine.op import FLOATS, WIDE, calls_in, with_dtype
from checks.engine.trial import Expectation, Trial
from fixtures.inputs import Array
from tfconform import tolerance

pytestmark = pytest.mark.may_fall_back
DRAWS = 200_000
_LEVELS = [1e-3, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999]
_TRUNCATED = stats.truncnorm(-2, 2)
_FAN_IN, _FAN_OUT = 500, 400
_ZIPF = np.log1p(1 / np.arange(1, 51)) / np.log(51)
_SAMPLER = f"tf.zeros([1, 1], 'int64'), 1, {DRAWS}, False"
_MIXING = "tf.linalg.cholesky(tf.constant([[4, 1.5], [1.5, 1]], dtype))"


def discrete(values: Any, weights: Any) -> Any:
    return stats.rv_discrete(values=(values, np.divide(weights, np.sum(weights))))


def uniform_with(variance: float) -> Any:
    return stats.uniform(-((3 * variance) ** 0.5), 2 * (3 * variance) ** 0.5)


def truncated_with(variance: float) -> Any:
    return stats.truncnorm(-2, 2, scale=variance**0.5 / _TRUNCATED.std())


def initializer(name: str) -> str:
    return f"tf.keras.initializers.{name}(seed=SEED)([{_FAN_IN}, {_FAN_OUT}])"


# Code, its distribution and its dtypes. N is the number of draws; SEED and KEY vary by call.
TABLE: dict[str, tuple[str, Any, tuple[str, ...]]] = {
    "uniform": ("tf.random.uniform([N], -1, 3, dtype, SEED)", stats.uniform(-1, 4), WIDE),
    "uniform(int)": (
        "tf.random.uniform([N], 2, 9, dtype, SEED)",
        stats.randint(2, 9),
        ("int32", "int64"),
    ),
    "normal": ("tf.random.normal([N], 1, 2, dtype, SEED)", stats.norm(1, 2), WIDE),
    "truncated_normal": ("tf.random.truncated_normal([N], 0, 1, dtype, SEED)", _TRUNCATED, WIDE),
    "gamma": ("tf.random.gamma([N], 0.5, 2, dtype, SEED)", stats.gamma(0.5, scale=0.5), WIDE),
    "poisson(3)": ("tf.random.poisson([N], 3.0, dtype, SEED)", stats.poisson(3), WIDE),
    "poisson(40)": ("tf.random.poisson([N], 40.0, dtype, SEED)", stats.poisson(40), WIDE),
    "categorical": (
        "tf.random.categorical(tf.math.log(tf.constant([[1, 10, 89]], dtype)), N, seed=SEED)",
        discrete([0, 1, 2], [1, 10, 89]),
        WIDE,
    ),
    "stateless_uniform": (
        "tf.random.stateless_uniform([N], KEY, dtype=dtype)",
        stats.uniform(),
        WIDE,
    ),
    "stateless_normal": ("tf.random.stateless_normal([N], KEY, dtype=dtype)", stats.norm(), WIDE),
    "stateless_gamma": (
        "tf.random.stateless_gamma([N], KEY, 3.0, dtype=dtype)",
        stats.gamma(3),
        WIDE,
    ),
    "stateless_binomial": (
        "tf.random.stateless_binomial([N], KEY, 50.0, 0.3, dtype)",
        stats.binom(50, 0.3),
        WIDE,
    ),
    "Generator.normal": ("generator.normal([N], dtype=dtype)", stats.norm(), WIDE),
    "multivariate_normal": (
        f"tf.linalg.matvec(tf.random.stateless_normal([N, 2], KEY, dtype=dtype),"
        f" tf.reduce_sum({_MIXING}, 0))",
        stats.norm(0, 8**0.5),  # the sum of both coordinates has the covariance's total as variance
        WIDE,
    ),
    **{
        f"dropout({rate})": (
            f"tf.round(tf.nn.dropout(tf.ones([N], dtype), {rate}, seed=SEED) * {10 * (1 - rate)})",
            discrete([0, 10], [rate, 1 - rate]),
            FLOATS,
        )
        for rate in (0.01, 0.5)
    },
    "Dropout": (
        "tf.round(dropout(tf.ones([N]), training=True) * 7)",
        discrete([0, 10], [0.3, 0.7]),
        ("float32",),
    ),
    "uniform_candidate_sampler": (
        f"tf.random.uniform_candidate_sampler({_SAMPLER}, 50, SEED)[0]",
        stats.randint(0, 50),
        ("int64",),
    ),
    "log_uniform_candidate_sampler": (
        f"tf.random.log_uniform_candidate_sampler({_SAMPLER}, 50, SEED)[0]",
        discrete(range(50), _ZIPF),
        ("int64",),
    ),
    "fixed_unigram_candidate_sampler": (
        f"tf.random.fixed_unigram_candidate_sampler({_SAMPLER}, 3, distortion=0.5,"
        " unigrams=[1, 16, 81], seed=SEED)[0]",
        discrete([0, 1, 2], [1, 4, 9]),
        ("int64",),
    ),
    **{
        f"{name}{kind}": (initializer(f"{name}{kind}"), law(variance), ("float32",))
        for name, variance in [
            ("Glorot", 2 / (_FAN_IN + _FAN_OUT)),
            ("He", 2 / _FAN_IN),
            ("Lecun", 1 / _FAN_IN),
        ]
        for kind, law in [("Uniform", uniform_with), ("Normal", truncated_with)]
    },
}
# Objects with state are made once, outside the traced function.
_STATEFUL = {
    "generator": "tf.random.Generator.from_seed({seed})",
    "dropout": "tf.keras.layers.Dropout(0.3, seed={seed})",
}


def trial(code: str, law: Any, dtype: str, seed: int) -> Trial:
    """Two draws: the first must follow `law`, and no two numbers may depend on each other."""
    code = with_dtype(re.sub(r"\bN\b", str(DRAWS), code), dtype)
    draws = [code.replace("SEED", str(seed + n)).replace("KEY", f"key + {n}") for n in (0, 1)]
    state = "".join(
        f", {name}={make.format(seed=seed)}"
        for name, make in _STATEFUL.items()
        if re.search(rf"(?<![.\w]){name}[.(]", code)
    )
    program = f"seeded(mode, lambda key{state}: [{', '.join(draws)}])"
    low, high = law.support()
    outside = [edge for edge in (low - 1e-6, high + 1e-6) if np.isfinite(edge)]
    points: Array = np.unique([*law.ppf(_LEVELS), *outside])
    shares, middle = law.cdf(points), float(law.ppf(0.3))
    both = np.full(2, law.cdf(middle) ** 2)
    return Trial(
        "ordinary",
        program,
        [Value(np.array([seed, 1]), "int32")],
        [
            Expectation(
                "distribution function",
                shares,
                tolerance.proportion(shares, draws=DRAWS),
                view="share_at_most",
                view_args=(points,),
            ),
            Expectation(
                "independence of pairs",
                both,
                tolerance.proportion(both, draws=DRAWS // 2),
                view="share_of_pairs_at_most",
                view_args=(middle,),
            ),
        ],
    )


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        pytest.param(name, dtype, marks=pytest.mark.api(*calls_in(code)))
        for name, (code, _, dtypes) in TABLE.items()
        for dtype in dtypes
    ],
)
def test_draws(op: str, dtype: str, mode: str, judge: Judge, seed: int) -> None:
    code, law, dtypes = TABLE[op]
    judge([trial(code, law, dtype, seed % 2**30)], refusable=mode == "xla" or dtype != dtypes[0])
