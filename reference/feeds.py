"""Training data as the loop takes it: in chunks that each fit on the device."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reference.objective import Batch

PROBE_SAMPLES = 512


class Feed(Protocol):
    @property
    def sizes(self) -> Sequence[int]:
        """The samples in each chunk of an epoch. Each different size costs a compilation."""

    def chunks(self, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch. The loop shuffles within a chunk, and the feed across them."""

    def probe(self) -> Batch:
        """A few samples, always the same, on which to tell whether training diverged."""

    def checksum(self) -> int:
        """Tells a checkpoint whether this is the data that it was trained on."""


@dataclass(frozen=True)
class OnDevice:
    """The whole data set as one chunk."""

    data: Batch

    @property
    def sizes(self) -> Sequence[int]:
        return [len(self.data[0])]

    def chunks(self, rng: np.random.Generator) -> Iterator[Batch]:
        yield self.data

    def probe(self) -> Batch:
        return tuple(column[:: math.ceil(self.sizes[0] / PROBE_SAMPLES)] for column in self.data)

    def checksum(self) -> int:
        return zlib.crc32(
            np.array([zlib.crc32(np.asarray(c).ravel().data) for c in self.data]).data
        )
