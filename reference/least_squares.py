"""Direct solutions of `min |Xw + b - Y|^2 + alpha |w|^2`: the normal equation, and QR."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from reference.design_matrix import DesignMatrix, add_to_triangle
from reference.tensors import Array


class Solution(NamedTuple):
    weights: Array  # (features, targets)
    rank: int
    condition: float  # of X with unit columns, so that a mere choice of units does not count


class NormalEquation:
    """`(X'X + alpha I) w = X'Y`: the fastest way, but it squares the condition number."""

    def __init__(self, design: DesignMatrix, alpha: float) -> None:
        features, gram = design.X.shape[1], design.gram()
        sums, products = gram[:1, 1:], gram[1:, 1:]
        means = sums / len(design.X)
        products = (products - tf.transpose(sums) * means)[:features]
        left = products[:, :features] + alpha * tf.eye(features, dtype=gram.dtype)

        self.means = np.asarray(means[0])
        self.lengths = np.sqrt(np.abs(tf.linalg.diag_part(left)))
        self.lengths[self.lengths == 0] = 1  # a constant column
        self.left = left / self.lengths / self.lengths[:, None]
        self.right = products[:, features:] / self.lengths[:, None]
        self.finite = bool(np.isfinite(gram).all())
        self.eigenvalues = np.asarray(tf.linalg.eigvalsh(self.left)) if self.finite else np.zeros(1)
        underflow = np.sqrt(np.finfo(design.dtype).tiny) / np.finfo(design.dtype).eps
        solvable = self.eigenvalues[0] > 0 and self.lengths.min() > underflow
        spread = self.eigenvalues[-1] / self.eigenvalues[0] if solvable else np.inf
        self.condition = float(np.sqrt(spread))

    def solve(self) -> Solution:
        weights = tf.linalg.cholesky_solve(tf.linalg.cholesky(self.left), self.right)
        return Solution(np.asarray(weights) / self.lengths[:, None], len(weights), self.condition)


def solve_by_qr(design: DesignMatrix, alpha: float) -> tuple[Solution, Array]:
    """Solve `Rw = Q'Y`, and return the means of the shifted columns too.

    Factorising [X, Y] together leaves Q'Y in R's last columns, so Q is never applied by hand.
    """
    features = design.X.shape[1]
    extent = np.concatenate([np.maximum(A.max(0), -A.min(0)) for A in (design.X, design.Y)])
    # Powers of two divide without rounding, and keep squares clear of overflow and underflow.
    unit = np.ldexp(1.0, np.frexp(extent)[1] - 1)
    factor = design.triangle(unit)
    means = np.zeros(len(unit))
    if design.intercept:
        means = np.asarray(factor[0, 1:] / factor[0, 0]) * unit
        factor = factor[1:, 1:]
    else:
        factor = tf.linalg.qr(factor[:, 1:])[1]
    if alpha:  # ridge is least squares with one extra row a weight, pulling it to zero
        pulls = np.sqrt(alpha) * np.eye(features, len(unit)) / unit
        factor = add_to_triangle(factor, tf.constant(pulls, factor.dtype))

    lengths = np.array(tf.norm(factor[:features, :features], axis=0))
    lengths[lengths == 0] = 1
    triangle, right = factor[:features, :features] / lengths, factor[:features, features:]
    solution = _solve_triangle(triangle, right, lengths * unit[:features], len(design.X))
    return solution._replace(weights=solution.weights * unit[features:]), means


def solve_wide(design: DesignMatrix, alpha: float) -> tuple[Solution, Array]:
    """With more features than samples, one thin SVD costs less than a square factor would."""
    features, columns = design.X.shape[1], np.c_[design.X, design.Y] - design.shift
    means = columns.mean(axis=0) * design.intercept
    centred = tf.constant(columns - means, design.dtype)
    values, u, v = tf.linalg.svd(centred[:, :features])
    rank = _rank(np.asarray(values), design.X.shape)
    values, u, v = values[:rank, None], u[:, :rank], v[:, :rank]
    coordinates = tf.matmul(u, centred[:, features:], transpose_a=True) / (values + alpha / values)
    weights = np.asarray(v @ coordinates)
    if not alpha:
        return Solution(weights, rank, np.inf), means
    largest = np.max(values, initial=0)
    return Solution(weights, features, float(np.sqrt(1 + largest**2 / alpha))), means


def _rank(singular_values: Array, shape: tuple[int, ...]) -> int:
    """Count the singular values that stand above the rounding noise of a matrix of `shape`."""
    noise = np.finfo(singular_values.dtype).eps * max(32, min(shape), 4 * np.sqrt(max(shape)))
    return int((singular_values > noise * singular_values[0]).sum())


def _solve_triangle(
    triangle: tf.Tensor, right: tf.Tensor, lengths: Array, samples: int
) -> Solution:
    values = np.asarray(tf.linalg.svd(triangle, compute_uv=False))
    rank = _rank(values, (samples, len(values)))
    if rank == len(values):
        weights = np.asarray(tf.linalg.triangular_solve(triangle, right, lower=False))
        return Solution(weights / lengths[:, None], rank, float(values[0] / values[-1]))
    if rank == 0:
        return Solution(np.zeros(right.shape), rank, np.inf)

    # Many weights fit equally well. Take the shortest in the user's units, as LAPACK does:
    # it is the one in the row space of X.
    _, u, v = tf.linalg.svd(triangle)
    coordinates = tf.matmul(u[:, :rank], right, transpose_a=True) / values[:rank, None]
    longest = lengths.max()
    rows = v[:, :rank] * (lengths / longest).astype(values.dtype)[:, None]
    order = np.argsort(-lengths)  # Householder QR spares short rows only if the long come first
    basis, factor = tf.linalg.qr(tf.gather(rows, order))
    weights = basis @ tf.linalg.triangular_solve(factor, coordinates, lower=False, adjoint=True)
    return Solution(np.asarray(weights)[np.argsort(order)] / longest, rank, np.inf)
