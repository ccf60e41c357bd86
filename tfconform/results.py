"""Result files. docs/results.md describes the format."""

import json
import math
import os
import re
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from tfconform.exits import CannotJudgeError

FORMAT = 1
_FOLDERS = re.compile(r"""(?<![\w/.:])(?:[A-Za-z]:\\|/)(?:[^\s/\\:'"]+[/\\])+""")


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
    quantity: str | None = None  # the next three belong to a quality target
    measured: float | None = None
    target: float | None = None
    higher_is_better: bool | None = None

    def as_json(self) -> dict[str, Any]:
        always = ("api", "device", "mode", "dtype", "margin")
        fields = {k: v for k, v in asdict(self).items() if v is not None or k in always}
        if self.message:
            fields["message"] = without_paths(self.message)
        return {name: _finite(value) for name, value in fields.items()}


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


def write(path: Path, document: dict[str, Any]) -> None:
    """Replace `path` in one step, so that no reader and no Ctrl-C meets half a file."""
    path = path.resolve()
    draft = _draft_of(path)
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps(document, allow_nan=False, default=str) + "\n")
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
