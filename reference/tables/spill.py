"""Stream a table larger than memory: encode it once to disk, and read it back by tf.data."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from reference.feeds import PROBE_SAMPLES
from reference.objective import Batch
from reference.tensors import Array

CHUNK_BYTES = 2**25
_BLOCKS_A_CHUNK = 512


class Spilled:
    """A `Feed` whose every chunk is drawn from all over the file, which may be sorted by label."""

    def __init__(self, parts: Iterable[Sequence[Array]], path: Path) -> None:
        self.path, self.rows, self.crc = path, 0, 0
        with path.open("wb") as file:
            for part in parts:
                self.record = np.dtype([("", column.dtype, column.shape[1:]) for column in part])
                records = np.empty(len(part[0]), self.record)
                for name, column in zip(self.record.names or (), part, strict=True):
                    records[name] = column
                file.write(records.view(np.uint8).data)
                self.rows += len(records)
                self.crc = zlib.crc32(records.view(np.uint8).data, self.crc)
        chunks = math.ceil(self.rows * self.record.itemsize / CHUNK_BYTES)
        self.block = math.ceil(self.rows / chunks / _BLOCKS_A_CHUNK)
        self.sizes = [self.block * _BLOCKS_A_CHUNK] * chunks
        # Spread evenly, so that the blocks cover every row and overlap as little as they can.
        self.starts = np.linspace(
            0, self.rows - self.block, chunks * _BLOCKS_A_CHUNK, dtype=np.int64
        )

    def chunks(self, rng: np.random.Generator) -> Iterator[Batch]:
        types = [self.record[name].base for name in self.record.names or ()]

        def read(starts: tf.Tensor) -> Batch:
            return tuple(tf.numpy_function(self._read, [starts, self.block], types))

        with tf.device("CPU:0"):
            order = tf.data.Dataset.from_tensor_slices(rng.permutation(self.starts))
            pipeline = iter(order.batch(_BLOCKS_A_CHUNK).map(read).prefetch(1))
        for chunk in pipeline:
            yield tuple(map(tf.identity, chunk))

    def probe(self) -> Batch:
        starts = np.linspace(0, self.rows - 1, PROBE_SAMPLES, dtype=np.int64)
        return tuple(map(tf.constant, self._read(starts, 1)))

    def checksum(self) -> int:
        return self.crc

    def _read(self, starts: Array, rows: int) -> list[Array]:
        records = np.empty((len(starts), rows), self.record)
        with self.path.open("rb") as file:
            for start, block in zip(starts, records, strict=True):
                file.seek(int(start) * self.record.itemsize)
                file.readinto(block.view(np.uint8).data)
        return [np.ascontiguousarray(records.ravel()[name]) for name in self.record.names or ()]
