"""The commands, run as a user runs them."""

import json
import os
import platform
import shlex
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest

MLP, REGRESSION = "checks/techniques/test_mlp.py", "checks/techniques/test_regression.py"
ONE_CHECK = f"{MLP}::test_mlp_one_sample_at_a_time[eager-CPU:0]"
WRONG_BIAS = """
import pytest

@pytest.fixture(autouse=True)
def wrong_bias(monkeypatch):
    monkeypatch.setattr("tensorflow.nn.bias_add", lambda x, bias: 1.001 * x + bias)
"""


def only_line(run):
    assert run.returncode == 2, run.stdout + run.stderr
    (line,) = run.stderr.strip().splitlines()
    return line


def test_help_imports_neither_tensorflow_nor_the_suite(tfconform):
    run = tfconform("check", "--help", PYTHONPROFILEIMPORTTIME=1)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "--python" in run.stdout
    assert "tfconform.cli" in imported
    assert not imported & {"tensorflow", "reference", "fixtures", "checks", "benchmarks"}


def test_check_ignores_its_folder_and_writes_an_anonymous_result(tfconform, tmp_path):
    for name in ("conftest.py", "reference.py", "tensorflow.py", "pytest.ini"):
        (tmp_path / name).write_text("raise SystemExit(9)")
    selection = "-n0", MLP, "checks/techniques/test_softmax.py", "-k", "one_sample or softmax_iris"
    run = tfconform("check", *selection, "--json", "r.json", "--label", "[b]", SECRET="hunter2")
    assert (run.returncode, run.stderr) == (0, "")
    assert "at least 95.00%" in run.stdout
    assert "PASS: 4 passed, 0 failed" in run.stdout
    assert len(list(tmp_path.iterdir())) == 5

    text = (tmp_path / "r.json").read_text()
    assert not [s for s in (f'"{platform.node()}"', str(Path.home()), "hunter2") if s in text]
    result = json.loads(text)
    assert (result["format"], result["environment"]["label"]) == (1, "[b]")
    first, *_, iris = result["checks"]
    assert (first["id"], first["device"], first["mode"]) == (ONE_CHECK, "CPU:0", "eager")
    assert 0 < first["margin"] < 1
    assert "tf.math.sigmoid" in first["api"]
    assert iris["measured"] >= iris["target"] == 0.95


def test_a_wrong_answer_fails_and_its_rerun_command_repeats_it(tfconform, tmp_path, described):
    (tmp_path / "plant.py").write_text(WRONG_BIAS)
    plant = "-n0", "-p", "plant", described
    first = tfconform(
        "check", MLP, "-k=one_sample", "--mode=graph", "--seed=5", *plant, PYTHONPATH="."
    )
    assert first.returncode == 1
    detail, rerun = first.stdout.partition("FAILED")[2].splitlines()[1:3]
    assert all(word in detail for word in (" at [", "expected", "got", "allowed"))
    again = tfconform(*shlex.split(rerun)[2:], *plant, PYTHONPATH=".")
    assert detail in again.stdout
    assert "FAIL: 0 passed, 1 failed" in again.stdout


