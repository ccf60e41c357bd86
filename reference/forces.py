"""t-SNE's output side: the forces on a map Y of (samples, 2).

With w = 1 / (1 + |yi - yj|**2) and Z the sum of w over all pairs, the gradient of KL(P || w / Z) is
4 * (sum_j p w (yi - yj)  -  sum_j w**2 (yi - yj) / Z): an attraction, less a repulsion.
"""

import numpy as np
import tensorflow as tf

from reference.neighbours import Edges


def _offsets(Y: tf.Tensor, edges: Edges) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """As complex numbers, so that one lookup fetches both coordinates. That halves the time."""
    places = tf.complex(Y[:, 0], Y[:, 1])
    offsets = tf.gather(places, edges.owners)[:, None] - tf.gather(places, edges.others)
    dx, dy = tf.math.real(offsets), tf.math.imag(offsets)
    return dx, dy, 1 + dx * dx + dy * dy


def attraction(Y: tf.Tensor, edges: Edges) -> tf.Tensor:
    dx, dy, stretch = _offsets(Y, edges)
    strength = edges.weights / stretch
    pulls = tf.reduce_sum(tf.complex(strength * dx, strength * dy), axis=1)
    pulls = tf.stack([tf.math.real(pulls), tf.math.imag(pulls)], axis=1)
    return tf.math.unsorted_segment_sum(pulls, edges.owners, Y.shape[0])


def divergence(Y: tf.Tensor, edges: Edges, Z: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.math.xlogy(edges.weights, edges.weights * _offsets(Y, edges)[2] * Z))


def exact_repulsion(Y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The sums of w**2 (yi - yj), and Z, over all pairs."""
    dx, dy = (c[:, None] - c for c in tf.unstack(Y, axis=1))
    w = 1 / (1 + dx * dx + dy * dy)
    pushes = tf.stack([tf.reduce_sum(w * w * d, axis=1) for d in (dx, dy)], axis=1)
    return pushes, tf.reduce_sum(tf.reduce_sum(w, axis=1) - 1)


def kernel_spectra(nodes: int, spacing: float, dtype: str) -> list[tf.Tensor]:
    """The transforms of w and of w**2 (yi - yj), on a grid twice as wide, so that none wraps."""
    offsets = tf.constant(np.fft.fftfreq(2 * nodes, 1 / (2 * nodes * spacing)), dtype)
    dx, dy = offsets[:, None], offsets[None]
    w = 1 / (1 + dx * dx + dy * dy)
    # A real transform leaves out the mirrored half, which Parseval's sum must count twice.
    twice = np.r_[1, np.full(nodes - 1, 2), 1] / (2 * nodes) ** 2
    energy = tf.math.real(tf.signal.rfft2d(w)) * twice
    return [energy, tf.signal.rfft2d(tf.stack([w * w * dx, w * w * dy]))]


def interpolated_repulsion(
    Y: tf.Tensor, spacing: tf.Tensor, spectra: list[tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """As `exact_repulsion`, in linear time (after Linderman and others).

    Each point is spread over the 3 x 3 grid nodes around it. Between nodes the sums are a
    convolution, which the FFT does, and the same weights read the result back.
    """
    (energy, kernels), side = spectra, spectra[0].shape[0]
    places = (Y - tf.reduce_min(Y, axis=0)) / spacing + 1
    centres = tf.floor(places + 0.5)
    across, down = (
        tf.stack([t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2], axis=1)  # Lagrange's weights
        for t in tf.unstack(places - centres, axis=1)
    )
    weights = tf.reshape(across[:, :, None] * down[:, None], [-1, 9])
    row, column = tf.unstack(tf.cast(centres, tf.int32), axis=1)
    around = np.add.outer(side * np.arange(-1, 2), np.arange(-1, 2)).ravel().astype(np.int32)
    nodes = (row * side + column)[:, None] + around
    charges = tf.math.unsorted_segment_sum(weights, nodes, side * side)
    spectrum = tf.signal.rfft2d(tf.reshape(charges, [side, side]))
    # One batched transform: two side by side can deadlock XLA's CPU thread pool in TensorFlow 2.22.
    fields = tf.unstack(tf.reshape(tf.signal.irfft2d(spectrum * kernels), [2, -1]))
    pushes = [tf.reduce_sum(weights * tf.gather(field, nodes), axis=1) for field in fields]
    power = tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum))
    steps = np.stack(np.divmod(np.arange(9), 3), axis=1)
    apart = tf.constant(np.sum((steps[:, None] - steps) ** 2, axis=2), Y.dtype) * spacing**2
    with_itself = tf.reduce_sum(weights @ (1 / (1 + apart)) * weights)
    return tf.stack(pushes, axis=1), tf.reduce_sum(energy * power) - with_itself
