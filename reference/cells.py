"""Recurrent cells, one step each. Gates are in Keras's order, so that its weights fit.

A step takes `drive`, which is the input already times its kernel plus the bias, and the state.
It returns the new state, whose first part is the output, and its gates by name.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

State: TypeAlias = tuple[tf.Tensor, ...]  # each (samples, units)
Gates: TypeAlias = dict[str, tf.Tensor]
Weights: TypeAlias = dict[str, tf.Tensor]


def plain(drive: tf.Tensor, state: State, weights: Weights) -> tuple[State, Gates]:
    return (tf.tanh(drive + state[0] @ weights["loop"]),), {}


def lstm(drive: tf.Tensor, state: State, weights: Weights) -> tuple[State, Gates]:
    """With `peepholes` the gates also see the cell: the output gate the new one, as Gers has it."""
    h, cell = state
    write, keep, candidate, show = tf.split(drive + h @ weights["loop"], 4, axis=1)
    peepholes = tf.unstack(weights["peepholes"]) if "peepholes" in weights else None
    if peepholes:
        write, keep = write + peepholes[0] * cell, keep + peepholes[1] * cell
    write, keep = tf.sigmoid(write), tf.sigmoid(keep)
    cell = keep * cell + write * tf.tanh(candidate)
    show = tf.sigmoid(show + peepholes[2] * cell if peepholes else show)
    return (show * tf.tanh(cell), cell), {"input": write, "forget": keep, "output": show}


def gru(drive: tf.Tensor, state: State, weights: Weights) -> tuple[State, Gates]:
    """The reset gate acts after the recurrent product, as in cuDNN and Keras."""
    (h,) = state
    keep, reset, candidate = tf.split(drive, 3, axis=1)
    keep_h, reset_h, recalled = tf.split(h @ weights["loop"], 3, axis=1)
    keep, reset = tf.sigmoid(keep + keep_h), tf.sigmoid(reset + reset_h)
    h = keep * h + (1 - keep) * tf.tanh(candidate + reset * recalled)
    return (h,), {"update": keep, "reset": reset}


class Cell(NamedTuple):
    step: Callable[[tf.Tensor, State, Weights], tuple[State, Gates]]
    states: int
    # For each block of the kernels: 1 if it keeps the past, -1 if it overwrites it, else 0.
    memory: tuple[int, ...]
    peepholes: bool = False


CELLS = {
    "rnn": Cell(plain, 1, (0,)),
    "lstm": Cell(lstm, 2, (-1, 1, 0, 0)),
    "peephole": Cell(lstm, 2, (-1, 1, 0, 0), peepholes=True),
    "gru": Cell(gru, 1, (1, 0, 0)),
}
