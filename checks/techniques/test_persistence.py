"""Checkpoints, SavedModels and TensorBoard logs hold what went into them."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tensorflow as tf
from sklearn import datasets
from sklearn.base import clone
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from checks.techniques.support import flat
from reference import CNNClassifier, MLPClassifier
from reference.checkpoints import Checkpoint
from tfconform import tolerance
from tfconform.plugin.judging import Compare

pytestmark = pytest.mark.usefixtures("device")
X, Y = datasets.load_iris(return_X_y=True)
EPOCHS = 4


class KilledError(Exception):
    pass


@pytest.mark.api("tf.while_loop")
def test_mlp_checkpoint_resumes(
    mode: str, seed: int, compare: Compare, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    """Stopped half-way, with the optimizer's state, dropout and the schedule all under way."""
    model = MLPClassifier(
        8, dropout=0.2, epochs=EPOCHS, batch_size=50, mode=mode, random_state=seed
    )
    whole, save, saved = clone(model).fit(X, Y), Checkpoint.save, []

    def save_and_die(checkpoint: Checkpoint, progress: Any, rng: Any) -> None:
        save(checkpoint, progress, rng)
        saved.append(progress.epoch)
        if progress.epoch == EPOCHS // 2:
            raise KilledError

    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    with pytest.raises(KilledError):
        model.set_params(checkpoint=tmp_path / "run.npz").fit(X, Y)
    model.fit(X, Y)
    compare(saved, np.arange(EPOCHS) + 1, what="epochs run")
    # Not exactly: a GPU's sums need not repeat.
    compare(flat(model.model_), flat(whole.model_), tolerance.normwise(), what="weight")


@pytest.mark.api("tf.saved_model.save", "tf.saved_model.load")
@pytest.mark.may_fall_back  # files are read on the host
@pytest.mark.parametrize("mode", ["graph"])
def test_cnn_saved_model(mode: str, seed: int, compare: Compare, tmp_path: Path) -> None:
    digits, labels = datasets.load_digits(return_X_y=True)
    model = CNNClassifier(4, batch_norm=True, epochs=1, mode="eager", random_state=seed)
    model.fit(digits[:300], labels[:300]).export(tmp_path)
    got = tf.saved_model.load(str(tmp_path))(tf.constant(digits[300:400], tf.float32))
    compare(
        got, model.predict_proba(digits[300:400]), tolerance.normwise(length=64), dtype="float32"
    )


@pytest.mark.api("tf.summary.scalar", "tf.summary.histogram", "tf.summary.graph")
@pytest.mark.may_fall_back  # and written there
@pytest.mark.parametrize("mode", ["eager"])
def test_mlp_tensorboard(mode: str, seed: int, compare: Compare, tmp_path: Path) -> None:
    """As TensorBoard's own reader sees them."""
    model = MLPClassifier(8, epochs=EPOCHS, log_dir=tmp_path, mode=mode, random_state=seed).fit(
        X, Y
    )
    log = EventAccumulator(str(tmp_path), {"tensors": 0}).Reload()

    def logged(tag: str) -> Any:
        return np.array([tf.make_ndarray(event.tensor_proto) for event in log.Tensors(tag)])

    compare([event.step for event in log.Tensors("loss")], np.arange(EPOCHS) + 1, what="step")
    compare(logged("loss"), model.loss_curve_, what="scalar")
    (starts, ends, counts), weights = logged("weights/0")[-1].T, model.model_.params["dense"][0][0]
    compare([starts[0], ends[-1]], [weights.min(), weights.max()], what="histogram's range")
    compare(counts, np.histogram(weights.astype(float), len(counts))[0], what="histogram's count")
    ops = [node.op for node in log.Graph().node]
    compare([ops.count("MatMul"), ops.count("Tanh")], [2, 1], what="ops in the graph")
