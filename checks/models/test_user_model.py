"""The model named by --model gives the same outputs in every mode, device and version."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from checks.models import loading, truth
from tfconform.plugin.judging import Compare

pytestmark = [pytest.mark.user_model, pytest.mark.api("tf.function"), pytest.mark.may_fall_back]


@pytest.fixture
def files(pytestconfig: pytest.Config) -> tuple[Path, Path]:
    return Path(pytestconfig.option.model), Path(pytestconfig.option.inputs)


@pytest.fixture
def expected(files: tuple[Path, Path]) -> truth.Truth:
    return truth.of(*files)


@pytest.mark.usefixtures("device")
def test_model(
    mode: str, files: tuple[Path, Path], expected: truth.Truth, compare: Compare
) -> None:
    model = loading.load(*files)
    try:
        outputs = model.outputs(mode)
    except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):
        if mode == "xla":
            pytest.skip("XLA cannot compile this model")
        raise
    what = f"output differs between modes: {mode} against eager on the CPU,"
    compare.check.margin = expected.margin(outputs, what)


@pytest.mark.exchange
def test_model_across_versions(
    expected: truth.Truth, compare: Compare, pytestconfig: pytest.Config
) -> None:
    """The base version leaves its outputs, and the new one is held to them."""
    path = Path(pytestconfig.option.exchange, "outputs.npz")
    plain = [each.astype(bytes) if each.dtype == object else each for each in expected.outputs]
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        np.savez(path, *plain)
    with np.load(path) as saved:
        earlier = expected._replace(outputs=list(saved.values()))
    compare.check.margin = earlier.margin(plain, "output differs between versions:")
