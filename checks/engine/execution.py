"""Run a trial's program in this process, or in one started with other back-end settings."""

import re
from collections.abc import Callable
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from typing import Any

import numpy as np

from checks.engine.args import Value
from tfconform.exits import shorten
from tfconform.fresh import FreshProcess

_CALLS_A_PROCESS = 20_000
_HANG_SECONDS = 100
# What TensorFlow says when it has no kernel, gradient or compilation for the request.
_REFUSAL = re.compile(
    r"Could not find device for node|No OpKernel was registered|No registered '\w+' OpKernel"
    r"|not in (the )?list of allowed values|unsupported operations when trying to compile"
    r"|UnimplementedError|NotImplementedError|LookupError|only supports NHWC"
    r"|[Uu]nsupported (data ?)?type|not supported|does not support|not yet support"
)


class RaisedError(Exception):
    """TensorFlow raised. Only the text is kept, since its exceptions do not pickle."""

    @property
    def is_refusal(self) -> bool:
        return bool(self.args[1])

    def __str__(self) -> str:
        return str(self.args[0])


def namespace() -> dict[str, Any]:
    import tensorflow as tf

    from checks.programs import HELPERS

    return {"tf": tf, "np": np, **HELPERS}


@lru_cache(maxsize=2)
def _function(program: str, mode: str, device: str) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(program, namespace() | {"mode": mode})
    return function


def forget_programs() -> None:
    _function.cache_clear()


def run(program: str, inputs: list[Value], mode: str, device: str) -> list[Value]:
    import tensorflow as tf

    from checks.programs.calls import array, tensor

    try:
        with tf.device(device):
            outputs = _function(program, mode, device)(*(tensor(*value) for value in inputs))
            tensors = [tf.convert_to_tensor(output) for output in tf.nest.flatten(outputs)]
            return [Value(array(output), output.dtype.name) for output in tensors]
    except Exception as error:
        text = f"{type(error).__name__}: {error}"
        raise RaisedError(shorten(text), bool(_REFUSAL.search(text))) from error


class OtherProcess:
    """oneDNN and the thread pools are fixed when TensorFlow starts."""

    def __init__(self, variables: dict[str, str]) -> None:
        self.variables, self.calls = variables, 0
        self.pool: FreshProcess | None = None

    def run(self, program: str, inputs: list[Value], mode: str, device: str) -> list[Value]:
        self.calls += 1
        if self.calls % _CALLS_A_PROCESS == 0:
            self.stop()
        if self.pool is None:
            self.pool = FreshProcess(self.variables)
        try:
            return self.pool.submit(run, program, inputs, mode, device).result(_HANG_SECONDS)
        except (BrokenProcessPool, futures.TimeoutError):
            self.stop()
            raise RaisedError("the process crashed, or hung and was stopped", False) from None

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown()
        self.pool = None
