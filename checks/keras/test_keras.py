"""Each Keras entry, on every input class that fits, against its oracle."""

import pytest

from checks.engine import matrix
from checks.engine.judge import Judge
from checks.engine.op import Op
from checks.keras import layers, losses, metrics, models, optimizers

OPS = layers.OPS + optimizers.OPS + losses.OPS + metrics.OPS + models.OPS


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    matrix.parametrize(metafunc, OPS)


@pytest.mark.own_modes
def test_keras(op: Op, dtype: str, mode: str, backend: str | None, judge: Judge) -> None:
    matrix.hold_to_oracle(op, judge)
