"""True gradients: per element from a derivative, or along a random direction from differences."""

from collections.abc import Iterator

import numpy as np

from checks.engine import truth
from checks.engine.op import Op
from checks.engine.trial import Expectation
from fixtures import inputs
from fixtures.inputs import Array
from tfconform import tolerance
from tfconform.tolerance import Precision

_STEP = 2.0**-20
_FEW = 30  # outputs, whose slopes could all be small by chance along one direction
_KINK = 1e-3  # smooth slopes on either side of a point differ by about _STEP


def random_like(array: Array, rng: np.random.Generator, dtype: str) -> Array:
    count = min(array.size, inputs.PERIOD)
    vector = inputs.ordinary(rng, count, "float64")
    if np.iscomplexobj(array):
        vector = vector + 1j * inputs.ordinary(rng, count, "float64")
    return np.resize(inputs.representable(vector, dtype), array.shape)


def per_element(op: Op, dtype: str, x: Array, upstream: Array) -> Expectation:
    """Where the derivative is NaN the function has a kink or a pole, and nothing is demanded."""
    assert op.slope is not None
    precision, slope = Precision.of(dtype), np.asarray(op.slope(x), np.float64)
    spread = truth.sensitivity_per_element(op.slope, [x], slope, precision) * abs(upstream)
    allowed = tolerance.conditioned_gradient(slope * upstream, precision, sensitivity=spread)
    # An overflowing value has no gradient to speak of.
    judged = (abs(slope) < precision.largest / 8) & (abs(op.oracle(x)) < precision.largest / 8)
    expected, allowed = np.where(judged, slope * upstream, 0), np.where(judged, allowed, np.inf)
    return Expectation("gradient", expected, allowed * op.terms**0.5, output=1, dtype=dtype)


def along_directions(
    op: Op,
    dtype: str,
    arrays: list[Array],
    watched: list[int],
    upstream: Array,
    rng: np.random.Generator,
) -> Iterator[Expectation]:
    """`<gradient, v>` must equal `<upstream, df/dv>`, which costs two oracle calls an arg."""
    outputs = truth.evaluate(op.oracle, arrays)

    def moved(index: int, direction: Array) -> Array:
        there = [*arrays[:index], arrays[index] + _STEP * direction, *arrays[index + 1 :]]
        return truth.evaluate(op.oracle, there)[0]

    for place, index in enumerate(watched):
        direction = random_like(arrays[index], rng, dtype)
        ahead, behind = moved(index, direction), moved(index, -direction)
        slopes = (ahead - behind) / (2 * _STEP)
        if not np.isfinite(slopes).all():
            continue
        # At a kink, any slope between the two one-sided ones is a fair answer.
        bends = abs(ahead - 2 * outputs[0] + behind) / _STEP
        leeway = np.sum(abs(upstream) * bends, where=bends > _KINK * tolerance.largest(slopes))
        steepness = abs(slopes)
        for _ in range(3 if upstream.size < _FEW and arrays[index].size < 10**4 else 0):
            other = moved(index, random_like(direction, rng, dtype))
            steepness = np.fmax(steepness, abs(other - outputs[0]) / _STEP)
        length = max(arrays[index].size, upstream.size)
        # A large input repeats itself, and so its rounding errors add up instead of cancelling.
        coherence = np.sqrt(max(1, length / inputs.PERIOD))
        scale = np.linalg.norm(np.ravel(np.hypot(steepness, abs(outputs[0])) * abs(upstream)))
        allowed = op.stages * tolerance.directional(
            Precision.of(dtype),
            scale=float(scale * coherence * op.terms**0.5),
            length=min(length, inputs.PERIOD),
        )
        yield Expectation(
            f"gradient for {list(op.args)[index]}, along a random direction",
            np.asarray(np.vdot(upstream, slopes).real),
            allowed + leeway,
            output=len(outputs) + place,
            dtype=dtype,
            view="along",
            view_args=(len(outputs) + place, direction),
        )
