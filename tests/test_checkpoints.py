"""Killed training resumes to the same result, and a wrong checkpoint is refused and left alone."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from sklearn import datasets
from sklearn.base import clone

from checks.techniques.support import flat
from reference import Autoencoder, CheckpointError, MLPClassifier, RecurrentRegressor

X, Y = datasets.load_iris(return_X_y=True)
SETTINGS = {
    "dropout": 0.1,
    "batch_norm": True,
    "epochs": 6,
    "finish_epochs": 3,
    "early_stopping": True,
}
MODEL = MLPClassifier(4, mode="eager", **SETTINGS)
KILLED = f"""
import os, sys
from sklearn.datasets import load_iris
from reference import MLPClassifier

saves = iter(range(7, -1, -1))
os.fsync = lambda file: next(saves) or os.kill(os.getpid(), 9)  # in the middle of a save
model = MLPClassifier(4, mode="eager", checkpoint=sys.argv[1], **{SETTINGS})
model.fit(*load_iris(return_X_y=True))
"""


@pytest.fixture
def checkpoint(tmp_path):
    clone(MODEL).set_params(checkpoint=tmp_path / "run.npz").fit(X, Y)
    return tmp_path / "run.npz"


def test_a_killed_process_resumes_to_the_same_result(tmp_path):
    path = tmp_path / "new" / "run.npz"
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    resumed = clone(MODEL).set_params(checkpoint=path).fit(X, Y)
    whole = clone(MODEL).set_params(random_state=0).fit(X, Y)
    assert np.array_equal(flat(resumed.model_), flat(whole.model_))
    assert resumed.validation_loss_curve_ == whole.validation_loss_curve_


def test_a_format_1_checkpoint_still_resumes(tmp_path):
    """Saved after three of the six epochs."""
    path = shutil.copy(Path(__file__).with_name("stored") / "checkpoint-1.npz", tmp_path)
    model = MLPClassifier(4, epochs=6, standardize=False, mode="eager", random_state=0)
    resumed = clone(model).set_params(checkpoint=path).fit(X, Y)
    np.testing.assert_allclose(flat(resumed.model_), flat(model.fit(X, Y).model_), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hidden_layer_sizes": 5}, r"another architecture \(hidden \[4\], not \[5\]\)"),
        ({"activation": "relu"}, "another architecture"),
        ({"epochs": 7}, "other training settings"),
        ({"early_stopping": False, "learning_rate": 0.015 / 4}, "other data"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused(checkpoint, change, cause):
    before = checkpoint.read_bytes()
    with pytest.raises(CheckpointError, match=cause):
        clone(MODEL).set_params(checkpoint=checkpoint, **change).fit(X, Y)
    assert checkpoint.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b"",
        lambda b: b.replace(b"arr_3", b"arr_x"),
        lambda b: b.replace(b"'<f4'", b"'<i4'"),
    ],
)
def test_a_damaged_checkpoint_is_refused(checkpoint, damage):
    checkpoint.write_bytes(damaged := damage(checkpoint.read_bytes()))
    with pytest.raises(CheckpointError, match="is damaged"):
        clone(MODEL).set_params(checkpoint=checkpoint).fit(X, Y)
    assert checkpoint.read_bytes() == damaged


@pytest.mark.parametrize(
    ("model", "x", "y", "method"),
    [
        (MLPClassifier(4), X, Y, "predict_proba"),
        (Autoencoder(2), X, None, "transform"),
        (RecurrentRegressor(), X, Y, "predict"),
        (RecurrentRegressor(), X.reshape(-1, 2, 2), X.reshape(-1, 2, 2), "predict"),
        (RecurrentRegressor(), X, X.reshape(-1, 2, 2), "predict"),
    ],
)
def test_an_export_gives_the_same_answers(model, x, y, method, tmp_path):
    model.set_params(epochs=1, mode="eager").fit(x, y).export(tmp_path)
    served = tf.saved_model.load(str(tmp_path)).signatures["serving_default"](
        x=tf.constant(x, "float32")
    )
    np.testing.assert_allclose(*served.values(), getattr(model, method)(x), atol=1e-5)
