"""What a cell's text means: nothing, a number or date however it is spelled, or a category."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reference.tensors import Array

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat"})
# These can be categories, so they mean nothing only among numbers.
NO_NUMBER = frozenset({"none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"})

_MINUS_AND_UNITS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", "$€£¥₹")
_GROUPED = (
    r"[-+]?(?:[1-9]\d{{0,2}}(?:[{0} ']\d{{2,3}})*[{0} ']\d{{3}}|\d*)(?:[{1}]\d*)?(?:e[-+]?\d+)?"
)
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](?:\d\d){1,2}(?!\d)")
_DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_DAY_AND_MONTH.pattern}"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[t, ]+\d\d?:\d\d.*)?"
)
_WITH_UNIT = re.compile(r"[-+<>~]? ?\d[\d., ]* [^\d ]{1,4}")
_SECONDS_A_DAY = 86_400


class AmbiguousError(ValueError):
    """A value has two readings. The arguments are the value and the option that settles it."""


def plain(text: object) -> str:
    """Spacing, letter case and Unicode's several forms of one letter make no difference."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def has_unit(text: str) -> bool:
    return bool(_WITH_UNIT.fullmatch(text))


@dataclass(frozen=True)
class Spelling:
    """How one file writes its values. None where it has not shown, and was not told."""

    decimal: str | None = None
    dayfirst: bool | None = None
    missing: frozenset[str] = MISSING

    def learnt_from(self, texts: Iterable[str]) -> "Spelling":
        """Settle what is open by the values that have only one reading."""
        decimals, orders = set(), set()
        for text in (_bare(text) for text in texts if not text.isalnum()):
            fitting = [mark for mark, number in _NUMBER.items() if number.fullmatch(text)]
            if len(fitting) == 1 and text[-1].isdigit():
                decimals.add(fitting[0])
            if (date := _DAY_AND_MONTH.match(text)) and _DATE.fullmatch(text):
                day_first, month_first = int(date[1]) > 12 or date[2] == ".", int(date[3]) > 12
                orders |= {day_first} if day_first != month_first else set()
        decimal = self.decimal or (decimals.pop() if len(decimals) == 1 else None)
        dayfirst = orders.pop() if self.dayfirst is None and len(orders) == 1 else self.dayfirst
        return replace(self, decimal=decimal, dayfirst=dayfirst)

    def numbers(self, texts: Array) -> Array:
        """Of texts as they stand in the file. NaN for one that is no number. A date is in days."""
        values = np.array(pd.to_numeric(texts, errors="coerce"), np.float64)
        doubtful = ~np.isfinite(values)
        if self.decimal != ".":
            doubtful |= np.fromiter(("." in text for text in texts), bool, len(texts))
        values[doubtful] = [self.number(plain(text)) for text in texts[doubtful]]
        return values

    def number(self, text: str) -> float:
        bare = _bare(text)
        if not any(map(str.isdigit, bare)):
            return np.nan
        if self.decimal is None and _EITHER_WAY.fullmatch(bare):
            raise AmbiguousError(text, "decimal='.' or decimal=','")
        for mark in sorted(_NUMBER, key=lambda mark: mark != self.decimal):
            if _NUMBER[mark].fullmatch(bare):
                digits = re.sub(rf"[^-+e\d{mark}]", "", bare).replace(",", ".")
                value = float(pd.to_numeric(digits, errors="coerce"))
                return value / (100 if text.endswith("%") else 1) if np.isfinite(value) else np.nan
        return self._days(text) if _DATE.fullmatch(text) else np.nan

    def _days(self, text: str) -> float:
        dayfirst = False
        if date := _DAY_AND_MONTH.match(text):
            first, second = int(date[1]), int(date[3])
            if self.dayfirst is None and first != second and max(first, second) <= 12:
                raise AmbiguousError(text, "dayfirst=True or dayfirst=False")
            dayfirst = first > 12 or (second <= 12 and bool(self.dayfirst))
        moment = pd.to_datetime(text.upper(), dayfirst=dayfirst, errors="coerce", utc=True)
        return np.nan if pd.isna(moment) else float(moment.timestamp() / _SECONDS_A_DAY)

    def category(self, text: str) -> str:
        """One spelling of a `plain` text: 2, 02 and 2.0 are one code. Missing is the empty one."""
        if text in self.missing:
            return ""
        whole = re.fullmatch(r"(-?)0*(\d+)(?:[.,]0{1,2})?", text)
        if whole:
            return whole[1] + whole[2]
        return text.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", text) else text

    def label(self, text: str) -> str:
        """As a category, with no full stop: UCI's test files put one after each label."""
        return self.category(text.removesuffix(".").strip())


def _bare(text: str) -> str:
    """Without currency or percent signs. Accountants put a negative number in brackets."""
    bare = text.translate(_MINUS_AND_UNITS).removesuffix("%").strip()
    return re.sub(r"^\((.*)\)$", r"-\1", bare).replace("- ", "-")
