"""Open a user's text file, compressed or not, in whatever encoding it was saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
from pandas.io.common import get_handle

_HEAD_BYTES = 2**19
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The suffix names the compression: .gz, .bz2, .xz, .zip or .tar."""
    with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as handles:
        yield handles.handle


def head(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The file's first lines, and its encoding."""
    with opened(path) as file:
        start = file.read(_HEAD_BYTES)
    if len(start) == _HEAD_BYTES:  # end on a whole character
        start = start[: max(start.rfind(b" "), start.rfind(b"\n"), 4)]
        start += b"\0" * (len(start) % 2 if start.startswith(b"\xff\xfe") else 0)
    if encoding is None:
        match = charset_normalizer.from_bytes(start, cp_isolation=_ENCODINGS, threshold=1).best()
        if match is None or "\0" in str(match)[:-1]:
            raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; give encoding")
        encoding = match.encoding
    return start.decode(encoding, errors="replace").removeprefix("\ufeff"), encoding
