"""Run one Python function eagerly, as a graph, or compiled by XLA."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import tensorflow as tf

MODES = ("eager", "graph", "xla")


@lru_cache(maxsize=64)
def staged(function: Callable[..., Any], mode: str, *settings: Hashable) -> Callable[..., Any]:
    """Return `function` for `mode`, with `settings` bound as its first arguments.

    Equal settings share one trace, so a cross-validation compiles once and not once a fold.
    `staged.cache_clear()` forgets them all.
    """
    if mode not in MODES:
        raise ValueError(f"mode must be one of {MODES}, not {mode!r}")
    bound = partial(function, *settings)
    if mode == "eager":
        return bound
    # TensorFlow counts traces by code object, and would warn as if all of ours were one function.
    distinct = partial(lambda *tensors: bound(*tensors))
    compiled: Callable[..., Any] = tf.function(distinct, jit_compile=mode == "xla", autograph=False)
    return compiled
