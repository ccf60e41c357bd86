"""The environment record: what was judged, and nothing that says who or where."""

import json
import os
import platform
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from importlib import util
from typing import Any, TypeAlias

import cpuinfo
import joblib

from tfconform import __version__
from tfconform.exits import CannotJudgeError, last_line
from tfconform.processes import python_command
from tfconform.results import without_paths

Environment: TypeAlias = dict[str, Any]

VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_TF32_OVERRIDE",
    "OMP_NUM_THREADS",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "ONEDNN_MAX_CPU_ISA",
    "TF_DETERMINISTIC_OPS",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_USE_LEGACY_KERAS",
    "TF_XLA_FLAGS",
    "XLA_FLAGS",
)
_INSTRUCTION_SETS = re.compile(r"s+e\d|avx|amx|fma|f16c|neon|asimd|sve|bf16|i8mm")
_IMPORT_SECONDS = 300


def describe(label: str | None, logical_cpus: int = 1) -> tuple[Environment, str]:
    """Also return what TensorFlow logged as it started."""
    with ThreadPoolExecutor(1) as pool:
        processor = pool.submit(cpuinfo.get_cpu_info)  # a second, while the import takes three
        tensorflow, log = _probe_tensorflow(logical_cpus)
        cpu = processor.result()
    return {
        "tfconform": __version__,
        "time": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "label": label,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": {
            "model": cpu.get("brand_raw", platform.machine()),
            "cores": joblib.cpu_count(),
            "logical_cores": os.cpu_count() or 1,
            "instruction_sets": sorted(filter(_INSTRUCTION_SETS.match, cpu.get("flags", []))),
        },
        **tensorflow,
        "variables": {
            name: without_paths(os.environ[name]) for name in VARIABLES if name in os.environ
        },
    }, log


def _probe_tensorflow(logical_cpus: int) -> tuple[Environment, str]:
    """Ask in another process: a broken build can kill the one that imports it."""
    if util.find_spec("tensorflow") is None:
        raise CannotJudgeError(
            f"TensorFlow is not installed for {sys.executable}; "
            "name an environment that has it with --python, or install the [cpu] or [cuda] extra"
        )
    variables = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "TF_CPP_MIN_LOG_LEVEL": "0"}
    try:
        probe = subprocess.run(
            [*python_command(sys.executable, "tfconform.probe"), str(logical_cpus)],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_IMPORT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CannotJudgeError(f"TensorFlow took over {_IMPORT_SECONDS} s to start") from None
    if probe.returncode < 0:
        raise CannotJudgeError(f"TensorFlow fails to import: {signal.strsignal(-probe.returncode)}")
    if probe.returncode:
        raise CannotJudgeError(f"TensorFlow fails to import: {last_line(probe.stderr)}")
    return json.loads(last_line(probe.stdout)), probe.stderr
