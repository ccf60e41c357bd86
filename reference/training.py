"""The one training loop: mini-batch descent, an epoch a call, with the data kept on the device."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from reference import schedules
from reference.checkpoints import Checkpoint, History, Progress
from reference.descent import descend, shuffled_batches
from reference.feeds import Feed, OnDevice
from reference.modes import staged
from reference.objective import Batch, Model, Objective
from reference.optimizers import Optimizer
from reference.summaries import Summaries
from reference.tensors import Array

Place: TypeAlias = str | os.PathLike[str] | None

_DIVERGED_LOSS_RATIO = 10
_SECONDS_BEFORE_PROGRESS_BAR = 3


class DivergenceError(ValueError):
    """Training drove the loss up, not down."""


@dataclass(frozen=True)
class Phase:
    """A stretch of training with one optimizer."""

    optimizer: Optimizer
    learning_rate: float
    epochs: int
    schedule: schedules.Schedule = schedules.constant

    def rates(self, epoch: int, steps: int) -> Array:
        """That epoch's learning rates, one a step."""
        progress = (epoch + (np.arange(steps) + 0.5) / steps) / self.epochs
        return self.learning_rate * self.schedule(progress)


def train(
    objective: Objective,
    model: Model,
    data: Batch | Feed,
    phases: Sequence[Phase],
    *,
    batch_size: int,
    rng: np.random.Generator,
    mode: str,
    clip_norm: float | None = None,
    validation: Batch | None = None,
    patience: int = 5,
    untrained: Model | None = None,
    checkpoint: Place = None,
    log_dir: Place = None,
) -> tuple[Model, History]:
    """Minimise `objective` through each phase in turn.

    With `validation` data, a phase stops after `patience` epochs with no better validation loss
    and hands on the best model seen. When `model` is trained already, `untrained` is the
    yardstick for divergence. `checkpoint` is saved after each epoch, and resumed if it exists.
    """
    feed = OnDevice(data) if isinstance(data, tuple) else data
    probe, at, saved = feed.probe(), Progress(model, model), None
    untrained_loss = float(objective.loss(untrained or model, probe, None)[0])
    if checkpoint is not None:
        settings = {"batch_size": batch_size, "clip_norm": clip_norm, "patience": patience}
        identity = _identity(objective, model, feed, phases, settings, rng)
        saved = Checkpoint(Path(checkpoint).expanduser(), identity)
        at = saved.resume(at, rng)
    summaries = log_dir is not None and Summaries(log_dir, objective, model, probe)
    with progress_bar(sum(p.epochs for p in phases), "epoch", len(at.history.loss)) as bar:
        for phase in phases[at.phase :]:
            run = staged(descend, mode, objective, phase.optimizer, clip_norm)
            leaves = tf.nest.flatten(at.model.params)
            at.slots = at.slots or list(map(phase.optimizer.initial_slots, leaves))
            while at.epoch < phase.epochs and at.stale_epochs < patience:
                _one_epoch(run, at, feed, phase, batch_size, rng)
                _keep_the_best(at, objective, validation)
                if summaries:
                    summaries.write(at)
                if saved:
                    saved.save(at, rng)
                bar.set_postfix(loss=at.history.loss[-1], refresh=False)
                bar.update()
            at = Progress(at.best, at.best, phase=at.phase + 1, history=at.history)
    final_loss = float(objective.loss(at.model, probe, None)[0])
    _require_below(_DIVERGED_LOSS_RATIO * untrained_loss or math.inf, final_loss, at.history)
    return at.model, at.history


def progress_bar(total: int, unit: str, done: int = 0) -> "tqdm[Any]":
    """Shown only on a terminal, and only once the wait is long."""
    delay = _SECONDS_BEFORE_PROGRESS_BAR
    return tqdm(total=total, unit=unit, initial=done, delay=delay, leave=False, disable=None)


def _one_epoch(
    run: Any, at: Progress, feed: Feed, phase: Phase, batch_size: int, rng: np.random.Generator
) -> None:
    steps = [math.ceil(size / batch_size) for size in feed.sizes]
    dtype = tf.nest.flatten(at.model.params)[0].dtype.name
    rates = np.split(phase.rates(at.epoch, sum(steps)).astype(dtype), np.cumsum(steps)[:-1])
    losses = []
    for chunk, chunk_rates in zip(feed.chunks(rng), rates, strict=True):
        keys = rng.integers(2**64, size=len(chunk_rates), dtype=np.uint64)
        plan = shuffled_batches(rng, len(chunk[0]), len(chunk_rates)), chunk_rates, keys
        at.model, at.slots, loss = run(at.model, at.slots, chunk, *map(tf.constant, plan))
        losses.append(float(loss))
    at.epoch += 1
    at.history.loss.append(float(np.average(losses, weights=steps)))
    _require_below(math.inf, at.history.loss[-1], at.history)


def _keep_the_best(at: Progress, objective: Objective, validation: Batch | None) -> None:
    if validation is None:
        at.best = at.model
        return
    loss, earlier = float(objective.loss(at.model, validation, None)[0]), at.history.validation_loss
    at.stale_epochs += 1
    if loss < min(earlier, default=math.inf):
        at.best, at.stale_epochs = at.model, 0
    earlier.append(loss)


def _identity(
    objective: Any,
    model: Model,
    feed: Feed,
    phases: Sequence[Phase],
    settings: dict[str, Any],
    rng: np.random.Generator,
) -> dict[str, dict[str, Any]]:
    """All that decides the result. The mode and the device do not."""
    leaves = tf.nest.flatten(model)
    shapes = {"shapes": [leaf.shape.as_list() for leaf in leaves], "dtype": leaves[0].dtype.name}
    recipe = {
        "optimizer": [repr(phase.optimizer) for phase in phases],
        "learning_rate": [phase.learning_rate for phase in phases],
        "epochs": [phase.epochs for phase in phases],
        "schedule": [phase.schedule.__name__ for phase in phases],
    }
    return {
        "architecture": {"kind": type(objective).__name__, **asdict(objective), **shapes},
        "settings": settings | recipe,
        "data": {"samples": sum(feed.sizes), "checksum": feed.checksum()},
        "seed": {"state": rng.bit_generator.state["state"]["state"] % 2**32},
    }


def _require_below(limit: float, loss: float, history: History) -> None:
    if not loss < limit:  # NaN fails every comparison
        raise DivergenceError(
            f"training diverged: the loss reached {loss:.3g} in epoch {len(history.loss)}. "
            "Lower learning_rate, or set clip_norm."
        )
