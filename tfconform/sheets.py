"""A table of plain text, which the terminal, HTML and Markdown each draw in their own way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from tfconform.exits import printable

STYLES = {"bad": "red", "good": "green", "doubt": "yellow", "": ""}


@dataclass
class Sheet:
    """The first header is its title. With no rows and no notes it is not shown."""

    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    tone: str = ""  # "bad", "good" or "doubt"
    columns: list[list[str]] = field(init=False)  # header first, and without the empty ones

    def __post_init__(self) -> None:
        columns = zip(self.headers, *self.rows, strict=True)
        self.columns = [list(map(printable, cells)) for cells in columns if any(cells[1:])]
        self.notes = list(map(printable, self.notes))

    def __bool__(self) -> bool:
        return bool(self.columns or self.notes)

    def lines(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))

    def __rich__(self) -> RenderableType:
        style = STYLES[self.tone]
        table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style=f"bold {style}")
        for header, *_ in self.columns:
            table.add_column(Text(header), overflow="fold")
        for row in self.lines()[1:]:
            table.add_row(*map(Text, row))
        return Group(*[table] * bool(self.columns), *(Text(note, style) for note in self.notes))


def show(sheets: Iterable[Sheet]) -> None:
    console = Console(highlight=False)
    for sheet in filter(None, sheets):
        console.print()
        console.print(sheet)
