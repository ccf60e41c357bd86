"""Write a finding out as a script for a bug report, which needs TensorFlow and NumPy alone."""

import inspect
import re
import textwrap
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from checks.engine.trial import Expectation, Trial
from fixtures.inputs import PERIOD, Array
from tfconform import backends
from tfconform.environment import Environment
from tfconform.results import Check, Finding, without_paths

_TEMPLATE = """\
{comment}
from __future__ import annotations

import os
import tempfile

os.environ.update({variables})

import numpy as np
import tensorflow as tf
from numpy import inf, nan

tf.config.experimental.enable_tensor_float_32_execution(False)


{helpers}

mode = {mode!r}  # "eager", "graph" (tf.function) or "xla" (jit_compile=True)
with tf.device({device!r}):
    inputs = [
{inputs}
    ]
    function = {program}
    outputs = [tf.convert_to_tensor(output) for output in tf.nest.flatten(function(*inputs))]
{verdict}
"""
_VERDICT = """
arrays = [array(output) for output in outputs]
got = np.asarray({observed})
assert got.shape == {shape}, f"shape {{got.shape}}, expected {shape}"
got, expected, allowed = got[{where}], {expected}, {allowed}
print(f"{{tf.__version__}}: expected {{expected}}, got {{got}}, allowed error {{allowed}}")
assert {right}, "wrong answer\""""


def write(
    folder: Path,
    check: Check,
    environment: Environment,
    finding: Finding,
    trial: Trial,
    expectation: Expectation | None,
    where: tuple[int, ...],
) -> str:
    """Return the file's name. The script exits with an error for as long as the fault is there."""
    cures = " or ".join(finding.goes_away or []) or "in no other mode or setting that was tried"
    notes = [
        check.id,
        "On TensorFlow {tensorflow} with Keras {keras}:".format_map(environment),
        without_paths(finding.message),
        f"It goes away {cures}." * (finding.goes_away is not None),
    ]
    variables = {"TF_ENABLE_ONEDNN_OPTS": str(int(environment["onednn"]))}
    variables |= {k: v for k, v in environment["variables"].items() if k != "CUDA_VISIBLE_DEVICES"}
    verdict = _verdict(expectation, where) if expectation else ""
    script = _TEMPLATE.format(
        comment="\n".join(f"# {line}" for note in notes for line in textwrap.wrap(note, 98)),
        variables=variables | backends.variables(check.backend, environment),
        helpers="\n\n".join(_helpers(f"tensor( {trial.program} {verdict}").values()),
        mode=check.mode or "eager",
        device=check.device or "CPU:0",
        inputs="\n".join(f"        tensor({_literal(a)}, {dtype!r})," for a, dtype in trial.inputs),
        program=trial.program,
        verdict=verdict,
    )
    words = f"{check.id.partition('::')[2]} {trial.input_class} {finding.what}"
    unique = zlib.crc32(f"{words} {finding.message}".encode())
    name = f"{'_'.join(re.findall('[A-Za-z0-9]+', words)[2:])[:80]}_{unique:08x}.py"
    (folder / name).write_text(script, encoding="utf-8")
    return name


def _verdict(expectation: Expectation, where: tuple[int, ...]) -> str:
    observed = f"arrays[{expectation.output}]"
    if expectation.view:
        observed = f"{expectation.view}(arrays, {', '.join(map(_literal, expectation.view_args))})"
    where = where or (0,) * expectation.expected.ndim
    expected = expectation.expected[where]
    right = "got == expected"
    if expectation.expected.dtype.kind in "fc":
        right = "np.isclose(got, expected, rtol=0, atol=allowed, equal_nan=True)"
    verdict = _VERDICT.format(
        observed=observed,
        shape=expectation.expected.shape,
        where=where,
        expected=repr(np.asarray(expected).item())
        .replace("nanj", "nan*1j")
        .replace("infj", "inf*1j"),
        allowed=float(np.broadcast_to(expectation.allowed, expectation.expected.shape)[where]),
        right=right,
    )
    if expectation.dtype:
        verdict += f"\nassert outputs[{expectation.output}].dtype == {expectation.dtype!r}"
    return verdict


def _helpers(code: str) -> dict[str, str]:
    """The source of each helper that `code` calls, and of those that they call."""
    from checks.programs import HELPERS

    sources: dict[str, str] = {}
    pending = [code]
    while pending:
        for name in re.findall(r"(?<![.\w])(\w+)\(", pending.pop()):
            if name in HELPERS and name not in sources:
                sources[name] = inspect.getsource(HELPERS[name])
                pending.append(sources[name])
    return sources


def _literal(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    flat: Array = value.ravel()
    if flat.size > PERIOD and flat[PERIOD:].tobytes() == flat[:-PERIOD].tobytes():
        return f"np.resize({flat[:PERIOD].tolist()}, {value.shape})"
    return f"np.reshape({flat.tolist()}, {value.shape})"
