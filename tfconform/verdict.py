"""What a person reads: the subject, then a verdict that fits a screen."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from tfconform.exits import Exit, printable
from tfconform.ledger import Fault
from tfconform.results import Check
from tfconform.sheets import STYLES, Sheet

_SHOWN_FAILURES = 5
_SHOWN_SKIP_REASONS = 4
HEADLINES = {
    Exit.OK: ("PASS", "good"),
    Exit.FAILED: ("FAIL", "bad"),
    Exit.CANNOT_JUDGE: ("COULD NOT JUDGE", "doubt"),
    Exit.INCONCLUSIVE: ("INCONCLUSIVE", "doubt"),
}


def subject(environment: dict[str, Any], devices: Sequence[str], level: str) -> Text:
    versions = "TensorFlow {tensorflow}, Keras {keras}, NumPy {numpy}, Python {python}"
    hardware = ["{model} ({cores} cores)".format_map(environment["cpu"])]
    cards = Counter(gpu["name"] for gpu in environment["gpus"])
    hardware += [f"{count} x {name}" for name, count in cards.items()]
    onednn = "on" if environment["onednn"] else "off"
    return Text.assemble(
        (versions.format_map(environment), "bold"),
        f"\n{', '.join(hardware)}, oneDNN {onednn}; {level} level on {', '.join(devices)}",
    )


def figure(quantity: str, value: float) -> str:
    """Rates are stored as fractions and read as percentages."""
    return f"{value:.2%}" if quantity.endswith(("rate", "accuracy")) else f"{value:.3g}"


def worst_targets(checks: Sequence[Check]) -> dict[tuple[str, str], Check]:
    """By quantity and device, in whichever mode came nearest to missing."""
    measured = (c for c in checks if c.measured is not None and c.target is not None)
    by_margin = sorted(measured, key=lambda check: check.margin or 0)
    return {(check.quantity or "", check.device or ""): check for check in by_margin}


def goal(check: Check) -> str:
    bound = "at least" if check.higher_is_better else "under"
    return f"{bound} {figure(check.quantity or '', check.target or 0)}"


def reached(check: Check) -> str:
    return figure(check.quantity or "", check.measured or 0) + " MISSED" * (
        check.outcome != "passed"
    )


def targets(checks: Sequence[Check]) -> Iterator[RenderableType]:
    worst = sorted(worst_targets(checks).items())
    several = len({device for (_, device), _ in worst}) > 1
    rows = [
        [name, device * several, reached(check), goal(check)] for (name, device), check in worst
    ]
    if rows:
        yield Sheet(["Quality target", "Device", "Measured", "Target"], rows)


def failures(checks: Sequence[Check], rerun: str) -> Iterator[RenderableType]:
    failed = [check for check in checks if check.outcome == "failed"]
    for check in failed[:_SHOWN_FAILURES]:
        yield Text.assemble(
            ("FAILED ", "bold red"),
            check.id.rpartition("/")[2],
            *(f"\n  {printable(line)}" for line in _new_findings(check)),
            f"\n  rerun: {rerun} {shlex.quote(check.id)}",
        )
    if len(failed) > _SHOWN_FAILURES:
        yield Text(f"{len(failed) - _SHOWN_FAILURES} more failed; --json FILE or -v lists them all")


def _new_findings(check: Check) -> Iterator[str]:
    first, *rest = (finding for finding in check.findings if not finding.fault)
    yield first.message + (f", and {len(rest)} more findings" if rest else "")
    if first.goes_away:
        yield f"goes away {' or '.join(first.goes_away)}"
    if first.script:
        yield f"script: {first.script}"


def known_faults(present: Sequence[Fault], absent: Sequence[Fault]) -> Iterator[RenderableType]:
    lines = [Text(f"Known faults in this install: {len(present)}", "bold")] if present else []
    for severity, faults in groupby(present, key=lambda fault: fault.severity):
        lines.append(Text(f"In {severity}:", "bold"))
        lines += [
            Text.assemble(f"  {f.description}. ", (f"{f.workaround}.", "cyan")) for f in faults
        ]
    if absent:
        lines.append(Text(f"Listed but not present: {', '.join(fault.id for fault in absent)}"))
    if lines:
        yield Text("\n").join(lines)


def scripts(checks: Sequence[Check], folder: str | None) -> Iterator[RenderableType]:
    if folder:
        written = sum(bool(finding.script) for check in checks for finding in check.findings)
        yield Text(f"Scripts written to {folder}: {written}")
    elif any(check.outcome == "failed" and check.op for check in checks):
        yield Text("Add --scripts FOLDER to a rerun for a bug report, and what makes it go away")


def skips(checks: Sequence[Check]) -> Iterator[RenderableType]:
    reasons = Counter(check.message for check in checks if check.outcome == "skipped").most_common()
    lines = [f"{count} skipped: {reason}" for reason, count in reasons[:_SHOWN_SKIP_REASONS]]
    if rest := sum(count for _, count in reasons[_SHOWN_SKIP_REASONS:]):
        lines.append(f"{rest} skipped for other reasons, which --json FILE lists")
    if lines:
        yield Text("\n".join(lines), "yellow")


def headline(checks: Sequence[Check], status: Exit, seconds: float) -> Text:
    counts = Counter(check.outcome for check in checks)
    parts = [f"{counts['passed']} passed", f"{counts['failed']} failed"]
    parts += [f"{counts[outcome]} {outcome}" for outcome in ("known", "skipped") if counts[outcome]]
    words, tone = HEADLINES[status]
    return Text.assemble(
        (words, f"bold {STYLES[tone]}"), f": {', '.join(parts)} in {seconds:.0f} s"
    )
