"""A machine whose cards TensorFlow cannot all see gets no verdict, and is told why."""

from types import SimpleNamespace

import pynvml
import pytest

from tfconform import nvidia
from tfconform.exits import CannotJudgeError

FAKE_NVML = """
class NVMLError(Exception): pass
def nvmlInit(): pass
def nvmlShutdown(): pass
def nvmlDeviceGetCount(): return 1
"""


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def build(*, driven, on_bus=None, seen, cuda=True, log="", stated=None, **variables):
        for name in ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        cards = [("0x10de", "0x030200")] * (driven if on_bus is None else on_bus)
        for slot, (vendor, kind) in enumerate([*cards, ("0x10de", "0x040300"), ("0x1a03", "0x03")]):
            (tmp_path / str(slot)).mkdir()
            (tmp_path / str(slot) / "vendor").write_text(f"{vendor}\n")
            (tmp_path / str(slot) / "class").write_text(f"{kind}\n")

        def start():
            if driven is None:
                raise pynvml.NVMLError(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)

        monkeypatch.setattr(nvidia, "PCI_DEVICES", tmp_path)
        monkeypatch.setattr(pynvml, "nvmlInit", start)
        monkeypatch.setattr(pynvml, "nvmlShutdown", lambda: None)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: driven)
        environment = {"gpus": [{}] * seen, "build": {"is_cuda_build": cuda}}
        try:
            nvidia.require_every_card(environment, log, stated)
        except CannotJudgeError as error:
            return str(error)
        return None

    return build


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ({"driven": 1, "seen": 0, "cuda": False}, "has no CUDA"),
        ({"driven": 1, "seen": 0, "log": "Cannot dlopen some GPU libraries."}, "cannot load CUDA"),
        ({"driven": 1, "seen": 0, "log": "cudaErrorInsufficient INSUFFICIENT_DRIVER"}, "too old"),
        ({"driven": None, "on_bus": 2, "seen": 0}, "--gpus all"),
        ({"driven": 1, "seen": 0, "CUDA_VISIBLE_DEVICES": ""}, "hides them all"),
        ({"driven": 1, "seen": 0, "CUDA_VISIBLE_DEVICES": "-1"}, "hides them all"),
        ({"driven": 8, "seen": 7}, "sees 7 GPUs, but this machine has 8"),
        ({"driven": 7, "on_bus": 8, "seen": 7}, "the driver lists 7"),
        ({"driven": 8, "seen": 1, "CUDA_VISIBLE_DEVICES": "0,1"}, "sees 1 GPU,"),
        ({"driven": 7, "seen": 7, "stated": 8}, "--expect-gpus is 8"),
        ({"driven": 8, "seen": 8, "stated": 7}, "--expect-gpus is 7"),
    ],
)
def test_a_missing_card_is_named_with_its_cause(machine, setup, cause):
    assert cause in machine(**setup)


@pytest.mark.parametrize(
    "setup",
    [
        {"driven": None, "on_bus": 0, "seen": 0, "cuda": False, "CUDA_VISIBLE_DEVICES": "0"},
        {"driven": 8, "seen": 8},
        {"driven": 8, "seen": 7, "stated": 7},
        {"driven": 8, "seen": 2, "CUDA_VISIBLE_DEVICES": "3, GPU-8f2a,-1,4"},
        {"driven": 1, "on_bus": 8, "seen": 1, "NVIDIA_VISIBLE_DEVICES": "GPU-8f2a"},
        {"driven": None, "on_bus": 0, "seen": 1, "cuda": False},  # Apple's Metal
    ],
)
def test_a_whole_or_deliberately_masked_machine_is_judged(machine, setup):
    assert machine(**setup) is None


@pytest.mark.parametrize(
    ("reasons", "loads", "expected"),
    [
        (0x1, [0], None),
        (0x4, [100, 60, 0], None),  # our own work fading, under the ordinary power cap
        (0x0, [80] * 99, "is busy with another job"),
        (0x40, [0], "is throttled (too hot)"),
    ],
)
def test_a_disturbed_card(monkeypatch, reasons, loads, expected):
    readings = iter(loads)
    for name, answer in {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlDeviceGetHandleByPciBusId": str,
        "nvmlDeviceGetCurrentClocksThrottleReasons": lambda card: reasons,
        "nvmlDeviceGetUtilizationRates": lambda card: SimpleNamespace(gpu=next(readings)),
    }.items():
        monkeypatch.setattr(pynvml, name, answer)
    monkeypatch.setattr(nvidia, "_POLL_SECONDS", 0)
    assert nvidia.disturbance("0000:17:00.0") == expected


def test_an_unseen_card_gets_no_green_verdict(tfconform, tmp_path):
    (tmp_path / "pynvml.py").write_text(FAKE_NVML)
    machine = {"PYTHONPATH": tmp_path, "TFCONFORM_EXPECT_GPUS": "", "CUDA_VISIBLE_DEVICES": "9"}
    run = tfconform("check", **machine)
    assert run.returncode == 2
    assert "sees 0 GPUs, but this machine has 1" in run.stderr
    assert "--device cpu" in run.stderr
