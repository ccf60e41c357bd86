"""The trials of one op in one dtype: each input class that fits, with and without gradients."""

import zlib
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from checks.engine import gradients, truth
from checks.engine.args import Value
from checks.engine.op import Op
from checks.engine.trial import Trial
from fixtures.inputs import CLASSES


def trials(op: Op, dtype: str, seed: int, *, one_shape: bool = False) -> Iterator[Trial]:
    """`one_shape` keeps the classes that share a single compilation, and `dense`, which few get."""
    # A bound may be passed by one input in a thousand, so bounded functions get many.
    for name in op.inputs.split() + ["dense"] * bool(op.bounds and op.judged == "per element"):
        fits = dtype.startswith(CLASSES[name].dtypes)
        if fits and (CLASSES[name].size == "base" or name == "dense" or not one_shape):
            yield from _trials_of_class(op, dtype, name, seed)


@lru_cache(maxsize=len(CLASSES))  # the modes of one op run in a row, and share the oracle's work
def _trials_of_class(op: Op, dtype: str, name: str, seed: int) -> list[Trial]:
    rng = np.random.default_rng([seed, zlib.crc32(f"{op.id} {dtype} {name}".encode())])
    with np.errstate(all="ignore"):
        inputs = [arg.draw(rng, name, dtype, at) for at, arg in enumerate(op.args.values())]
        values = list(truth.values(op, dtype, name, inputs, rng))
        plain = Trial(name, op.program(dtype, []), inputs, values)
        watched = [at for at, arg in enumerate(op.args.values()) if arg.watched and not arg.dtype]
        differentiable = op.gradient and watched and "int" not in dtype
        if not differentiable or name in ("long", "millions", "dense"):
            return [plain]

        arrays, result = [value.array for value in inputs], values[0].dtype or dtype
        upstream = gradients.random_like(values[0].expected, rng, result)
        slopes = []
        if op.slope and "complex" not in dtype:
            if name not in ("nan", "infinity", "tiny", "huge"):
                slopes = [gradients.per_element(op, dtype, arrays[0], upstream)]
        elif CLASSES[name].gradients and name != "sweep":
            slopes = list(gradients.along_directions(op, dtype, arrays, watched, upstream, rng))

    # Classes with no gradient to judge still run the same program, which saves a compilation.
    program, inputs = op.program(dtype, watched), [*inputs, Value(upstream, result)]
    if op.stages == 1:
        return [Trial(name, program, inputs, values + slopes, fallback=plain)]
    # A gradient keeps intermediate results alive, which stops the rewrites that a chain is after.
    return [plain, Trial(name, program, inputs, slopes, fallback=plain)] if slopes else [plain]
