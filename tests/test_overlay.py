"""A built wheel, with no TensorFlow of its own, judges another environment and leaves it alone."""

import platform
import subprocess
from pathlib import Path

from uv import find_uv_bin

from tfconform.overlay import held_packages

TENSORFLOW = "tensorflow-cpu" if platform.machine() == "x86_64" else "tensorflow"


def uv(*arguments):
    subprocess.run([find_uv_bin(), *map(str, arguments), "--quiet"], check=True)


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_a_wheel_judges_a_bare_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("UV_COMPILE_BYTECODE", raising=False)
    uv("build", "--wheel", "--out-dir", tmp_path, Path(__file__).parents[1])
    tool, subject = tmp_path / "tool", tmp_path / "subject"
    for folder, package in [(tool, *tmp_path.glob("*.whl")), (subject, f"{TENSORFLOW}==2.15.1")]:
        uv("venv", "--python=3.11", folder)
        uv("pip", "install", "--no-config", "--python", folder, package)
    before = snapshot(subject)

    def tfconform(*arguments):
        command = [tool / "bin" / "tfconform", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    alone = tfconform("check")
    assert alone.returncode == 2
    assert "TensorFlow is not installed" in alone.stderr
    selection = "checks/techniques/test_persistence.py::test_mlp_tensorboard"
    run = tfconform("check", "--python", subject, "-n0", selection)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "TensorFlow 2.15.1, Keras 2.15.0, NumPy 1.26.4" in run.stdout
    assert snapshot(subject) == before


def test_only_what_tensorflow_needs_is_held():
    packages = [
        ("tf_nightly", "2.23", ["Keras>=3", "pandas; extra == 'all'"]),
        ("keras", "3.1", ["rich"]),
        *((name, "1.0", []) for name in ("rich", "numpy", "pandas", "pytest")),
    ]
    survey = {"packages": packages, "tensorflow_packages": ["tf_nightly"]}
    assert held_packages(survey) == {"tf-nightly", "keras", "rich", "numpy"}
