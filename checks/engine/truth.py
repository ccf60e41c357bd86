"""Ask an op's oracle for the true values, and for how far rounding the inputs would move them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mpmath
import numpy as np

from checks.engine.args import Value
from checks.engine.op import Op
from checks.engine.trial import Expectation
from fixtures.inputs import Array
from tfconform import tolerance
from tfconform.tolerance import Precision

_REAL_PART = {"complex64": "float32", "complex128": "float64"}


def evaluate(oracle: Callable[..., Any], arrays: Sequence[Array]) -> list[Array]:
    answer = oracle(*arrays)
    return [np.asarray(part) for part in (answer if isinstance(answer, tuple) else [answer])]


def values(
    op: Op, dtype: str, input_class: str, inputs: list[Value], rng: np.random.Generator
) -> Iterator[Expectation]:
    arrays, precision = [value.array for value in inputs], Precision.of(op.result or dtype)
    answers = evaluate(op.oracle, arrays)
    if op.precise and dtype == "float64":
        answers = [_in_high_precision(op.precise, arrays[0], answers[0])]
    spreads: list[Any] = [0.0] * len(answers)
    if op.judged == "per element" and precision.epsilon:
        spreads = [sensitivity_per_element(op.oracle, arrays, answers[0], precision)]
    elif op.judged == "by norm" and precision.epsilon:
        spreads = _sensitivity_by_norm(op.oracle, arrays, answers, rng)

    for index, (answer, spread) in enumerate(zip(answers, spreads, strict=True)):
        allowed: Array | float = 0.0
        if answer.dtype.kind in "fc" and op.judged != "exactly":
            allowed = op.stages * _allowance(op, input_class, arrays, answer, spread, precision)
            answer, allowed = tolerance.with_overflow(answer, allowed, precision)
        what = f"value {index + 1} of {len(answers)}" if len(answers) > 1 else "value"
        if op.view:
            yield Expectation(what, answer, allowed, view=op.view, view_args=(index,))
        else:
            yield Expectation(what, answer, allowed, index, op.result or _dtype_of(answer, dtype))
    if (op.bounds or op.rising) and "complex" not in dtype:
        yield from _properties(op, input_class, arrays[0], precision)


def sensitivity_per_element(
    oracle: Callable[..., Any], arrays: list[Array], answer: Array, precision: Precision
) -> Array:
    """`sum |x df/dx|` over the args. Nudged toward zero, so as to stay inside a domain."""
    nudge = min(4 * precision.epsilon, 2.0**-22)
    total = np.zeros(answer.shape)
    for index, array in enumerate(arrays):
        if array.dtype.kind in "fc":
            moved = oracle(*arrays[:index], array * (1 - nudge), *arrays[index + 1 :])
            change = np.abs(moved - answer) / nudge
            total += np.where(np.isfinite(moved) & np.isfinite(answer), change, 0)
    return total


def _sensitivity_by_norm(
    oracle: Callable[..., Any], arrays: list[Array], answers: list[Array], rng: np.random.Generator
) -> list[float]:
    """The largest change in an output when every input is jittered, for a jitter of 1."""
    nudge, spreads = 2.0**-30, [0.0] * len(answers)
    # Many outputs sample the spread by themselves; a few need more draws.
    for _ in range(1 if min(a.size for a in answers) > 30 or arrays[0].size > 10**5 else 4):
        jittered = [
            a * (1 + nudge * np.resize(rng.standard_normal(min(a.size, 997)), a.shape))
            if a.dtype.kind in "fc"
            else a
            for a in arrays
        ]
        for index, moved in enumerate(evaluate(oracle, jittered)):
            if moved.dtype.kind in "fc":
                change = tolerance.largest(moved - answers[index]) / nudge
                spreads[index] = max(spreads[index], change)
    return spreads


def _allowance(
    op: Op, input_class: str, arrays: list[Array], answer: Array, spread: Any, precision: Precision
) -> Array:
    if op.judged == "per element":
        return math.sqrt(op.terms) * tolerance.conditioned(answer, precision, sensitivity=spread)
    widest = max(max(array.shape, default=1) for array in arrays)
    if op.judged == "by backward error":
        return np.asarray(tolerance.backward_error(answer, precision, order=widest))
    length = max(op.terms, widest, arrays[0].size // max(answer.size, 1))
    return tolerance.reduction(
        answer, precision, sensitivity=spread, length=length, exact_terms=input_class == "constant"
    )


def _properties(op: Op, input_class: str, x: Array, precision: Precision) -> Iterator[Expectation]:
    if op.bounds and input_class != "nan":
        yield Expectation("range", np.array(0.0), 0.0, view="beyond", view_args=op.bounds)
    if op.rising and input_class == "sweep":
        order = np.argsort(x.ravel(), kind="stable")
        slack = tolerance.monotonic_slack(precision)
        yield Expectation("monotonicity", np.array(0.0), slack, view="fall", view_args=(order,))


def _in_high_precision(function: Callable[..., Any], x: Array, rough: Array) -> Array:
    """Poles, limits and far tails keep SciPy's value, since mpmath raises at them."""
    regular, answer = np.isfinite(rough) & (rough != 0) & (abs(x) < 1e6), rough.copy()
    with mpmath.workprec(80):
        known = {value: float(function(mpmath.mpf(value))) for value in set(x[regular])}
    answer[regular] = [known[value] for value in x[regular]]
    return answer


def _dtype_of(answer: Array, dtype: str) -> str | None:
    if answer.dtype.kind == "f":
        return _REAL_PART.get(dtype, dtype)
    if answer.dtype.kind == "c":
        return {real: both for both, real in _REAL_PART.items()}.get(dtype, dtype)
    return answer.dtype.name
