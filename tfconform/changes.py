"""What changed between two runs of the checks, grouped by cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfconform.exits import CannotJudgeError, shorten
from tfconform.ledger import SEVERITIES
from tfconform.results import Check, Finding
from tfconform.stored import Run
from tfconform.verdict import figure

IN_PART = " (in some cases)"
REGRESSIONS = ("newly wrong", "newly skipped", "removed", "slower")
_SHARP_MARGIN, _SHARP_GROWTH, _SHARP_TARGET_GROWTH = 0.25, 10, 1.25
_UNSAID = ("time", "label", "build")


@dataclass
class Change:
    kind: str  # one of REGRESSIONS, or "fixed", "grew" or "still wrong"
    cause: str  # what a waiver names
    description: str
    workaround: str = ""
    severity: str = ""
    subjects: list[str] = field(default_factory=list)  # the op or test of each check

    @property
    def is_regression(self) -> bool:
        return self.kind in REGRESSIONS


def subject(check: Check) -> str:
    """The same in every mode and dtype, and on every device."""
    return check.op or check.id.rpartition("::")[2].partition("[")[0]


def between(base: Run, new: Run, *, narrowed: bool = False) -> list[Change]:
    """`narrowed`: the new run was asked for only some checks, so the rest were not removed."""
    require_same_level(base, new.document.level)
    before, after = ({check.id: check for check in run.checks} for run in (base, new))
    if not before.keys() & after.keys():
        raise CannotJudgeError(f"not comparable: {base.path} has none of the new run's checks")
    pairs = [(before.get(id_), check) for id_, check in after.items()]
    gone = [] if narrowed else [check for id_, check in before.items() if id_ not in after]
    return _grouped(base, new, pairs, gone)


def against_nothing(new: Run, *, known_too: bool) -> list[Change]:
    """A run's own failures, as if all had been right before."""
    pairs = [(Check(check.id) if known_too else None, check) for check in new.checks]
    return [change for change in _grouped(None, new, pairs, []) if change.kind == "newly wrong"]


def require_same_level(base: Run, level: str) -> None:
    if base.document.level != level:
        raise CannotJudgeError(
            f"not comparable: {base.path} is of the {base.document.level} level, not {level}"
        )


def _grouped(
    base: Run | None, new: Run, pairs: Sequence[tuple[Check | None, Check]], gone: Sequence[Check]
) -> list[Change]:
    had = [note for note in base.document.faults if note.present] if base else []
    notes = {note.id: note for note in (*had, *new.document.faults)}
    still = {finding.fault for _, check in pairs for finding in check.findings}
    groups: dict[tuple[str, str], Change] = {}
    found = [(*event, check) for old, check in pairs for event in _events(old, check)]
    found += [("removed", "removed", "in the base run alone", check) for check in gone]
    # One that comes and goes is no news if the ledger lists it for both installs.
    listed = {note.id for note in base.document.faults} if base else set()
    erratic = {note.id for note in new.document.faults if note.intermittent} & listed
    for kind, cause, description, check in (event for event in found if event[1] not in erratic):
        change = Change(kind, cause, description)
        if note := notes.get(cause):
            partly = {"newly wrong": cause in {n.id for n in had}, "fixed": cause in still}[kind]
            extent = {"newly wrong": " (in more cases)", "fixed": IN_PART}[kind] * partly
            change = Change(kind, cause, note.description + extent, note.workaround, note.severity)
        groups.setdefault((kind, cause), change).subjects.append(subject(check))
    order = {severity: rank for rank, severity in enumerate(SEVERITIES)}
    return sorted(groups.values(), key=lambda c: (order.get(c.severity, -1), -len(c.subjects)))


def _events(old: Check | None, new: Check) -> Iterator[tuple[str, str, str]]:
    """Each one's kind, cause and description."""
    if new.outcome == "skipped":
        if old and old.outcome != "skipped":
            yield "newly skipped", shorten(new.message or "skipped"), ""
        return
    before, after = _findings(old) if old else [], _findings(new)
    # A check that the base never ran says nothing of the upgrade, unless nothing explains it.
    appeared = [
        f for f in after if (old or not f.fault) and not any(_is_same(g, f) for g in before)
    ]
    fixed = [f for f in before if not any(_is_same(f, g) for g in after)]
    stayed = [finding for finding in after if not finding.fault and finding not in appeared]
    for kind, findings in [("newly wrong", appeared), ("fixed", fixed), ("still wrong", stayed)]:
        causes = {f.fault or subject(new): f.message for f in reversed(findings)}
        yield from ((kind, cause, message) for cause, message in causes.items())
    if old and old.outcome == new.outcome == "passed" and (growth := _growth(old, new)):
        yield "grew", subject(new), growth


def _findings(check: Check) -> list[Finding]:
    unexplained = [Finding("error", check.message or "failed", [])] * (check.outcome == "failed")
    return check.findings or unexplained


def _is_same(old: Finding, new: Finding) -> bool:
    """The ledger may have changed between the runs, so a finding is also known by where it is."""
    if old.fault and new.fault:
        return old.fault == new.fault
    old_place, new_place = ((f.what.partition(" ")[0], f.inputs) for f in (old, new))
    # Where only the old one is explained, it may have turned into something else.
    return old_place == new_place and (not old.fault or old.message == new.message)


def _growth(old: Check, new: Check) -> str | None:
    before, after = old.margin or 0, new.margin or 0
    if after < _SHARP_MARGIN or after < before * (
        _SHARP_TARGET_GROWTH if new.quantity else _SHARP_GROWTH
    ):
        return None
    if new.quantity and old.measured is not None and new.measured is not None:
        was, now = (figure(new.quantity, check) for check in (old.measured, new.measured))
        return f"{new.quantity} went from {was} to {now}"
    return f"its error went from {before:.0%} to {after:.0%} of what is allowed"


def environment_differences(base: Run, new: Run) -> list[list[str]]:
    def facts(name: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            value = dict(enumerate(value))
        if not isinstance(value, dict):
            yield name, " ".join(map(str, value)) if isinstance(value, list) else str(value)
            return
        for key, inner in value.items():
            yield from facts(f"{name} {key}".strip(), inner) if key not in _UNSAID else ()

    before, after = (
        dict(facts("", r.environment | {"seed": r.document.seed})) for r in (base, new)
    )
    rows = [[name, before.get(name, "-"), after.get(name, "-")] for name in before | after]
    if base.environment["tensorflow"] == new.environment["tensorflow"]:  # or it goes without saying
        builds = [dict(facts("build", run.environment.get("build", {}))) for run in (base, new)]
        rows += [
            [name, *(build.get(name, "-") for build in builds)] for name in builds[0] | builds[1]
        ]
    return [row for row in rows if row[1] != row[2]]
