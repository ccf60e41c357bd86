"""The device machinery, on logical CPU devices that stand in for GPUs."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from checks.devices import test_precision
from checks.engine import matrix
from checks.engine.judge import Judge, Runner
from checks.ops.table import OPS
from maintainers import gpu_kernels
from reference.modes import staged
from tfconform import placement, siblings
from tfconform.comparison import WrongAnswerError, WrongAnswersError
from tfconform.plugin.judging import Compare
from tfconform.plugin.subject import SUBJECT, select_devices
from tfconform.results import Check

OWN_CHECKS = """
import os, pytest, tensorflow as tf

def pinned(x):
    with tf.device("CPU:0"):
        inner = tf.tanh(x)
    return inner + x

def run(mode):
    return (pinned if mode == "eager" else tf.function(pinned))(tf.constant([0.0]))

def test_misplaced(device, mode): assert run(mode) == 0

@pytest.mark.on_host("Tanh")
def test_declared(device, mode): assert run(mode) == 0

@pytest.mark.may_fall_back
def test_fallen_back(device, mode): assert run(mode) == 0

@pytest.mark.parametrize("repeat", range(30))
def test_worker(device, repeat):
    open(f"{device}-{os.getpid()}.seen", "w").close()
    if (device, repeat) == ("CPU:2", 9):
        os._exit(1)
"""
PLANTED_IN_BENCHMARKS = """
import dataclasses, pytest

@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    import tensorflow as tf
    from benchmarks import timing
    held = []

    def misplaced(x):
        with tf.device("CPU:0"):
            return tf.signal.fft(x)

    def leaky(x):
        held.append(bytes(range(256)) * 200_000)
        return tf.function(lambda: tf.constant(x))()

    def greedy(table, ids):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")

    plants = {"fft": misplaced, "host_to_device": leaky, "gather": greedy, "svd": lambda x: [
        1.01 * part for part in tf.linalg.svd(x)]}
    for item in items:
        kernel = getattr(item, "callspec", None) and item.callspec.params.get("kernel")
        if kernel and kernel.name in plants:
            planted = dataclasses.replace(kernel, function=plants[kernel.name])
            item.callspec.params["kernel"] = planted
"""
BUSY = """
def pytest_collection_finish():
    from tfconform import nvidia
    nvidia.bus_id = lambda environment, device: "0000:17:00.0"
    nvidia.disturbance = lambda bus: "is busy with another job"
