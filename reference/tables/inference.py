"""Learn in one pass, and in bounded memory, what kind each column is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from reference.tables.cells import has_unit, plain
from reference.tables.columns import Bucketized, Column, Hashed, Numeric, Vocabulary, not_a_number
from reference.tables.layout import TableError
from reference.tables.reader import Cells, Name
from reference.tensors import Array

KINDS = ("numeric", "bucketized", "vocabulary", "indicator", "embedding", "hashed", "ignore")
MAX_VOCABULARY = 100_000
_INDICATOR_LIMIT, _VOCABULARY_LIMIT, _HASH_BUCKETS = 100, 2000, 4096
_QUANTILES, _SAMPLED = 16, 100_000
_FEWEST_FOR_AN_ID = 20
_ID_NAME = re.compile(r"(.*[ _.-])?(id|key|no|nr|number|index|row)|id[ _-].*|#|unnamed: \d+")


@dataclass
class Profile:
    """What one column has held so far. `kind` is the user's choice, if any."""

    name: Name
    kind: str | None
    rows: int = 0
    vocabulary: set[str] = field(default_factory=set)
    numbers: int = 0
    mean: float = 0.0
    squares: float = 0.0  # of the deviations from the mean
    sample: Array = field(default_factory=lambda: np.empty((0, 2)))  # random keys, and numbers
    words: int = 0
    first_word: str | None = None
    number_like: int = 0  # cells: numbers, and those with a unit
    distinct_balance: int = 0  # distinct numbers less distinct words, summed over the chunks
    is_identifier: bool = False

    def see(self, cells: Cells) -> None:
        if not self.rows and self.kind is None:
            self.is_identifier = _is_identifier(cells)
        self.rows += len(cells.codes)
        if self.kind == "ignore" or self.is_identifier:
            return
        if self.kind in (None, "numeric", "bucketized"):
            self._see_numbers(cells)
        listed = self.kind in ("vocabulary", "indicator", "embedding")
        if (listed or (not self.kind and self.words)) and len(self.vocabulary) <= MAX_VOCABULARY:
            self.vocabulary.update(
                word for word, used in zip(cells.categories, cells.counts, strict=True) if used
            )

    def _see_numbers(self, cells: Cells) -> None:
        if len(cells.words):
            self.first_word = self.first_word or cells.where(cells.words[0])
            self.words += int(cells.counts[cells.words].sum())
            with_units = [index for index in cells.words if has_unit(cells.texts[index])]
            self.number_like += int(cells.counts[with_units].sum())
        known = ~np.isnan(cells.numbers) & (cells.counts > 0)
        self.distinct_balance += int(known.sum()) - len(cells.words)
        if not known.any():
            return
        values = cells.numbers[cells.codes][known[cells.codes]]
        # Chan's update, which stays accurate where the mean dwarfs the spread.
        shift, total = values.mean() - self.mean, self.numbers + len(values)
        self.squares += values.var() * len(values) + shift**2 * self.numbers * len(values) / total
        self.mean += shift * len(values) / total
        # Keeping the smallest random keys samples the whole file evenly.
        keyed = np.c_[np.random.default_rng(self.numbers).random(len(values)), values]
        self.sample = np.vstack([self.sample, keyed])
        if len(self.sample) > _SAMPLED:
            self.sample = self.sample[np.argpartition(self.sample[:, 0], _SAMPLED)[:_SAMPLED]]
        self.numbers = total

    def columns(self) -> Iterator[Column]:
        """None for an id, free text or an empty column. A number is also given as its quantile."""
        if self.kind == "ignore" or self.is_identifier:
            return
        if self.kind in ("numeric", "bucketized") or (self.kind is None and self._is_numeric()):
            if self.first_word:
                raise not_a_number(self.first_word, self.name)
            yield from self._numeric_columns()
        elif self.kind or self.words:
            yield self._categorical_column()

    def _is_numeric(self) -> bool:
        """Even half-way is enough: a numeric column must never pass for categories unasked."""
        mostly = self.numbers + self.number_like >= self.words - self.number_like
        return bool(self.numbers + self.number_like) and (mostly or self.distinct_balance > 0)

    def _numeric_columns(self) -> Iterator[Column]:
        if not self.numbers:
            raise TableError(f"column {self.name!r} holds no number")
        values = self.sample[:, 1]
        if self.kind != "bucketized":
            deviation = float(np.sqrt(self.squares / self.numbers)) if np.ptp(values) else 1.0
            yield Numeric(self.name, float(self.mean), deviation, self.numbers < self.rows)
        if self.kind == "bucketized" or (self.kind is None and len(np.unique(values)) > 2):
            yield Bucketized(self.name, _boundaries(values))

    def _categorical_column(self) -> Column:
        size = len(self.vocabulary)
        if self.kind == "hashed" or (self.kind is None and size > _VOCABULARY_LIMIT):
            return Hashed(self.name, _HASH_BUCKETS, _dimensions(_HASH_BUCKETS))
        if size > MAX_VOCABULARY:
            raise TableError(f"column {self.name!r} has over {MAX_VOCABULARY} categories; hash it")
        embedded = self.kind == "embedding" or (self.kind is None and size > _INDICATOR_LIMIT)
        words = tuple(sorted(self.vocabulary))
        return Vocabulary(self.name, words, _dimensions(size) if embedded else None)


def _dimensions(categories: int) -> int:
    return max(2, round(2 * float(categories**0.25)))


def _boundaries(values: Array) -> tuple[float, ...]:
    """Quantiles, and those of the distinct values: a column that is mostly 0 has few of its own."""
    levels = np.arange(1, _QUANTILES) / _QUANTILES
    both = [np.quantile(each, levels, method="higher") for each in (values, np.unique(values))]
    return tuple(np.unique(both).tolist())


def _is_identifier(cells: Cells) -> bool:
    """An id or free text: values that hardly repeat say nothing about the next row."""
    used = cells.counts > 0
    if len(cells.words) > used.sum() / 2:
        filled = cells.counts[cells.words].sum()
        units = sum(has_unit(cells.texts[index]) for index in cells.words)
        return bool(len(cells.words) - units > max(_FEWEST_FOR_AN_ID, 0.8 * filled))
    values = cells.numbers[cells.codes]
    if used.sum() < len(values) or len(values) < _FEWEST_FOR_AN_ID or np.any(values % 1):
        return False
    counts_rows = values[0] in (0, 1) and np.all(np.diff(values) == 1)
    named = _ID_NAME.fullmatch(plain(re.sub(r"(?<=[a-z])I[dD]$", " id", str(cells.name))))
    return bool(counts_rows or named or (cells.table.has_header and isinstance(cells.name, int)))
