"""Read result files back. docs/results.md describes the format."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from tfconform.exits import CannotJudgeError, Exit
from tfconform.results import FORMAT, Check

MAX_BYTES = 200 * 2**20  # the full level on eight GPUs is under a fifth of this
PINNED = "baseline.json"
Seconds = Annotated[float, msgspec.Meta(gt=0)]


class _Stats(TypedDict):
    median: Seconds
    min: Seconds
    data: Annotated[list[Seconds], msgspec.Meta(min_length=1)]


class _Benchmark(TypedDict):
    group: str | None
    name: str
    fullname: str
    stats: _Stats
    extra_info: dict[str, str | float | list[str] | None]


class _Processor(TypedDict):
    model: str
    cores: int


class _Card(TypedDict):
    name: str | None


class _Environment(TypedDict):
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    tensorflow: str
    keras: str
    numpy: str
    python: str
    system: str
    onednn: bool
    cpu: _Processor
    gpus: list[_Card]


class FaultNote(msgspec.Struct):
    id: str
    severity: str
    description: str
    workaround: str
    present: bool
    intermittent: bool = False


class _Version(msgspec.Struct):
    format: int


class _Document(msgspec.Struct):
    environment: dict[str, Any] | None = None
    machine_info: dict[str, Any] | None = None
    checks: msgspec.Raw = msgspec.Raw(b"[]")  # most of the file, and often not needed
    faults: list[FaultNote] = []
    benchmarks: list[_Benchmark] = []
    outcomes: msgspec.Raw = msgspec.Raw(b"[]")
    level: str = "quick"
    seed: int = 0
    exit: Exit | None = None
    pictures: str | None = None


@dataclass
class Run:
    path: Path
    environment: dict[str, Any]
    time: datetime
    document: _Document

    @cached_property
    def checks(self) -> list[Check]:
        return self._decoded(self.document.checks)

    @cached_property
    def outcomes(self) -> list[Check]:
        """Of the benchmarks, with those that failed and so have no time."""
        return self._decoded(self.document.outcomes)

    @property
    def benchmarks(self) -> list[dict[str, Any]]:
        return list(map(dict, self.document.benchmarks))

    @property
    def has_checks(self) -> bool:
        return len(self.document.checks) > len("[]")

    @property
    def has_benchmarks(self) -> bool:
        return self.document.machine_info is not None

    @property
    def status(self) -> Exit:
        if any(check.outcome == "failed" for check in self.checks + self.outcomes):
            return Exit.FAILED
        return self.document.exit or Exit.OK

    @property
    def title(self) -> str:
        return str(self.environment.get("label") or self.environment["tensorflow"])

    def _decoded(self, raw: msgspec.Raw) -> list[Check]:
        try:
            return msgspec.json.decode(raw, type=list[Check])
        except (msgspec.DecodeError, UnicodeError) as error:
            raise CannotJudgeError(f"{self.path} is damaged: {error}") from None


def load(path: Path) -> Run:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CannotJudgeError(f"{path} is over {MAX_BYTES >> 20} MB, so no result file")
        return parse(path.read_bytes(), path)
    except OSError as error:
        raise CannotJudgeError(f"cannot read {path}: {error.strerror}") from None


def parse(content: bytes, path: Path) -> Run:
    try:
        content = content.removeprefix(b"\xef\xbb\xbf")  # some editors add this mark
        if (version := msgspec.json.decode(content, type=_Version).format) > FORMAT:
            raise CannotJudgeError(f"{path} has format {version}; upgrade tfconform to read it")
        document = msgspec.json.decode(content, type=_Document)
        environment = document.environment or document.machine_info or {}
        return Run(path, environment, msgspec.convert(environment, _Environment)["time"], document)
    except msgspec.ValidationError as error:
        raise CannotJudgeError(f"{path} is not a tfconform result file: {error}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CannotJudgeError(f"{path} is cut short, or not JSON: {error}") from None


def load_all(places: list[Path]) -> list[Run]:
    """Files, and the .json files in folders, oldest first."""

    def files(place: Path) -> Iterator[Path]:
        found = sorted(place.glob("[!.]*.json")) if place.is_dir() else [place]
        if not found:
            raise CannotJudgeError(f"{place} holds no result file")
        yield from found

    return sorted((load(path) for place in places for path in files(place)), key=lambda r: r.time)