"""


def test_misplacement_is_caught_and_each_card_has_one_worker(tmp_path):
    (tmp_path / "test_own.py").write_text(OWN_CHECKS)
    options = "--logical-cpus=3 --mode=eager --mode=graph -n2 --json=r.json".split()  # noqa: SIM905
    command = [sys.executable, "-m", "pytest", "-p", "tfconform.plugin", *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    checks = json.loads((tmp_path / "r.json").read_text())["checks"]
    failed = {c["id"].partition("::")[2]: c["message"] for c in checks if c["outcome"] == "failed"}
    assert len(failed) == 5
    for mode in ("eager", "graph"):
        assert "Tanh ran on CPU:0, and not on CPU:1" in failed[f"test_misplaced[{mode}-CPU:1]"]
    assert "4 skipped: TensorFlow runs it on the CPU instead" in run.stdout
    assert "CPU:1 fails 2 checks that its siblings pass" in run.stdout
    first, second = ({p.stem[6:] for p in tmp_path.glob(f"CPU:{n}-*")} for n in (1, 2))
    assert (len(first), len(second), first & second) == (1, 2, set())  # the crash took a new one


def test_benchmarks_side_by_side_with_planted_faults(tfconform, tmp_path):
    (tmp_path / "plant.py").write_text(PLANTED_IN_BENCHMARKS)
    sizes = ["matmul-32", "fft-1", "host_to_device-1", "gather-64", "svd-8"]
    selection = " or ".join(f"{size}-" for size in sizes) + " or (all_reduce and not Multi)"
    options = "--logical-cpus=2", "-p", "plant", "--json=b.json", "-k", selection
    run = tfconform("bench", *options, PYTHONPATH=".", COLUMNS=120)
    assert run.returncode == 1
    for words in ("Speed-up over CPU:0", "Beats CPU:0", "GFLOP/s", "all_reduce/mirrored/2"):
        assert words in run.stdout
    assert "host_to_device/1 on CPU:1 was traced again" in run.stdout
    assert "more after each repeat" in run.stdout
    result = json.loads((tmp_path / "b.json").read_text())
    failures = {o["id"].partition("[")[2]: o.get("message") for o in result["outcomes"]}
    assert "FFT ran on CPU:0" in failures["fft-1-graph-CPU:1]"]
    assert "out of memory" in failures["gather-64-graph-CPU:0]"]
    assert "expected" in failures["svd-8-graph-CPU:0]"]
    timed = [benchmark["group"] for benchmark in result["benchmarks"]]
    assert [timed.count(name.replace("-", "/")) for name in sizes] == [2, 1, 2, 0, 0]


def test_a_busy_card_makes_timings_inconclusive(tfconform, tmp_path, described):
    (tmp_path / "plant.py").write_text(BUSY)
    options = "-p", "plant", "-k", "matmul-32-", described
    run = tfconform("bench", "benchmarks/test_kernels.py", *options, PYTHONPATH=".")
    assert run.returncode == 3
    assert "1 inconclusive timing: CPU:0 is busy with another job" in run.stdout


def test_a_plug_in_device_is_chosen_by_its_type():
    assert select_devices(["CPU:0", "XPU:0", "XPU:1"], ["xpu"]) == ["XPU:0", "XPU:1"]


@pytest.mark.parametrize(
    ("times", "named"),
    [
        ([1.3] * 6, "GPU:2 is slower than its siblings: 1.3x the time in most workloads"),
        ([1, 1, 1, 1, 1, 4], "GPU:2 is slower than its siblings: 4.0x the time in w5[]"),
        ([1.1, 0.9, 1.5, 1, 1, 1], None),
    ],
)
def test_a_slow_card_is_named_but_not_one_of_another_model(times, named):
    environment = {"gpus": [{"name": name} for name in ("A", "A", "A", "older")]}
    benchmarks = [
        {
            "fullname": f"w{number}[GPU:{card}]",
            "extra_info": {"device": f"GPU:{card}"},
            "stats": {"median": seconds, "min": seconds},
        }
        for number, slowed in enumerate(times)
        for card, seconds in enumerate([1, 1, slowed, 9])
    ]
    assert next(siblings.laggards(benchmarks, environment), None) == named
    assert len(list(siblings.laggards(benchmarks, environment))) <= 1


def keep_bits(function, bits):
    """Round both inputs to `bits` of mantissa, as a tensor core does."""

    def rounded(x):
        mantissa, exponent = np.frexp(np.asarray(x))
        return np.ldexp(np.round(mantissa * 2 ** (bits + 1)), exponent - bits - 1).astype("float32")

    return lambda x, y, *rest, **options: function(
        *(v + tf.stop_gradient(rounded(v) - v) for v in (x, y)), *rest, **options
    )


@pytest.mark.parametrize(("name", "api"), [("matmul", "matmul"), ("conv2d", "nn.conv2d")])
def test_emulated_tf32_passes_its_own_tolerance_alone(name, api, monkeypatch, pytestconfig):
    real = tf.matmul if name == "matmul" else tf.nn.conv2d

    def check(bits, tf32):
        monkeypatch.setattr(f"tensorflow.{api}", keep_bits(real, bits))
        compare, rng = Compare(Check("")), np.random.default_rng(0)
        test_precision.test_tf32(name, tf32, "float32", "eager", rng, compare, pytestconfig)

    check(10, "default")
    for bits, tf32 in [(10, "off"), (7, "default")]:  # bfloat16 must not pass for TF32
        with pytest.raises(WrongAnswerError):
            check(bits, tf32)


def test_emulated_tf32_fails_the_op_table(monkeypatch, pytestconfig):
    (op,) = (op for op in OPS if op.id == "matmul(x,y)")
    monkeypatch.setattr(op.api[0].replace("tf.", "tensorflow."), keep_bits(tf.matmul, 10))
    runner = Runner(pytestconfig.stash[SUBJECT].environment, keep_all=False)
    with pytest.raises(WrongAnswersError, match="ordinary input, value"):
        matrix.hold_to_oracle(op, Judge(Check("", dtype="float32", mode="eager"), runner))


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="needs the CUDA wheel's registry")
def test_an_op_with_no_gpu_kernel_is_found_inside_a_loop():
    def loop(x):
        return tf.while_loop(
            lambda i, x: i < 2,
            lambda i, x: (i + 1, tf.raw_ops.MatrixSolveLs(matrix=x, rhs=x @ x, l2_regularizer=0.0)),
            (0, x),
        )

    with placement.recorded() as graphs:
        staged(loop, "graph")(tf.eye(3))
    assert gpu_kernels.without_gpu_kernel(graphs) == {"MatrixSolveLs float32"}


def test_training_on_two_devices_equals_training_on_one(tfconform):
    run = tfconform("check", "-n0", "--logical-cpus=2", "checks/devices/test_distribute.py")
    assert "PASS: 2 passed" in run.stdout
