"""The ledger of TensorFlow's known faults. docs/faults.md describes an entry."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfconform import backends
from tfconform.results import Check, Finding

SEVERITIES = ("ordinary input", "extreme input", "half precision", "last digits")


@dataclass(frozen=True, kw_only=True)
class Match:
    """Where a fault shows and how. Lists are words; an empty one allows anything."""

    ops: str
    symptoms: str
    what: str = "value"
    inputs: str = ""
    dtypes: str = ""
    modes: str = ""
    devices: str = ""
    onednn: bool | None = None
    min_threads: int = 1
    max_error: float = math.inf
    tensorflow: str = ""
    keras: str = ""

    @cached_property
    def _op_pattern(self) -> re.Pattern[str]:
        """A bare name stands for every use of that function, and * for any text."""
        names = (re.escape(name).replace(r"\*", ".*") for name in self.ops.split())
        return re.compile("|".join(n if "(" in n else rf"{n}(\([^()]*\))?" for n in names))

    def covers(self, check: Check, environment: dict[str, Any]) -> bool:
        return (
            self._op_pattern.fullmatch(check.op or "") is not None
            and _among(check.dtype, self.dtypes)
            and _among(check.mode, self.modes)
            and _among((check.device or "").partition(":")[0], self.devices)
            and self.onednn in (None, backends.uses_onednn(check.backend, environment))
            and backends.threads(check.backend, environment) >= self.min_threads
            and _in_range(environment["tensorflow"], self.tensorflow)
            and _in_range(environment["keras"], self.keras)
        )

    def explains(self, finding: Finding) -> bool:
        return (
            _among(finding.what.split()[0], self.what)
            and _among(finding.inputs, self.inputs)
            and set(finding.symptoms) <= set(self.symptoms.split())
            and (finding.error or 0) <= self.max_error
        )


@dataclass(frozen=True, kw_only=True)
class Fault:
    id: str
    severity: str  # what it takes to meet it: one of SEVERITIES
    description: str
    workaround: str
    example: str  # a check that shows it, and whose script reproduces it
    matches: Sequence[Match]
    report: str | None = None
    intermittent: bool = False  # which checks show it varies from run to run


class Ledger:
    def __init__(self, faults: Iterable[Fault], environment: dict[str, Any]) -> None:
        self.faults = sorted(faults, key=lambda fault: SEVERITIES.index(fault.severity))
        self.environment = environment

    def explain(self, check: Check) -> None:
        """Name the fault behind each finding. The check is known only if that covers them all."""
        covering = [
            (fault, match)
            for fault in self.faults
            for match in fault.matches
            if match.covers(check, self.environment)
        ]
        for finding in check.findings:
            finding.fault = next((f.id for f, match in covering if match.explains(finding)), None)
        if check.findings and all(finding.fault for finding in check.findings):
            check.outcome = "known"

    def present(self, checks: Sequence[Check]) -> list[Fault]:
        seen = {finding.fault for check in checks for finding in check.findings}
        return [fault for fault in self.faults if fault.id in seen]

    def absent(self, checks: Sequence[Check]) -> list[Fault]:
        """Listed for this install and looked for, but not found."""
        present = self.present(checks)
        judged = [check for check in checks if check.outcome != "skipped"]
        return [
            fault
            for fault in self.faults
            if fault not in present
            and any(m.covers(check, self.environment) for m in fault.matches for check in judged)
        ]


def load(path: Path) -> list[Fault]:
    faults = []
    for name, entry in tomli.loads(path.read_text(encoding="utf-8")).items():
        matches = [Match(**match) for match in entry.pop("match")]
        faults.append(Fault(id=name, matches=matches, **entry))
    return faults


def _among(word: str | None, words: str) -> bool:
    return not words or word in words.split()


def _in_range(version: str, specifiers: str) -> bool:
    """A nightly or a vendor's build counts as the release that it is named after."""
    return Version(version).base_version in SpecifierSet(specifiers)
