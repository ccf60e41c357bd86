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
    allowed = np.where(judged, allowed, np.inf)
    return Expectation("gradient", slope * upstream, allowed, output=1, dtype=dtype)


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
    for place, index in enumerate(watched):
        direction = random_like(arrays[index], rng, dtype)
        ahead, behind = (
            truth.evaluate(op.oracle, [*arrays[:index], moved, *arrays[index + 1 :]])[0]
            for moved in (arrays[index] + _STEP * direction, arrays[index] - _STEP * direction)
        )
        slopes = (ahead - behind) / (2 * _STEP)
        if not np.isfinite(slopes).all():
            continue
        # At a kink, any slope between the two one-sided ones is a fair answer.
        bends = abs(ahead - 2 * outputs[0] + behind) / _STEP
        leeway = np.sum(abs(upstream) * bends, where=bends > _KINK * tolerance.largest(slopes))
        terms = np.hypot(abs(slopes), abs(outputs[0])) * abs(upstream)
        allowed = op.stages * tolerance.directional(
            Precision.of(dtype),
            scale=float(np.linalg.norm(terms.ravel())),
            length=max(arrays[index].size, upstream.size),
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
