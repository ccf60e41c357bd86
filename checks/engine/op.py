"""An entry of the op table: TensorFlow code, its oracle, and the inputs that it takes."""

import ast
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from checks.engine.args import Arg
from tfconform.options import MODES

HALVES = ("float16", "bfloat16")
WIDE = ("float32", "float64")
FLOATS = (*WIDE, *HALVES)
COMPLEX = ("complex64", "complex128")
INTEGERS = ("int8", "uint8", "int32", "int64")
SHAPES = "ordinary odd large"

_CALL = "call(mode, watched, lambda {names}: {code})"


@dataclass(frozen=True, eq=False)
class Op:
    """The code is text, so that the check and the script for a bug report run the very same."""

    code: str
    oracle: Callable[..., Any]  # takes the args in order, floats in 64 bits
    args: dict[str, Arg] = field(default_factory=dict)
    judged: Literal["exactly", "per element", "by norm", "by backward error"] = "by norm"
    dtypes: tuple[str, ...] = FLOATS
    inputs: str = SHAPES  # names from fixtures.inputs.CLASSES
    gradient: bool = True
    slope: Callable[..., Any] | None = None  # the derivative, to judge a gradient per element
    precise: Callable[..., Any] | None = None  # an mpmath oracle, for float64
    bounds: tuple[float, float] | None = None
    rising: bool = False
    view: str | None = None  # a function in programs.views: what to judge, where factors are free
    result: str | None = None  # the output's dtype, where it does not follow the input's
    xla_dtype: str | None = None  # what the quick level compiles besides float32
    refusable: bool = False  # TensorFlow documents that some builds refuse it, even in float32
    terms: int = 1  # of a series or an iteration, which no shape shows
    stages: int = 1  # ops in a chain: each rounds, and a graph may be rewritten across them
    modes: tuple[str, ...] = MODES
    full_only: bool = False
    needs: str | None = None  # a condition that not every version meets
    label: str | None = None
    api_prefix: str = ""  # what the template puts before the code
    also: tuple[str, ...] = ()  # TensorFlow names that it reaches through a helper
    template: str = _CALL  # names a function in checks.programs

    @property
    def id(self) -> str:
        bare = re.sub(r"tf\.(?:[a-z_0-9]+\.)*|, dtype=dtype|dtype=dtype|[ '\"]", "", self.code)
        return self.label or bare

    @property
    def api(self) -> list[str]:
        return list(dict.fromkeys([*self.also, *calls_in(self.api_prefix + self.code)]))

    def program(self, dtype: str, watched: list[int]) -> str:
        """An expression for a function of the args, then of any upstream gradient."""
        expression = self.template.format(names=", ".join(self.args), code=self.code)
        return with_dtype(expression.replace("watched", str(watched)), dtype)


def calls_in(code: str) -> list[str]:
    """The TensorFlow names that `code` calls."""
    return re.findall(r"\btf(?:\.\w+)+(?=\()", code)


def with_dtype(code: str, dtype: str) -> str:
    """Fill in the variable `dtype`, but not a keyword or an attribute of that name."""
    return re.sub(r"(?<![.\w])dtype\b(?!=)", repr(dtype), code)


def family(**shared: Any) -> Callable[..., Op]:
    """Return a maker of ops that share settings and a vocabulary of args.

    An op takes the args that its code names, in the vocabulary's order. With a template, which
    feeds the code by itself, it takes those that its oracle names.
    """

    def make(code: str, oracle: Callable[..., Any], **own: Any) -> Op:
        merged = shared | own
        vocabulary = {name: arg for name, arg in merged.items() if isinstance(arg, Arg)}
        op = Op(code, oracle, **{k: v for k, v in merged.items() if k not in vocabulary})
        if "{names}" in op.template:
            used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
            names = [name for name in vocabulary if name in used]
        else:
            names = [name for name in inspect.signature(oracle).parameters if name in vocabulary]
        return replace(op, args={name: vocabulary[name] for name in names})

    return make
