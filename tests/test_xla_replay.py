"""Export, replay and report, on JAX's CPU back end."""

import json
import subprocess

import numpy as np
import tensorflow as tf
from uv import find_uv_bin

from maintainers import xla_export

SELECTION = r"^softmax_epoch|^conv2d/|^svd/|^matmul\(x,y\)$|^exp\(x\)$"
WITH_JAX = ["run", "--quiet", "--no-project", "--isolated", "--python=3.12", "--with=jax==0.11.2"]


def test_a_replay_meets_the_tolerances_and_a_spoiled_one_does_not(tmp_path, capsys, request):
    request.addfinalizer(lambda: tf.config.experimental.enable_tensor_float_32_execution(True))
    batch, replayed = tmp_path / "batch.npz", tmp_path / "replayed.npz"
    xla_export.export(batch, SELECTION)
    script = xla_export.__file__.replace("xla_export", "xla_replay")
    subprocess.run([find_uv_bin(), *WITH_JAX, "python", script, batch, replayed], check=True)

    def margins():
        capsys.readouterr()
        xla_export.report(replayed, SELECTION)
        return [json.loads(line)["cpu"]["margin"] for line in capsys.readouterr().out.splitlines()]

    sound = margins()
    assert len(sound) == 9
    assert max(sound) <= 1
    with np.load(replayed) as file:
        arrays = {key: file[key] if key == "manifest" else file[key] * 1.01 for key in file}
    np.savez(replayed, **arrays)
    assert min(margins()) > 1
