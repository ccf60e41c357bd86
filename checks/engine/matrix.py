"""Multiply the op table by dtype, mode and back end, as far as the level goes."""

from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from checks.engine import execution, plan
from checks.engine.judge import Judge
from checks.engine.op import Op
from tfconform import backends

NAMES = ("op", "dtype", "mode", "backend")
_HANG_SECONDS = 120


def cases(ops: Sequence[Op], level: str) -> Iterator[tuple[Op, str, str, str | None]]:
    """Compiling costs as much as all else, so the quick level picks its dtypes for XLA."""
    full, functions = level == "full", set()
    for backend in (None, *backends.NAMES) if full else (None,):
        for op in (op for op in ops if full or not op.full_only):
            compiled = {op.dtypes[0]}
            if op.xla_dtype or (op.stages == 1 and tuple(op.api) not in functions):
                compiled.update([op.xla_dtype] if op.xla_dtype else op.dtypes[1:2])
            functions.add(tuple(op.api))
            for dtype in op.dtypes:
                for mode in op.modes:
                    if mode != "xla" or (backend is None and (full or dtype in compiled)):
                        yield op, dtype, mode, backend


def parametrize(metafunc: pytest.Metafunc, ops: Sequence[Op]) -> None:
    def param(op: Op, *rest: str | None) -> Any:
        marks = [pytest.mark.api(*op.api), pytest.mark.timeout(_HANG_SECONDS)]
        marks.append(pytest.mark.may_fall_back)
        return pytest.param(op, *rest, id="-".join(filter(None, [op.id, *rest])), marks=marks)

    metafunc.parametrize(NAMES, [param(*case) for case in cases(ops, metafunc.config.option.level)])


def hold_to_oracle(op: Op, judge: Judge) -> None:
    __tracebackhide__ = True
    dtype, compiled = str(judge.check.dtype), judge.check.mode == "xla"
    if op.needs and not eval(op.needs, execution.namespace()):
        pytest.skip("this version does not have it")
    judge(
        plan.trials(op, dtype, judge.seed, one_shape=compiled and judge.level == "quick"),
        # Refusing its first dtype without XLA would be a regression, and no mere gap.
        refusable=op.refusable or compiled or dtype != op.dtypes[0],
    )
