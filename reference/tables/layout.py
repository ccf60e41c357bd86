"""Work out from a file's first lines its encoding, its separator, and where the table starts."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from reference import text_files
from reference.tables.cells import NO_NUMBER, Spelling, plain

_SEPARATORS = "\t;|,"  # a tie goes to the first, since a comma may be a decimal mark
_HEAD_ROWS, _TITLE_ROWS = 2000, 30
_ANY_SPELLING = Spelling(".", False)


class TableError(ValueError):
    """The table cannot be read as it is. The message says where, and what to do."""


@dataclass(frozen=True)
class Layout:
    encoding: str
    separator: str
    title_rows: int
    names: list[str] | None  # None where there is no header
    width: int
    columns: int  # the width, less any that a trailing separator makes
    spelling: Spelling
    line_length: float


def sniff(
    path: Path,
    spelling: Spelling,
    known_names: Collection[str],
    *,
    encoding: str | None,
    separator: str | None,
    header: bool | None,
) -> Layout:
    """`known_names` are column names that a header is expected to hold."""
    head, encoding = text_files.head(path, encoding)
    marks = separator or [mark for mark in _SEPARATORS if mark in head] or ","
    separator = max(marks, key=lambda mark: _regularity(_rows(head, mark, _TITLE_ROWS * 10)))
    written = _rows(head, separator, _HEAD_ROWS)
    cleaned = {cell: plain(cell) for cell in set(chain.from_iterable(written))}
    rows = [[cleaned[cell] for cell in row] for row in written]
    if not any(map(any, rows)):
        raise TableError(f"{path} is empty")
    width = _width(rows)
    used = sum(map(any, zip(*(row for row in rows if len(row) == width), strict=True)))

    def filled(row: Sequence[str]) -> int:
        return sum(map(bool, row)) if len(row) == width else 0

    # A spreadsheet pads its title with separators, so a row can have the width and be no part.
    top = rows[:_TITLE_ROWS]
    first = next((n for n, row in enumerate(top) if filled(row) >= min(2, used)), 0)
    full = next(
        (n for n, row in enumerate(top) if filled(row) >= max(used - 1, min(2, used))), first
    )
    if header is None:
        header = _is_header(rows[full], rows[full + 1 :], spelling, known_names)
    start = full if header else first
    spelling = spelling.learnt_from(set(chain.from_iterable(rows[start + header :])))
    if spelling.decimal is None and separator != ";" and (separator == "," or "," not in head):
        spelling = replace(spelling, decimal=".")
    names = [name.strip() for name in written[start]] if header else None
    width = len(rows[start])
    line_length = len(head) / (1 + max(head.count("\n"), head.count("\r")))
    filled_places = (p for row in rows[start:] for p, cell in enumerate(row[:width]) if cell)
    return Layout(
        encoding, separator, start, names, width, 1 + max(filled_places), spelling, line_length
    )


def _rows(head: str, separator: str, count: int) -> list[list[str]]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    with contextlib.suppress(csv.Error):  # under the wrong separator, a quote may never close
        rows.extend(islice(reader, count))
    if rows and re.fullmatch("sep=.?", "".join(rows[0])):  # Excel's hint is no row
        rows[0] = []
    return rows


def _width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _regularity(rows: Sequence[Sequence[str]]) -> tuple[bool, int]:
    width = _width(rows)
    return width > 1, sum(len(row) == width for row in rows if any(row))


def _is_header(
    row: Sequence[str], below: Sequence[Sequence[str]], spelling: Spelling, known: Collection[str]
) -> bool:
    def is_number(text: str) -> bool:
        return bool(_ANY_SPELLING.number(text) == _ANY_SPELLING.number(text))  # NaN is not

    if set(row) & set(map(plain, known)):
        return True
    blank = spelling.missing | NO_NUMBER
    body = [cells for cells in below[:200] if len(cells) == len(row)]
    columns = [set(cells) - blank for cells in zip(*body, strict=True)] or [set()] * len(row)
    pairs = [(name, values) for name, values in zip(row, columns, strict=True) if name not in blank]
    if any(name in values for name, values in pairs if not is_number(name)):
        return False
    above_numbers = [name for name, values in pairs if values and all(map(is_number, values))]
    if not all(map(is_number, above_numbers)):
        return True
    if list(row) == [str(place) for place in range(len(row))]:  # as pandas names columns
        return True
    # With names known, a row that holds none of them is data.
    return not known and not any(is_number(name) for name, _ in pairs)
