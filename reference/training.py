"""The one training loop: mini-batch descent, an epoch a call, with the data kept on the device."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from reference import schedules
from reference.modes import staged
from reference.objective import Batch, Model, Objective
from reference.optimizers import Optimizer, Slots, clip_by_global_norm
from reference.tensors import Array

_PROBE_SAMPLES = 512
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

    def rates(self, steps_per_epoch: int) -> Iterator[Array]:
        """Yield each epoch's learning rates, one a step."""
        for epoch in range(self.epochs):
            progress = (epoch + (np.arange(steps_per_epoch) + 0.5) / steps_per_epoch) / self.epochs
            yield self.learning_rate * self.schedule(progress)


@dataclass
class History:
    """One entry an epoch."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    objective: Objective,
    model: Model,
    data: Batch,
    phases: Sequence[Phase],
    *,
    batch_size: int,
    rng: np.random.Generator,
    mode: str,
    clip_norm: float | None = None,
    validation: Batch | None = None,
    patience: int = 5,
    untrained: Model | None = None,
) -> tuple[Model, History]:
    """Minimise `objective` through each phase in turn.

    With `validation` data, a phase stops after `patience` epochs with no better validation loss
    and hands on the best model seen. When `model` is trained already, `untrained` is the
    yardstick for divergence.
    """
    samples, dtype = len(data[0]), tf.nest.flatten(model.params)[0].dtype
    steps = math.ceil(samples / batch_size)
    history, best_loss, best = History(), math.inf, model
    probe = tuple(column[:: math.ceil(samples / _PROBE_SAMPLES)] for column in data)
    untrained_loss = float(objective.loss(untrained or model, probe, None)[0])
    epochs = sum(phase.epochs for phase in phases)
    with tqdm(
        total=epochs, unit="epoch", delay=_SECONDS_BEFORE_PROGRESS_BAR, leave=False, disable=None
    ) as bar:
        for phase in phases:
            epoch = staged(_epoch, mode, objective, phase.optimizer, clip_norm)
            slots = [phase.optimizer.initial_slots(p) for p in tf.nest.flatten(model.params)]
            stale_epochs = 0
            for rates in phase.rates(steps):
                keys = rng.integers(2**64, size=steps, dtype=np.uint64)
                plan = shuffled_batches(rng, samples, steps), rates.astype(dtype.name), keys
                model, slots, loss = epoch(model, slots, data, *map(tf.constant, plan))
                history.loss.append(float(loss))
                _require_below(math.inf, history.loss[-1], len(history.loss))
                bar.set_postfix(loss=history.loss[-1], refresh=False)
                bar.update()
                if validation is None:
                    best = model
                    continue
                history.validation_loss.append(float(objective.loss(model, validation, None)[0]))
                stale_epochs += 1
                if history.validation_loss[-1] < best_loss:
                    best_loss, best, stale_epochs = history.validation_loss[-1], model, 0
                if stale_epochs >= patience:
                    break
            model = best
    final_loss = float(objective.loss(model, probe, None)[0])
    _require_below(_DIVERGED_LOSS_RATIO * untrained_loss or math.inf, final_loss, len(history.loss))
    return model, history


def shuffled_batches(rng: np.random.Generator, samples: int, steps: int) -> Array:
    """Deal every sample into `steps` equal batches; a short last batch borrows from the first.

    A batch of another size would cost a second compilation.
    """
    return np.resize(rng.permutation(samples), (steps, math.ceil(samples / steps)))


def _epoch(
    objective: Objective,
    optimizer: Optimizer,
    clip_norm: float | None,
    model: Model,
    slots: list[Slots],
    data: Batch,
    batches: tf.Tensor,
    rates: tf.Tensor,
    keys: tf.Tensor,
) -> tuple[Model, list[Slots], tf.Tensor]:
    steps = batches.shape[0]

    def step(
        index: tf.Tensor, model: Model, slots: list[Slots], total: tf.Tensor
    ) -> tuple[tf.Tensor, Model, list[Slots], tf.Tensor]:
        rows, rate, key = (tf.gather(plan, index) for plan in (batches, rates, keys))
        batch = data if steps == 1 else tuple(tf.gather(column, rows) for column in data)
        loss, gradients, buffers = objective.gradients(model, batch, key)
        gradients = tf.nest.flatten(gradients)
        if clip_norm is not None:
            gradients = clip_by_global_norm(gradients, clip_norm)
        moves = [optimizer.step(g, s, rate) for g, s in zip(gradients, slots, strict=True)]
        moved = [
            p - move for p, (move, _) in zip(tf.nest.flatten(model.params), moves, strict=True)
        ]
        model = Model(tf.nest.pack_sequence_as(model.params, moved), buffers)
        return index + 1, model, [new_slots for _, new_slots in moves], total + loss

    start = tf.constant(0), model, slots, tf.zeros([], rates.dtype)
    _, model, slots, total = tf.while_loop(lambda index, *_: index < steps, step, start)
    return model, slots, total / steps


def _require_below(limit: float, loss: float, epoch: int) -> None:
    if not loss < limit:  # NaN fails every comparison
        raise DivergenceError(
            f"training diverged: the loss reached {loss:.3g} in epoch {epoch}. "
            "Lower learning_rate, or set clip_norm."
        )
