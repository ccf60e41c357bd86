"""Write a page of sheets as HTML or Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfconform import results
from tfconform.exits import printable
from tfconform.sheets import Sheet


class Trend(NamedTuple):
    name: str
    points: str  # of an SVG polyline, in a box of 100 x 30
    steps: list[float]  # across that box
    caption: str


class Page(NamedTuple):
    headline: Sheet
    sheets: Sequence[Sheet]
    trends: Sequence[Trend] = ()
    pictures: Sequence[tuple[str, str]] = ()  # a name, and a PNG file in base 64


def write(page: Page, *, html: Path | None, markdown: Path | None) -> None:
    for path, template in [(html, "page.html"), (markdown, "page.md")]:
        if path:
            import jinja2

            templates = jinja2.Environment(
                loader=jinja2.PackageLoader("tfconform.report", "."),
                autoescape=jinja2.select_autoescape(),
                trim_blocks=True,
                lstrip_blocks=True,
            )
            templates.filters["literal"] = _literal
            results.write_text(
                path, printable(templates.get_template(template).render(page._asdict()))
            )


def _literal(text: str) -> str:
    """Markdown that shows as `text`. The joiner stops GitHub linking names, issues and hosts."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$!#]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(@|#|:(?=//|\w+:)|www(?=\.))", "\\1\N{WORD JOINER}", escaped)
