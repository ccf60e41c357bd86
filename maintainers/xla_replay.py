"""Run an exported batch through JAX, on its CPU and on any GPU. TensorFlow is not needed.

python maintainers/xla_replay.py batch.npz replayed.npz
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import jax
import jax.extend
import numpy as np

_ROUNDS = 5


def compile_for(device: Any, text: str) -> Any:
    try:
        return jax.extend.backend.get_backend(device.platform).compile_and_load(text, [device])
    except jax.errors.JaxRuntimeError as error:
        return error


def timed(executable: Any, device: Any, inputs: list[Any]) -> tuple[list[Any], float]:
    """The first round warms up. The inputs are on the device before the clock starts."""
    arguments, seconds = jax.block_until_ready(jax.device_put(inputs, device)), []
    for _ in range(1 + _ROUNDS):
        start = time.perf_counter()
        outputs = jax.block_until_ready(executable.execute(arguments))
        seconds.append(time.perf_counter() - start)
    return outputs, median(seconds[1:])


def main(batch_path: str, replayed_path: str) -> None:
    jax.config.update("jax_enable_x64", True)
    runs: dict[str, dict[str, Any]] = {}
    arrays: dict[str, Any] = {}
    with np.load(batch_path) as batch:
        manifest = json.loads(batch["manifest"].item())
        for device in {jax.devices("cpu")[0], jax.devices()[0]}:
            texts = list({entry["stablehlo"] for entry in manifest})
            with ThreadPoolExecutor() as pool:  # all before any timing, which it would disturb
                compiled = list(pool.map(compile_for, [device] * len(texts), texts))
            executables = dict(zip(texts, compiled, strict=True))
            for number, entry in enumerate(manifest):
                run = runs.setdefault(entry["name"], {}).setdefault(device.device_kind, {})
                executable = executables[entry["stablehlo"]]
                inputs = [batch[f"{number}.{index}"] for index in range(entry["inputs"])]
                try:
                    if isinstance(executable, Exception):
                        raise executable
                    outputs, run["seconds"] = timed(executable, device, inputs)
                except jax.errors.JaxRuntimeError as error:
                    run["error"] = str(error)[:200]
                    continue
                run["outputs"] = [f"{device.platform}.{number}.{i}" for i in range(len(outputs))]
                arrays |= dict(zip(run["outputs"], map(np.asarray, outputs), strict=True))
    np.savez_compressed(replayed_path, manifest=np.bytes_(json.dumps(runs)), **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
