"""A comparison's outcome: what stands after the waivers, its exit code, and how it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from textwrap import shorten
from typing import Any

from tfconform import waivers
from tfconform.changes import IN_PART, Change, between, environment_differences
from tfconform.exits import Exit, counted, worst
from tfconform.sheets import Sheet
from tfconform.stored import Run
from tfconform.verdict import HEADLINES

_NAMED, _WIDEST = 3, 120


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)  # shown before the changes
    compared: list[str] = field(default_factory=list)  # such as "3600 checks"
    status: Exit = Exit.OK  # unless a regression stands
    ratios: list[Any] = field(default_factory=list)  # of every benchmark

    def add(self, other: "Outcome") -> None:
        self.changes += other.changes
        self.sheets += other.sheets
        self.compared += other.compared
        self.status = worst([self.status, other.status])
        self.ratios += other.ratios

    def conclude(
        self, accepted: Sequence[waivers.Waiver], draft: Path | None
    ) -> tuple[Exit, list[Sheet], Sheet]:
        """The exit code, what to show, and the last line."""
        ruling = waivers.apply(accepted, self.changes, date.today())
        regressions = [change for change in ruling.standing if change.is_regression]
        status, notes = Exit.FAILED if regressions else self.status, ruling.notes
        if draft:
            waivers.draft(draft, regressions)
            notes.append(f"A draft of {counted(len(regressions), 'waiver')} is in {draft}")
        counts = counted(len(regressions), "regression")
        counts += f", {len(ruling.accepted)} accepted" * bool(ruling.accepted)
        words, tone = HEADLINES[status]
        headline = Sheet(notes=[f"{words}: {counts} in {' and '.join(self.compared)}"], tone=tone)
        return (
            status,
            [*self.sheets, *_sheets(ruling.standing), Sheet(notes=notes, tone="doubt")],
            headline,
        )


def of_checks(base: Run, new: Run, *, narrowed: bool = False) -> Outcome:
    differences = environment_differences(base, new)
    return Outcome(
        between(base, new, narrowed=narrowed),
        [Sheet(["Differs", "Base", "New"], differences)],
        [counted(len(new.checks), "check")],
        Exit.CANNOT_JUDGE if new.document.exit == Exit.CANNOT_JUDGE else Exit.OK,
    )


def _sheets(changes: Sequence[Change]) -> Iterator[Sheet]:
    def of(*kinds: str) -> list[Change]:
        return [change for change in changes if change.kind in kinds]

    def names(some: Sequence[str]) -> str:
        distinct = list(dict.fromkeys(some))
        rest = len(distinct) - _NAMED
        return ", ".join(distinct[:_NAMED]) + f" and {rest} more" * (rest > 0)

    def rows(kind: str) -> list[list[str]]:
        return [[c.cause, str(len(c.subjects)), shorten(c.description, _WIDEST)] for c in of(kind)]

    if fixed := of("fixed"):
        partly = sum(change.description.endswith(IN_PART) for change in fixed)
        whole = [change for change in fixed if not change.description.endswith(IN_PART)]
        causes = [change.cause for change in whole if change.severity]
        causes += filter(None, [names([change.cause for change in whole if not change.severity])])
        causes += [f"{partly} faults in part"] * bool(partly)
        yield Sheet(notes=[f"Fixed: {', '.join(causes)}"], tone="good")
    if grew := of("grew"):
        first = f"{grew[0].cause}: {grew[0].description}"
        rest = f". Also {names([change.cause for change in grew[1:]])}" * (len(grew) > 1)
        yield Sheet(
            notes=[f"Still passing, but much nearer the limit: {first}{rest}"], tone="doubt"
        )
    yield Sheet(
        ["Wrong in both, and in no ledger", "Checks", "How"], rows("still wrong"), tone="doubt"
    )
    yield Sheet(["Newly wrong", "Checks", "How"], rows("newly wrong"), tone="bad")
    lost = [
        [c.cause, str(len(c.subjects)), names(c.subjects)] for c in of("newly skipped", "removed")
    ]
    yield Sheet(["No longer judged", "Checks", "Which"], lost, tone="bad")
