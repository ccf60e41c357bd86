"""Read text into word ids, and cut each epoch of it into blocks of neighbouring words."""

import codecs
import math
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from reference import text_files
from reference.objective import Batch
from reference.tensors import Array

Text: TypeAlias = str | os.PathLike[str] | Iterable[Sequence[str] | str]

BLOCK = 32
_READ_BYTES, _READ_SENTENCES = 2**16, 1000
_LINE_END = "\x1b\x03"  # a token that no text holds
_PROBE_BLOCKS = 64


@dataclass(frozen=True)
class Corpus:
    words: list[str]  # the most frequent first
    counts: Array
    ids: Array  # of each word of the text that is in `words`
    lines: Array  # the line that each stands on; a context ends with its line

    @classmethod
    def read(cls, text: Text, min_count: int, encoding: str | None = None) -> "Corpus":
        """From a file of words between white space, or from sentences."""
        seen: dict[str, int] = defaultdict(count(1).__next__, {_LINE_END: 0})
        ids = np.fromiter(
            map(seen.__getitem__, chain.from_iterable(_tokens(text, encoding))), np.int32
        )
        counts, spelled = np.bincount(ids, minlength=1), list(seen)
        counts[0] = 0
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        if len(order) < 2:
            raise ValueError(
                f"the corpus has {counts.sum()} words, and {len(order)} occur "
                f"min_count={min_count} times; two must"
                if counts.any()
                else "the corpus is empty"
            )
        rank = np.full(len(counts), -1, np.int32)
        rank[order] = np.arange(len(order))
        ranks, lines = rank[ids], np.cumsum(ids == 0, dtype=np.int32)
        lines = lines[ranks >= 0]
        if np.all(lines[1:] != lines[:-1]):
            raise ValueError("no line of the corpus holds two words, so no word has a context")
        return cls([spelled[index] for index in order], counts[order], ranks[ranks >= 0], lines)

    def keep_rates(self, sample: float) -> Array:
        """The chance of keeping each word: "the" says little, and would crowd out the rest."""
        if not sample:
            return np.ones(len(self.words))
        rarity = sample * self.counts.sum() / self.counts
        return np.asarray(np.minimum(np.sqrt(rarity) + rarity, 1))


def _tokens(text: Text, encoding: str | None) -> Iterator[list[str]]:
    if not isinstance(text, str | os.PathLike):
        sentences = (s.split() if isinstance(s, str) else s for s in text)
        while some := list(islice(sentences, _READ_SENTENCES)):
            yield [str(word) for sentence in some for word in (*sentence, _LINE_END)]
        return
    path, rest = Path(text).expanduser(), ""
    encoding = text_files.head(path, encoding)[1]
    with text_files.opened(path) as file:
        try:
            for piece in codecs.iterdecode(iter(lambda: file.read(_READ_BYTES), b""), encoding):
                lines = (rest + piece).replace("\ufeff", "").replace("\r", "\n")
                tokens = lines.replace("\n", f" {_LINE_END} ").split()
                rest = tokens.pop() if tokens and not piece[-1].isspace() else ""  # half a word
                yield tokens
        except UnicodeError:
            raise ValueError(f"{path} is not all {encoding}; give encoding") from None
    yield rest.split()


class Blocks:
    """A `Feed` of (words, lines), each (blocks, window + BLOCK + window). Padding is on line -1."""

    def __init__(self, corpus: Corpus, window: int, sample: float) -> None:
        self.corpus, self.window = corpus, window
        rates = corpus.keep_rates(sample)
        self.keep = rates.astype(np.float32)[corpus.ids]
        # Every epoch drops other words. Room for the most it may keep gives them all one shape.
        most = corpus.counts @ rates + 6 * math.sqrt(corpus.counts @ (rates * (1 - rates)))
        self.most_repeats = BLOCK * np.max(corpus.counts * rates) / most  # of one word in a block
        self.sizes = [math.ceil(most / BLOCK)]

    def chunks(self, rng: np.random.Generator) -> Iterator[Batch]:
        kept = np.flatnonzero(rng.random(len(self.keep), np.float32) < self.keep)
        yield self._blocks(kept, self.sizes[0])

    def probe(self) -> Batch:
        return self._blocks(np.arange(min(len(self.keep), _PROBE_BLOCKS * BLOCK)), _PROBE_BLOCKS)

    def checksum(self) -> int:
        return zlib.crc32(
            self.keep.data, zlib.crc32(self.corpus.ids.data, zlib.crc32(self.corpus.lines.data))
        )

    def _blocks(self, kept: Array, blocks: int) -> Batch:
        kept = kept[: blocks * BLOCK]
        padding = self.window, self.window + blocks * BLOCK - len(kept)
        columns = (
            np.pad(self.corpus.ids[kept], padding),
            np.pad(self.corpus.lines[kept], padding, constant_values=-1),
        )
        return tuple(
            tf.constant(sliding_window_view(c, BLOCK + 2 * self.window)[::BLOCK]) for c in columns
        )
