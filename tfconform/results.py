"""Result files. docs/results.md describes the format."""

import contextlib
import json
import math
import os
import re
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal

from tfconform.exits import CannotJudgeError

FORMAT = 1
_FOLDERS = re.compile(r"""(?<![\w/.:])(?:[A-Za-z]:\\|/)(?:[^\s/\\:'"]+[/\\])+""")


@dataclass
class Finding:
    """One way in which a check's answer is wrong."""

    what: str  # "value", "gradient", "range", "error"..., then any detail after a space
    message: str
    symptoms: list[str]  # "off", "nan", "inf", "finite", "shape", "dtype", "raised" or "crash"
    inputs: str | None = None  # the class of input
    margin: float | None = None
    error: float | None = None  # the largest finite one, over the largest true value
    fault: str | None = None  # its entry in the ledger
    goes_away: list[str] | None = None
    script: str | None = None


@dataclass
class Check:
    id: str
    outcome: Literal["passed", "failed", "known", "skipped"] = "passed"
    api: list[str] = field(default_factory=list)
    device: str | None = None
    mode: str | None = None
    dtype: str | None = None
    margin: float | None = None  # error / allowed error, at the worst element
    seconds: float = 0.0
    message: str | None = None  # why it failed or was skipped
    op: str | None = None  # its entry in the op table
    backend: str | None = None  # None for the user's own settings
    findings: list[Finding] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)  # files in the --pictures folder
    quantity: str | None = None  # the next three belong to a quality target
    measured: float | None = None
    target: float | None = None
    higher_is_better: bool | None = None

    def as_json(self) -> dict[str, Any]:
        record = _fields(self, always=("api", "device", "mode", "dtype", "margin"))
        return record | ({"findings": list(map(_fields, self.findings))} if self.findings else {})

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {"findings": [dict(vars(finding)) for finding in self.findings]}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Check":
        check = cls(**plain)
        check.findings = [Finding(**finding) for finding in plain["findings"]]
        return check


def _fields(record: Check | Finding, always: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        name: without_paths(value) if name == "message" else _finite(value)
        for name, value in vars(record).items()
        if name in always or value not in (None, [])
    }


def without_paths(text: str) -> str:
    """Cut absolute paths down to their last part: people attach these files to public reports."""
    home = str(Path.home())
    return _FOLDERS.sub("", text.replace(home, "/~/~") if len(home) > 1 else text)


def require_writable(path: Path) -> None:
    """Fail now, not after the run, if `write` would."""
    try:
        if path.exists() and not path.is_file():
            raise CannotJudgeError(f"cannot write {path}: it is not a regular file")
        if path.exists() and not os.access(path, os.W_OK):
            raise CannotJudgeError(f"cannot write {path}: it is read-only")
        draft = _draft_of(path.resolve())
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise CannotJudgeError(f"cannot write {path}: {error.strerror}") from None


def as_text(document: dict[str, Any]) -> str:
    return json.dumps(document, allow_nan=False, default=str) + "\n"


def require_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # the next line says what is wrong
        folder.mkdir(parents=True, exist_ok=True)
    require_writable(folder / "file")


def write(path: Path, document: dict[str, Any]) -> None:
    write_text(path, as_text(document))


def new_name_in(folder: Path) -> Path:
    """No other writer can choose it, on this machine or another, so a history needs no lock."""
    return folder / f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S}-{secrets.token_hex(6)}.json"


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step, so that no reader and no Ctrl-C meets half a file."""
    path = path.resolve()
    draft = _draft_of(path)
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise CannotJudgeError(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")


def _finite(value: object) -> object:
    """JSON has no infinity or NaN."""
    return 1e308 if isinstance(value, float) and not math.isfinite(value) else value
