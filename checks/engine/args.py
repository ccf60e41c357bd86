"""The arguments of an op: a shape in named dimensions, and how to fill it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fixtures import inputs
from fixtures.inputs import Array, InputClass, Size

# "odd" has ones, which broadcast, and leaves a remainder after every vector width. "large" passes
# 65,536 elements, beyond which kernels block their work and share it among threads.
_SIZES = ("base", "odd", "large", "long", "millions")
DIMENSIONS = {
    "m": (6, 1, 131, 3, 3),  # rows
    "k": (6, 7, 515, 70_000, 2**22),  # the axis that is summed or searched
    "n": (4, 3, 129, 2),  # columns of a product
    "r": (16, 3, 67),  # rows and columns of an elementwise op
    "e": (33, 7, 1031),
    "p": (16, 1, 67),  # r, except that it broadcasts when odd
    "b": (2, 1, 4, 1),  # batch
    "s": (6, 3, 48),  # side of a square matrix
    "a": (20, 5, 96),  # height of a tall one
    "h": (8, 5, 33, 56),  # height, width and channels of an image
    "w": (6, 9, 34, 56),
    "c": (3, 1, 17, 3),
    "f": (4, 3, 16),  # filters
    "t": (12, 7, 1020),  # samples of a signal
    "i": (6, 3, 515, 70_000),  # ids
    "v": (6, 5, 515, 3),  # rows that they choose from
}


class Value(NamedTuple):
    array: Array
    dtype: str


@dataclass(frozen=True)
class Arg:
    shape: str  # such as "b h w 3"
    domain: Callable[[Array], Array] | None = None
    varies: bool = True  # with the input class; weights and labels stay ordinary
    watched: bool = True  # a gradient flows to it
    dtype: str | None = None  # if not the op's own
    below: str | None = None  # makes it ids, less than this dimension

    def draw(self, rng: np.random.Generator, name: str, dtype: str, position: int) -> Value:
        kind, dtype = inputs.CLASSES[name], self.dtype or dtype
        shape = tuple(extent(dimension, kind.size) for dimension in self.shape.split())
        count = min(math.prod(shape), inputs.PERIOD) if kind.periodic else math.prod(shape)
        if self.below:
            limit = extent(self.below, kind.size)
            vector = rng.permutation(max(count, limit))[:count] % limit
            if name == "repeated":
                vector = np.where(np.arange(count) % 4, limit - 1, 0)
        else:
            vector = self._values(rng, kind, count, dtype, position)
        array = np.resize(vector, shape)
        return Value(
            inputs.representable(self.domain(array) if self.domain else array, dtype), dtype
        )

    def _values(
        self, rng: np.random.Generator, kind: InputClass, count: int, dtype: str, position: int
    ) -> Array:
        values = kind.values if self.varies and not self.dtype else inputs.ordinary
        # Shifted, so that the special values of two operands meet ordinary ones.
        vector = np.roll(values(rng, count, dtype), 4 * position)
        if dtype.startswith("complex"):
            imaginary = inputs.ordinary if values is inputs.tails else values
            return vector + 1j * imaginary(rng, count, dtype)
        return vector


def fixed(shape: str, domain: Callable[[Array], Array] | None = None) -> Arg:
    """Weights: always ordinary, and learned."""
    return Arg(shape, domain, varies=False)


def given(shape: str, domain: Callable[[Array], Array] | None = None) -> Arg:
    """Labels and settings: always ordinary, and not learned."""
    return Arg(shape, domain, varies=False, watched=False)


def ids(shape: str, below: str, dtype: str = "int32", *, ascending: bool = False) -> Arg:
    return Arg(shape, np.sort if ascending else None, watched=False, dtype=dtype, below=below)


def flags(shape: str) -> Arg:
    return Arg(shape, lambda x: x > 0, watched=False, dtype="bool")


def extent(dimension: str, size: Size) -> int:
    if dimension.isdigit():
        return int(dimension)
    extents, column = DIMENSIONS[dimension], _SIZES.index(size)
    return extents[column if column < len(extents) else 0]
