"""Read a CSV file or a DataFrame in chunks. pandas does the parsing.

A column's cells are kept as codes into its distinct texts, so each text is interpreted once.
"""

import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reference import text_files
from reference.tables import layout
from reference.tables.cells import NO_NUMBER, AmbiguousError, Spelling, plain
from reference.tables.layout import TableError
from reference.tensors import Array

Name: TypeAlias = str | int  # a column's header, or with none its place from 0

CHUNK_CELLS, _CHUNK_CHARACTERS = 2**21, 2**24
_EPOCH = pd.Timestamp(0, tz="UTC")


@dataclass(frozen=True)
class Cells:
    """One column of a chunk."""

    name: Name
    codes: Array  # one a row
    distinct: Array  # texts, or numbers where the source is typed
    lines: Array  # each row's place in the source
    table: "Table"

    @cached_property
    def texts(self) -> list[str]:
        return list(map(plain, self.distinct))

    @cached_property
    def categories(self) -> list[str]:
        return list(map(self.table.spelling.category, self.texts))

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.distinct))

    @cached_property
    def numbers(self) -> Array:
        """NaN where a distinct text is blank, or no number."""
        if self.distinct.dtype != object:
            return np.where(np.isfinite(self.distinct), self.distinct, np.nan)
        try:
            numbers = self.table.spelling.numbers(self.distinct)
        except AmbiguousError as error:
            where = self.where(self.texts.index(error.args[0]))
            raise TableError(f"{where}, which can be read two ways; give {error.args[1]}") from None
        markers = pd.to_numeric(np.array(list(self.table.spelling.missing)), errors="coerce")
        return np.where(np.isin(numbers, markers), np.nan, numbers)

    @cached_property
    def words(self) -> Array:
        """The indices of the distinct texts in use that are neither blank nor a number."""
        blank = self.table.spelling.missing | NO_NUMBER
        others = np.flatnonzero(np.isnan(self.numbers) & (self.counts > 0))
        return np.array([i for i in others if plain(self.distinct[i]) not in blank], np.intp)

    def where(self, index: int) -> str:
        line = self.lines[np.argmax(self.codes == index)]
        return f"{self.table.place} {line}: column {self.name!r} has {str(self.distinct[index])!r}"

    def taking(self, rows: Array) -> "Cells":
        return replace(self, codes=self.codes[rows], lines=self.lines[rows])


Chunk: TypeAlias = dict[Name, Cells]


class Table:
    """`source` is a file's path, a DataFrame or an array. `chunks` can be called many times."""

    def __init__(
        self, source: Any, spelling: Spelling, known_names: Collection[str], **options: Any
    ) -> None:
        self.frame: pd.DataFrame | None = None
        if isinstance(source, str | os.PathLike):
            self.path = Path(source).expanduser()
            self.layout = layout.sniff(self.path, spelling, known_names, **options)
            self.place, self.spelling = f"{self.path}, line", self.layout.spelling
            headers: list[Any] = (self.layout.names or [""] * self.layout.width)[
                : self.layout.columns
            ]
        else:
            self.frame = pd.DataFrame(source)
            texts = self.frame.select_dtypes(exclude="number").head(2000).to_numpy(object).ravel()
            spelling = spelling.learnt_from(set(map(plain, texts)))
            self.place, self.spelling = "row", replace(spelling, decimal=spelling.decimal or ".")
            headers = [name if isinstance(name, str) else "" for name in self.frame.columns]
        self.names: list[Name] = [name or place for place, name in enumerate(headers)]
        self.has_header = any(headers[:-1])  # the last may be labels that were given apart
        keys = list(map(plain, self.names))
        if repeated := [n for n, key in zip(self.names, keys, strict=True) if keys.count(key) > 1]:
            raise TableError(f"two columns are named {repeated[0]!r}; rename one")

    def chunks(self) -> Iterator[Chunk]:
        """A file's empty rows are left out. A DataFrame keeps every row."""
        rows = max(1, CHUNK_CELLS // max(1, len(self.names)))
        if self.frame is not None:
            for start in range(0, len(self.frame), rows):
                part = self.frame.iloc[start : start + rows]
                yield self._chunk(part, np.arange(start, start + len(part)))
            return
        first_line = self.layout.title_rows + 1
        for part in self._parsed(min(rows, math.ceil(_CHUNK_CHARACTERS / self.layout.line_length))):
            chunk = self._chunk(part, part.index.to_numpy() + first_line)
            kept = np.zeros(len(part), bool)
            for cells in chunk.values():
                kept |= np.fromiter(map(bool, map(str.strip, cells.distinct)), bool)[cells.codes]
                if kept.all():
                    break
            kept[0] &= not (self.layout.names and part.index[0] == 0)
            if kept.any():
                yield chunk if kept.all() else {n: c.taking(kept) for n, c in chunk.items()}

    def _parsed(self, rows: int) -> Iterator[pd.DataFrame]:
        """The header is parsed as a row, so that a longer row is an error and not an index."""
        try:
            with text_files.opened(self.path) as file:
                yield from pd.read_csv(
                    file,
                    sep=self.layout.separator,
                    encoding=self.layout.encoding,
                    skiprows=self.layout.title_rows,
                    header=None,
                    names=range(self.layout.width),
                    dtype=object,
                    na_filter=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    chunksize=rows,
                )
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise TableError(f"{self.path}: {cause}; mend that line, or give separator") from None
        except UnicodeError:
            raise TableError(
                f"{self.path} is not all {self.layout.encoding}; give encoding"
            ) from None

    def _chunk(self, part: pd.DataFrame, lines: Array) -> Chunk:
        chunk = {}
        for name, (_, column) in zip(self.names, part.items(), strict=False):
            if column.dtype.kind == "M":
                column = (pd.to_datetime(column, utc=True) - _EPOCH) / pd.Timedelta(days=1)
            codes, values = pd.factorize(column)
            if column.dtype.kind in "iuf":
                distinct = np.append(np.asarray(values, np.float64), np.nan)
            elif self.frame is None:
                distinct = np.append(np.asarray(values, object), "")
            else:
                distinct = np.array([*map(str, values), ""], object)
            chunk[name] = Cells(name, codes % len(distinct), distinct, lines, self)  # -1 is missing
        return chunk