def test_bench_writes_pytest_benchmarks_format(tfconform, tmp_path):
    run = tfconform("bench", "benchmarks/test_techniques.py::test_softmax", "--json", "b.json")
    assert (run.returncode, run.stderr) == (0, "")
    assert "< 7.50%" in run.stdout
    result = json.loads((tmp_path / "b.json").read_text())
    (entry,) = result["benchmarks"]
    assert entry["group"] == "softmax"
    assert min(entry["stats"]["data"]) > 0
    assert {"first_call_seconds", "steady_seconds", "peak_bytes"} <= set(entry["extra_info"])
    assert entry["extra_info"]["implementation"] == "reference"
    assert entry["extra_info"]["quality"] < 0.075
    assert "tensorflow" in result["machine_info"]
    assert "node" not in result["machine_info"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "--device", "tpu"], "no device 'tpu'"),
        (["check", "-n1", MLP, "-k", "no_such_check"], "nothing matches"),
        (["check", "-n1", ONE_CHECK.replace("eager", "lazy")], "no check has that id"),
        (["check", "-n1", MLP, "-k", "and and"], "Wrong expression"),
        (["check", "--json", "absent/r.json"], "cannot write"),
        (["bench", "--json", "."], "cannot write"),
        (["check", "--level", "most"], "invalid choice"),
        (["check", "--no-such-option"], "unrecognized arguments"),
        (["check", "--python", "absent"], "no such interpreter"),
        ([], "required"),
    ],
)
def test_bad_usage_gets_one_line(tfconform, arguments, cause, described):
    arguments = [*arguments, described] if arguments else []
    assert cause in only_line(tfconform(*arguments))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise ImportError('libcudart.so: cannot open')", "libcudart.so: cannot open"),
        ("import os, signal; os.kill(os.getpid(), signal.SIGILL)", "Illegal instruction"),
    ],
)
def test_a_broken_tensorflow_gets_one_line(tfconform, tmp_path, source, cause):
    (tmp_path / "tensorflow.py").write_text(source)
    line = only_line(tfconform("check", PYTHONPATH=tmp_path))
    assert "TensorFlow fails to import" in line
    assert cause in line


def test_no_tensorflow_gets_one_line(tfconform, tmp_path):
    venv.create(tmp_path / "empty", symlinks=True)
    assert "TensorFlow is not installed" in only_line(tfconform("check", "--python", "empty"))


def test_missing_data_is_no_pass(tfconform, tmp_path, described):
    selection = "-n0", "--level=full", "--mode=eager", "-k", "Norris or one_sample", described
    run = tfconform("check", MLP, REGRESSION, *selection, TFCONFORM_DATA=tmp_path)
    assert run.returncode == 2
    assert "1 skipped: TFCONFORM_DATA lacks nist-strd/Norris.dat" in run.stdout


@pytest.mark.skipif("TFCONFORM_DATA" not in os.environ, reason="needs `tfconform fetch`")
def test_nist_problems_pass(tfconform, described):
    run = tfconform(
        "check",
        "-n0",
        "--level=full",
        "--mode=eager",
        REGRESSION,
        "-k",
        "regression_nist",
        described,
    )
    assert "PASS: 11 passed" in run.stdout


def test_benchmarks_refuse_to_share_the_machine(tfconform, described):
    run = tfconform("bench", "-n1", "benchmarks/test_kernels.py", "-k=fft-1-", described)
    assert run.returncode == 2
    assert "drop -n" in run.stdout


CTRL_C = """
import contextlib, signal, types, pytest

def plainly():
    signal.raise_signal(signal.SIGINT)

def swallowed():
    with contextlib.suppress(KeyboardInterrupt):
        plainly()

between_lines = types.FunctionType(plainly.__code__.replace(co_linetable=b""), globals())

def test_passes():
    assert plainly

@pytest.mark.parametrize("press", [plainly, swallowed, between_lines], ids="abc")
def test_pressed(press):
    press()
"""


@pytest.mark.parametrize("landing", "abc", ids=["plainly", "swallowed", "between_lines"])
def test_ctrl_c_leaves_the_earlier_result(tmp_path, described, landing):
    earlier, tests = tmp_path / "r.json", tmp_path / "test_own.py"
    earlier.write_text("earlier")
    tests.write_text(CTRL_C)
    command = [sys.executable, "-m", "tfconform.run_pytest", "-p", "tfconform.plugin", described]
    run = subprocess.run(
        [*command, f"{tests}::test_passes", f"{tests}::test_pressed[{landing}]", "--json", earlier],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert run.stderr.endswith("interrupted; no result file was written or changed\n")
    assert (run.returncode, earlier.read_text()) == (2, "earlier")


def test_the_fixtures_serve_a_users_own_tests(tmp_path):
    (tmp_path / "test_own.py").write_text(
        "def test_third(device, mode, compare):\n"
        "    import tensorflow as tf\n"
        "    compare(tf.constant(1.0) / 3, 0.3333 if mode == 'xla' else 1 / 3)\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "tfconform.plugin"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "FAIL: 2 passed, 1 failed" in run.stdout
