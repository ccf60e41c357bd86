from typing import Any

import pytest

from benchmarks.timing import Measure

_ROUNDS = {"quick": 5, "full": 15}


@pytest.fixture
def measure(benchmark: Any, request: pytest.FixtureRequest) -> Measure:
    """A benchmark that does not ask for `device` runs on the CPU."""
    device = request.getfixturevalue("device") if "device" in request.fixturenames else "CPU:0"
    return Measure(benchmark, _ROUNDS[request.config.option.level], device)
