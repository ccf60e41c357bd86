"""Feature columns: how a raw value becomes standardised numbers, or the id of a table's row."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reference.tables.layout import TableError
from reference.tables.reader import Cells, Name
from reference.tensors import Array

# The ops on real numbers that `encoded` keeps on the host.
HOST_OPS = "IsNan", "ZerosLike", "Sub", "RealDiv", "SelectV2", "Cast", "Pack", "UpperBound"


@dataclass(frozen=True)
class Numeric:
    """Standardised. A missing value takes the mean, and raises a flag if training had any."""

    name: Name
    mean: float
    deviation: float
    flagged: bool = False

    def encode(self, values: tf.Tensor) -> tf.Tensor:
        missing = tf.math.is_nan(values)
        standard = tf.where(missing, tf.zeros_like(values), (values - self.mean) / self.deviation)
        return tf.stack([standard, *[tf.cast(missing, values.dtype)] * self.flagged], axis=1)


@dataclass(frozen=True)
class Bucketized:
    """A bucket includes its lower boundary. The last id is for a missing value."""

    name: Name
    boundaries: tuple[float, ...]
    embedding: int | None = None

    @property
    def size(self) -> int:
        return len(self.boundaries) + 2

    def encode(self, values: tf.Tensor) -> tf.Tensor:
        bucket = tf.searchsorted(tf.constant(self.boundaries, values.dtype), values, side="right")
        return tf.where(tf.math.is_nan(values), self.size - 1, bucket)


@dataclass(frozen=True)
class Vocabulary:
    """The last id is for any category unseen in training."""

    name: Name
    words: tuple[str, ...]
    embedding: int | None = None  # its dimensions; without, the column is an indicator

    @property
    def size(self) -> int:
        return len(self.words) + 1

    def encode(self, values: tf.Tensor) -> tf.Tensor:
        # Ids go by first appearance, so the vocabulary takes the first. No table to initialise.
        ids = tf.unique(tf.concat([tf.constant(self.words, tf.string), values], axis=0)).idx
        return tf.minimum(ids[len(self.words) :], len(self.words))


@dataclass(frozen=True)
class Hashed:
    """For too many categories to list. Some share a bucket."""

    name: Name
    size: int
    embedding: int | None = None

    def encode(self, values: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.strings.to_hash_bucket_fast(values, self.size), tf.int32)


Categorical = Bucketized | Vocabulary | Hashed
Column = Numeric | Categorical


def reads_numbers(column: Column) -> bool:
    return isinstance(column, Numeric | Bucketized)


def encoded(column: Column, cells: Cells) -> Array:
    """Each distinct value is encoded once, on the host, which alone has strings."""
    if reads_numbers(column) and len(cells.words):
        raise not_a_number(cells.where(cells.words[0]), column.name)
    values = cells.numbers if reads_numbers(column) else np.array(cells.categories, object)
    with tf.device("CPU:0"):
        return np.asarray(np.asarray(column.encode(tf.constant(values)))[cells.codes])


def not_a_number(where: str, name: Name) -> TableError:
    return TableError(
        f"{where} among numbers. Correct it, list it in missing_values, "
        f"or fit with kinds={{{name!r}: 'vocabulary'}} or 'ignore'"
    )
