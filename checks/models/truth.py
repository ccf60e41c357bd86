"""What a user's model must give: its outputs on the CPU with no rewrites."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from checks.models import loading
from tfconform import comparison, tolerance
from tfconform.exits import CannotJudgeError
from tfconform.placement import HOST
from tfconform.tolerance import Array


class Truth(NamedTuple):
    outputs: list[Array]
    sensitivities: list[float]  # how far each moves when the inputs move by a rounding
    dtype: str  # the coarsest in the model

    def margin(self, got: Sequence[Array], what: str, dtype: str | None = None) -> float:
        margins = [comparison.margin(len(got), len(self.outputs), tolerance.exact, what="outputs")]
        for ours, expected, moved in zip(got, self.outputs, self.sensitivities, strict=True):
            allowed = partial(
                tolerance.whole_model, computed_in=dtype or self.dtype, sensitivity=moved
            )
            margins.append(comparison.margin(ours, expected, allowed, what=what))
        return max(margins)


@cache
def of(path: Path, inputs: Path) -> Truth:
    with tf.device(HOST):
        model, rng = loading.load(path, inputs), np.random.default_rng(0)
        outputs, dtype = model.outputs("eager"), model.coarsest_dtype()
        epsilon = tolerance.Precision.of(dtype).epsilon
        nudged = {
            name: x * (1 + epsilon * tf.cast(rng.choice([-1, 1], x.shape), x.dtype))
            if x.dtype.is_floating
            else x
            for name, x in model.inputs.items()
        }
        again, moved = model.outputs("eager"), model.outputs("eager", nudged)
    try:
        Truth(outputs, [0.0] * len(outputs), dtype).margin(again, "output")
    except comparison.WrongAnswerError:
        raise CannotJudgeError(
            f"{path.name} gives other outputs on every call, so none is right"
        ) from None
    # The median, since an input that sits on a threshold may move its own output any distance.
    sensitivities = [
        float(np.median(np.nan_to_num(abs(a - b))))
        if a.dtype.kind in "fc" and a.shape == b.shape and a.size
        else 0.0
        for a, b in zip(outputs, moved, strict=True)
    ]
    return Truth(outputs, sensitivities, dtype)
