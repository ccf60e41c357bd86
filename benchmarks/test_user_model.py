"""The model named by --model, on every device and in every mode."""

from functools import partial
from pathlib import Path
from typing import Any

import pytest
import tensorflow as tf

from benchmarks.timing import Measure, Workload
from checks.models import loading, truth
from tfconform.placement import MisplacedError

pytestmark = pytest.mark.user_model


def test_model(mode: str, device: str, measure: Measure, pytestconfig: pytest.Config) -> None:
    files = Path(pytestconfig.option.model), Path(pytestconfig.option.inputs)
    expected, model = truth.of(*files), loading.load(*files)
    rounded = (
        not device.startswith("CPU") and tf.config.experimental.tensor_float_32_execution_enabled()
    )
    # TF32 has float16's mantissa.
    dtype = "float16" if rounded and expected.dtype == "float32" else expected.dtype

    def verify(outputs: Any) -> dict[str, Any]:
        return {"margin": expected.margin(loading.arrays(outputs), "output", dtype)}

    run, size = partial(model.function(mode), model.inputs), files[1].stat().st_size
    try:
        workload = Workload(
            group=f"model/{files[0].name}",
            revision=1,
            run=run,
            verify=verify,
            facts={"data_bytes": size},
        )
        measure.time(workload, mode)
    except MisplacedError as error:  # their model's ops are not ours to declare
        pytest.skip(str(error))
    except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):
        if mode == "xla":
            pytest.skip("XLA cannot compile this model")
        raise
