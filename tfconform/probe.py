"""Import TensorFlow and print what it says of itself, as one line of JSON."""

import json
import os
import re
import sys
from typing import Any

from tfconform import fresh, nvidia
from tfconform.processes import kept_until_exit
from tfconform.results import without_paths


def facts(logical_cpus: int) -> dict[str, Any]:
    import numpy as np
    import tensorflow as tf
    from tensorflow.python.client import device_lib
    from tensorflow.python.util import _pywrap_util_port

    fresh.split_cpu(logical_cpus)
    described = " ".join(device.physical_device_desc for device in device_lib.list_local_devices())
    buses = iter(re.findall(r"pci bus id: ([\w:.]+)", described))
    build = dict(tf.sysconfig.get_build_info())
    keras = sys.modules[tf.keras.Model.__module__.partition(".")[0]]
    return {
        "tensorflow": tf.__version__,
        "keras": keras.__version__,
        "numpy": np.__version__,
        "build": json.loads(without_paths(json.dumps(build))) | {"git": tf.version.GIT_VERSION},
        "onednn": bool(_pywrap_util_port.IsMklEnabled()),
        "tf32": tf.config.experimental.tensor_float_32_execution_enabled(),
        "threads": {  # 0 leaves the choice to TensorFlow
            kind: int(os.environ.get(f"TF_NUM_{kind.upper()}OP_THREADS") or 0)
            for kind in ("intra", "inter")
        },
        "devices": [d.name.removeprefix("/device:") for d in tf.config.list_logical_devices()],
        "gpus": [
            {
                "name": details.get("device_name"),
                "compute_capability": details.get("compute_capability"),
                "driver": nvidia.driver_version() if tf.test.is_built_with_cuda() else None,
                "pci_bus_id": next(buses, None),
                "cuda": build.get("cuda_version"),
                "cudnn": build.get("cudnn_version"),
            }
            for gpu in tf.config.get_visible_devices("GPU")
            for details in [tf.config.experimental.get_device_details(gpu)]
        ],
    }


if __name__ == "__main__":
    try:
        with kept_until_exit():
            print(f"\n{json.dumps(facts(int(sys.argv[1])))}")
    except Exception as error:
        # TensorFlow wraps a failed import in a page of advice that buries the cause.
        cause = error.__context__ if "Traceback" in str(error) and error.__context__ else error
        sys.exit(f"{type(cause).__name__}: {' '.join(str(cause).split())[:300]}")
