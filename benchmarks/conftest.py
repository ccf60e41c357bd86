from typing import Any

import pytest

_ROUNDS = {"quick": 5, "full": 15}


@pytest.fixture
def measure(benchmark: Any, request: pytest.FixtureRequest) -> Any:
    """A benchmark that does not ask for `device` runs on the CPU."""
    # Not at the top: pytest loads this file before we have made sure that TensorFlow imports.
    from benchmarks.timing import Measure

    device = request.getfixturevalue("device") if "device" in request.fixturenames else "CPU:0"
    return Measure(benchmark, _ROUNDS[request.config.option.level], device)
