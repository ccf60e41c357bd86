"""What to judge in a program's outputs, where that is not the outputs themselves."""

from typing import Any

import numpy as np


def any_dtype(outputs: list[Any], which: int) -> Any:
    """For an output whose dtype is not documented."""
    return outputs[which]


def along(outputs: list[Any], index: int, direction: Any) -> Any:
    gradient = outputs[index]
    return np.vdot(gradient, direction).real if gradient.shape == direction.shape else np.nan


def beyond(outputs: list[Any], low: float, high: float) -> float:
    """How far the output strays outside its range."""
    values = outputs[0][np.isfinite(outputs[0])].astype(np.float64)
    return float(np.max(np.maximum(low - values, values - high), initial=0))


def fall(outputs: list[Any], order: Any) -> float:
    """The largest drop as the input rises, relative to the value that it drops from."""
    values = outputs[0].ravel()[order].astype(np.float64)
    values = values[np.isfinite(values) & (values != 0)]
    return float(np.max(-np.diff(values) / abs(values[:-1]), initial=0))


def wide(matrix: Any) -> Any:
    return matrix.astype(np.promote_types(matrix.dtype, np.float64))


def dagger(matrix: Any) -> Any:
    return np.swapaxes(wide(matrix), -1, -2).conj()


def qr_identities(outputs: list[Any], which: int) -> Any:
    q, r = outputs
    return (wide(q) @ r, dagger(q) @ q, wide(np.tril(r, -1)))[which]


def svd_identities(outputs: list[Any], which: int) -> Any:
    s, u, v = outputs
    product = (wide(u)[..., : s.shape[-1]] * s[..., None, :]) @ dagger(v[..., : s.shape[-1]])
    return (product, wide(s), dagger(u) @ u, dagger(v) @ v)[which]


def eigh_identities(outputs: list[Any], which: int) -> Any:
    values, vectors = outputs
    product = (wide(vectors) * values[..., None, :]) @ dagger(vectors)
    return (product, wide(values.real), dagger(vectors) @ vectors)[which]


def eig_identities(outputs: list[Any], which: int) -> Any:
    values, vectors = outputs
    return (wide(vectors) * values[..., None, :]) @ np.linalg.pinv(wide(vectors))


def lu_product(outputs: list[Any], which: int) -> Any:
    packed, rows = outputs
    product = (np.tril(wide(packed), -1) + np.eye(packed.shape[-1])) @ np.triu(packed)
    return np.take_along_axis(product, np.argsort(rows)[..., None], axis=-2)


def share_at_most(outputs: list[Any], points: Any) -> Any:
    """The empirical distribution function of the draws."""
    return np.searchsorted(np.sort(wide(outputs[0]), axis=None), points, "right") / outputs[0].size


def share_of_pairs_at_most(outputs: list[Any], point: float) -> Any:
    """Of neighbours in one draw, and of the same place in two. Independence gives a square."""
    first, second = (output.ravel() <= point for output in outputs)
    half = len(first) // 2
    return np.array([np.mean(first[0::2] & first[1::2]), np.mean((first & second)[:half])])
