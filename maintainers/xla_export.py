"""Export checks and workloads as StableHLO for `xla_replay.py`, and judge what it brings back.

python -m maintainers.xla_export export batch.npz [REGEX]
python -m maintainers.xla_export report replayed.npz [REGEX]
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from benchmarks.kernels import KERNELS, Kernel
from checks.engine import execution, plan
from checks.engine.args import Value
from checks.engine.trial import Expectation
from checks.ops.table import OPS
from checks.programs.calls import array, tensor
from fixtures import mnist
from reference import descent
from reference.modes import staged
from reference.optimizers import Momentum
from reference.perceptron import Perceptron
from reference.softmax import SoftmaxNetwork
from reference.tensors import to_tensors
from tfconform import comparison, tolerance
from tfconform.comparison import WrongAnswerError

MAX_BYTES = 50 * 2**20
# The classes on which any failure points at a tolerance, and not at an overflow or a lost NaN.
_CLASSES = ("ordinary", "large", "sweep", "long")
_STEPS = 50


class Case(NamedTuple):
    name: str
    function: Any  # compiled by XLA
    inputs: list[tf.Tensor]
    expectations: Sequence["Expectation | Spot"]


class Spot(NamedTuple):
    """A kernel's own verification."""

    kernel: Kernel
    inputs: list[tf.Tensor]

    def margin(self, outputs: list[Value]) -> float:
        arrays = [output.array for output in outputs]
        got, expected = self.kernel.spot(arrays if len(arrays) > 1 else arrays[0], *self.inputs)
        allowed = tolerance.normwise(length=self.kernel.length(self.kernel.sizes[1]))
        return comparison.margin(got, expected, allowed)


def op_cases(pattern: str) -> Iterator[Case]:
    for op in OPS:
        plain = op.template.startswith("call(") and "xla" in op.modes and not op.full_only
        if plain and "float32" in op.dtypes and re.search(pattern, op.id):
            for index, trial in enumerate(plan.trials(op, "float32", 0)):
                if trial.input_class in _CLASSES:
                    function = eval(trial.program, execution.namespace() | {"mode": "xla"})
                    inputs = [tensor(*value) for value in trial.inputs]
                    name = f"{op.id} {trial.input_class} {index}"
                    yield Case(name, function, inputs, trial.expectations)


def workload_cases(pattern: str) -> Iterator[Case]:
    """An epoch on MNIST's 10,000 test digits, which must match the same epoch in float64."""
    networks = {
        "softmax_epoch": SoftmaxNetwork(),
        "mlp_epoch": Perceptron(hidden=(300,), activation="tanh"),
    }
    for name, network in networks.items():
        if re.search(pattern, name):
            (function, inputs), (exact, wide) = (
                _epoch(network, *how) for how in [("xla", "float32"), ("graph", "float64")]
            )
            allow, single = tolerance.normwise(length=_STEPS), tolerance.Precision.of("float32")
            expectations = [
                Expectation("value", truth, np.asarray(allow(truth, single)), index)
                for index, truth in enumerate(map(array, exact(*wide)))
            ]
            yield Case(name, function, inputs, expectations)


def _epoch(network: Any, mode: str, dtype: str) -> tuple[Any, list[tf.Tensor]]:
    (X, y), rng, optimizer = mnist.test(), np.random.default_rng(0), Momentum()
    model = to_tensors(network.initial(rng, np.ones(784), 10), dtype)
    batches = descent.shuffled_batches(rng, len(X), _STEPS)

    def epoch(X: tf.Tensor, y: tf.Tensor, batches: tf.Tensor, *leaves: tf.Tensor) -> Any:
        start = tf.nest.pack_sequence_as(model, leaves)
        slots = [optimizer.initial_slots(param) for param in tf.nest.flatten(start.params)]
        rates, keys = tf.fill([_STEPS], tf.constant(0.02, dtype)), tf.zeros(_STEPS, tf.uint64)
        end = descent.descend(network, optimizer, None, start, slots, (X, y), batches, rates, keys)
        return tf.nest.flatten(end[0].params)

    inputs = [tensor(X, dtype), tf.constant(y), tf.constant(batches)]
    return staged(epoch, mode), inputs + tf.nest.flatten(model)


def kernel_cases(pattern: str) -> Iterator[Case]:
    """Each at its second size, since its inputs must travel."""
    for kernel in KERNELS:
        if not kernel.own_mode and re.search(pattern, name := f"{kernel.name}/{kernel.sizes[1]}"):
            inputs = kernel.inputs(kernel.sizes[1])
            spot = Spot(kernel, inputs)
            yield Case(name, staged(kernel.function, "xla"), inputs, [spot])


def cases(pattern: str) -> Iterator[Case]:
    tf.config.experimental.enable_tensor_float_32_execution(False)
    yield from workload_cases(pattern)
    yield from kernel_cases(pattern)
    yield from op_cases(pattern)


def export(path: Path, pattern: str) -> None:
    arrays: dict[str, Any] = {}
    manifest: list[dict[str, Any]] = []
    left_out = 0
    for case in cases(pattern):
        try:
            text = case.function.experimental_get_compiler_ir(*case.inputs)(stage="stablehlo")
        except (ValueError, LookupError, tf.errors.OpError):  # XLA has no kernel for it
            left_out += 1
            continue
        arrays |= {f"{len(manifest)}.{i}": array(value) for i, value in enumerate(case.inputs)}
        manifest.append({"name": case.name, "stablehlo": text, "inputs": len(case.inputs)})
    np.savez_compressed(path, manifest=np.bytes_(json.dumps(manifest)), **arrays)
    print(f"{len(manifest)} programs exported, and {left_out} that XLA refuses left out")
    if path.stat().st_size > MAX_BYTES:
        sys.exit(f"{path} is over {MAX_BYTES} bytes; export fewer ops at a time")


def report(path: Path, pattern: str) -> None:
    """One line of JSON a program: its worst margin and its time on each device."""
    with np.load(path) as replayed:
        runs = json.loads(replayed["manifest"].item())
        for case in cases(pattern):
            line: dict[str, Any] = {}
            for device, run in runs.get(case.name, {}).items():
                outputs = [replayed[key] for key in run.pop("outputs", [])]
                values = [Value(output, output.dtype.name) for output in outputs]
                if values:
                    run["margin"] = max(_margin(each, values) for each in case.expectations)
                line[device] = run
            if line:
                print(json.dumps({"name": case.name, **line}))


def _margin(expectation: Expectation | Spot, outputs: list[Value]) -> float:
    try:
        return expectation.margin(outputs)
    except WrongAnswerError as error:
        return error.margin


if __name__ == "__main__":
    verb, file, *selection = sys.argv[1:]
    {"export": export, "report": report}[verb](Path(file), "".join(selection))
