"""What a person reads: the subject, then a verdict that fits a screen."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tfconform.environment import Environment
from tfconform.exits import Exit
from tfconform.ledger import Fault
from tfconform.results import Check

_SHOWN_FAILURES = 5
_SHOWN_SKIP_REASONS = 4
_HEADLINES = {
    Exit.OK: ("PASS", "bold green"),
    Exit.FAILED: ("FAIL", "bold red"),
    Exit.CANNOT_JUDGE: ("COULD NOT JUDGE", "bold yellow"),
    Exit.INCONCLUSIVE: ("INCONCLUSIVE", "bold yellow"),
}


def subject(environment: Environment, devices: Sequence[str], level: str) -> Text:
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


def plain_table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def targets(checks: Sequence[Check]) -> Iterator[RenderableType]:
    table = plain_table("Quality target", "Device", "Measured", "Target")
    by_margin = sorted(checks, key=lambda check: check.margin or 0)
    worst_mode = {(check.quantity or "", check.device or ""): check for check in by_margin}
    for _, check in sorted(worst_mode.items()):
        if check.quantity and check.measured is not None and check.target is not None:
            bound = "at least" if check.higher_is_better else "under"
            style = "green" if check.outcome == "passed" else "red"
            table.add_row(
                Text(check.quantity),
                check.device,
                Text(figure(check.quantity, check.measured), style),
                f"{bound} {figure(check.quantity, check.target)}",
            )
    if table.row_count:
        yield table


def failures(checks: Sequence[Check], rerun: str) -> Iterator[RenderableType]:
    failed = [check for check in checks if check.outcome == "failed"]
    for check in failed[:_SHOWN_FAILURES]:
        yield Text.assemble(
            ("FAILED ", "bold red"),
            check.id.rpartition("/")[2],
            *(f"\n  {line}" for line in _new_findings(check)),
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
    return Text.assemble(_HEADLINES[status], f": {', '.join(parts)} in {seconds:.0f} s")
