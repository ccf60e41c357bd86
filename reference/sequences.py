"""A recurrent network's arithmetic: a cell unrolled over time, and a projection of its outputs."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reference.activations import LINEAR
from reference.cells import CELLS, Gates, State, Weights
from reference.layers import dense
from reference.losses import penalty
from reference.objective import Batch, Model, Objective
from reference.tensors import Tree


@dataclass(frozen=True, kw_only=True)
class RecurrentNet(Objective):
    """Sequences are (samples, steps, features). The loss is the mean squared error."""

    cell: str
    units: int
    every_step: bool = False  # project each step's output, and not only the last
    repeats: int | None = None  # the input is one vector, shown this many times
    l2: float = 0.0

    def initial(self, rng: np.random.Generator, features: int, outputs: int, steps: int) -> Model:
        cell, units = CELLS[self.cell], self.units
        # Chrono initialisation (Tallec and Ollivier): each unit starts with a memory of its own
        # length, up to the whole sequence, so that gradients reach the first step from the start.
        memory = np.log(rng.uniform(1, max(steps, 2), units))
        params = {
            "kernel": np.hstack(
                [LINEAR.initial_layer(rng, features, units)[0] for _ in cell.memory]
            ),
            # Orthogonal, so that the state neither swells nor fades as it goes round.
            "loop": np.hstack(
                [np.linalg.qr(rng.normal(size=(units,) * 2))[0] for _ in cell.memory]
            ),
            "bias": np.concatenate([sign * memory for sign in cell.memory]),
            "projection": LINEAR.initial_layer(rng, units, outputs),
        }
        return Model(params | ({"peepholes": np.zeros((3, units))} if cell.peepholes else {}))

    def step(self, weights: Weights, state: State, x: tf.Tensor) -> tuple[State, Gates]:
        return CELLS[self.cell].step(dense(x, weights["kernel"], weights["bias"]), state, weights)

    def start(self, x: tf.Tensor) -> State:
        samples = x.shape[0] or tf.shape(x)[0]  # XLA needs it fixed; an export leaves it open
        return (tf.zeros([samples, self.units], x.dtype),) * CELLS[self.cell].states

    def by_step(self, x: tf.Tensor) -> tf.Tensor:
        """(steps, samples, features)."""
        return tf.repeat(x[None], self.repeats, 0) if self.repeats else tf.transpose(x, [1, 0, 2])

    def outputs(self, model: Model, x: tf.Tensor) -> tf.Tensor:
        """(samples, outputs), or with `every_step` (samples, steps, outputs)."""
        inputs, (projection, bias) = self.by_step(x), model.params["projection"]

        def advance(state: State, x: tf.Tensor) -> State:
            return self.step(model.params, state, x)[0]

        if self.every_step:
            hidden = tf.scan(advance, inputs, self.start(x))[0]
            return tf.einsum("tsu,uo->sto", hidden, projection) + bias
        return dense(tf.foldl(advance, inputs, self.start(x))[0], projection, bias)

    def gates(self, model: Model, x: tf.Tensor) -> Gates:
        """Each gate, and the state, as (samples, steps, units)."""
        state, seen = self.start(x), []
        for inputs in tf.unstack(self.by_step(x)):
            state, gates = self.step(model.params, state, inputs)
            seen.append(gates | dict(zip(["hidden", "cell"], state, strict=False)))
        return {name: tf.stack([gates[name] for gates in seen], axis=1) for name in seen[0]}

    def loss(self, model: Model, batch: Batch, key: tf.Tensor | None) -> tuple[tf.Tensor, Tree]:
        x, y = batch
        loss = tf.reduce_mean(tf.square(self.outputs(model, x) - y))
        if self.l2:
            weights = [model.params["kernel"], model.params["loop"], model.params["projection"][0]]
            loss += penalty(weights, l2=self.l2)
        return loss, ()
