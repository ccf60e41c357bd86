"""Multiply each check by device and mode, and keep those that the level asks for."""

import zlib
from pathlib import Path

import numpy as np
import pytest

from tfconform.options import MODES
from tfconform.plugin.subject import SUBJECT

_MARKERS = (
    "full: runs only at --level full",
    "peer: another library's benchmark, which runs only with --peers",
    "user_model: runs only with --model, and then nothing else does",
    "exchange: runs only when `compare` is given two interpreters",
    "fastest(mode): runs in this mode alone, unless --mode leaves it out",
    "own_modes: its module's pytest_generate_tests sets mode",
    "own_devices: its module's pytest_generate_tests sets device",
    "api(*names): the TensorFlow names that a check exercises",
)


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    own = {
        name.strip()
        for marker in metafunc.definition.iter_markers("parametrize")
        for names in marker.args[:1]
        for name in (names.split(",") if isinstance(names, str) else names)
    }
    wanted = set(metafunc.fixturenames) - own
    if "mode" in wanted and not metafunc.definition.get_closest_marker("own_modes"):
        modes = [mode for mode in MODES if mode in (metafunc.config.option.mode or MODES)]
        if fastest := metafunc.definition.get_closest_marker("fastest"):
            modes = [fastest.args[0] if fastest.args[0] in modes else modes[-1]]
        metafunc.parametrize("mode", modes)
    if "device" in wanted and not metafunc.definition.get_closest_marker("own_devices"):
        metafunc.parametrize("device", metafunc.config.stash[SUBJECT].devices, indirect=True)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    other = collection_path.match("test_*.py") and collection_path.name != "test_user_model.py"
    return (config.option.model and other) or None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    option = config.option
    unwanted = {"full": option.level != "full", "peer": not option.peers}
    unwanted |= {"user_model": not option.model, "exchange": not option.exchange}
    kept: list[pytest.Item] = []
    dropped: list[pytest.Item] = []
    for item in items:
        mode = item.callspec.params.get("mode") if hasattr(item, "callspec") else None
        other_mode = mode in MODES and mode not in (config.option.mode or MODES)
        marked = any(unwanted.get(marker.name) for marker in item.iter_markers())
        (dropped if other_mode or marked else kept).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=dropped)


@pytest.fixture
def seed(request: pytest.FixtureRequest) -> int:
    """Derived from `--seed` and the test function's name, so every device and mode shares it."""
    return zlib.crc32(f"{request.node.originalname} {request.config.option.seed}".encode())


@pytest.fixture
def rng(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed)
