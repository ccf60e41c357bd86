"""One call into TensorFlow, and what its outputs must be."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from checks.engine.args import Value
from checks.programs import views
from fixtures.inputs import Array
from tfconform import comparison
from tfconform.comparison import WrongAnswerError


@dataclass(frozen=True)
class Expectation:
    what: str  # "value", "gradient", "range"..., then any detail after a space
    expected: Array
    allowed: Array | float
    output: int = 0
    dtype: str | None = None
    view: str | None = None  # a function in programs.views, which reads all the outputs
    view_args: tuple[Any, ...] = ()

    def observe(self, outputs: list[Value]) -> Array:
        arrays = [output.array for output in outputs]
        if self.view is None:
            return arrays[self.output]
        return np.asarray(getattr(views, self.view)(arrays, *self.view_args))

    def margin(self, outputs: list[Value]) -> float:
        """Raises `WrongAnswerError` if it exceeds 1."""
        if self.dtype and (dtype := outputs[self.output].dtype) != self.dtype:
            message = f"{self.what}: expected dtype {self.dtype}, got {dtype}"
            raise WrongAnswerError(message, what=self.what, symptoms=["dtype"])
        with np.errstate(all="ignore"):
            got = self.observe(outputs)
        return comparison.margin(got, self.expected, lambda *_: self.allowed, what=self.what)


@dataclass(frozen=True)
class Trial:
    input_class: str
    program: str  # an expression over checks.programs, `tf`, `np` and `mode`, for a function
    inputs: list[Value]
    expectations: list[Expectation] = field(default_factory=list)
    fallback: "Trial | None" = None  # the values alone, if TensorFlow refuses the gradient
