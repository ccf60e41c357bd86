"""What the report says of some stored runs, and the command that writes it."""

import argparse
import base64
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tfconform import changes, results, sheets, siblings, stored, timings, verdict
from tfconform.exits import Exit, counted, worst
from tfconform.ledger import SEVERITIES
from tfconform.report import junit, pages
from tfconform.report.pages import Page, Trend
from tfconform.results import Check
from tfconform.sheets import Sheet
from tfconform.speed import between_runs
from tfconform.stored import Run

_MOST_COLUMNS, _MOST_FAILURES, _MOST_POINTS = 12, 50, 400
_PNG = b"\x89PNG\r\n\x1a\n"


def report(options: argparse.Namespace) -> Exit:
    """Writing a report succeeds whatever it says. With no file named, it goes to the terminal."""
    files = list(filter(None, [options.html, options.markdown, options.junit]))
    for path in files:
        results.require_writable(path)
    runs = stored.load_all(options.results)
    checked = _latest_of_each([run for run in runs if run.has_checks])
    timed = [run for run in runs if run.has_benchmarks][-1:]
    current = checked + [run for run in timed if run not in checked]
    shown = [_runs(current), *_failures(current), _faults(checked), _targets(checked)]
    for run in timed:
        shown += timings.sections(run.benchmarks)
        shown.append(
            Sheet(notes=list(siblings.laggards(run.benchmarks, run.environment)), tone="bad")
        )
    page = Page(_headline(current), shown)
    if options.html:
        trends = sorted(_trends(runs, timed[0]), key=lambda t: not t.steps) if timed else []
        page = page._replace(trends=trends, pictures=_pictures(checked))
    pages.write(page, html=options.html, markdown=options.markdown)
    if options.junit:
        junit.write(options.junit, current)
    sheets.show(
        [page.headline, Sheet(notes=[f"Wrote {p}" for p in files])]
        if files
        else [*shown, page.headline]
    )
    return Exit.OK


def _latest_of_each(runs: Sequence[Run]) -> list[Run]:
    """Of each install, in order of version."""
    latest = {
        (r.title, r.environment["tensorflow"], r.environment["keras"], between_runs.hardware(r)): r
        for r in runs
    }
    newest = sorted(latest.values(), key=lambda run: run.time)[-_MOST_COLUMNS:]
    return sorted(
        newest, key=lambda run: [int(n) for n in re.findall(r"\d+", run.environment["tensorflow"])]
    )


def _headline(runs: Sequence[Run]) -> Sheet:
    status = worst(run.status for run in runs)
    counts = Counter(check.outcome for run in runs for check in run.checks + run.outcomes)
    words, tone = verdict.HEADLINES[status]
    tally = ", ".join(
        f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "known", "skipped")
    )
    return Sheet(notes=[f"{words}: {tally}"], tone=tone)


def _runs(runs: Sequence[Run]) -> Sheet:
    rows = [
        [
            run.title,
            verdict.HEADLINES[run.status][0],
            counted(len(run.checks), "check")
            if run.has_checks
            else counted(len(run.outcomes), "benchmark"),
            "{tensorflow}, Keras {keras}".format_map(run.environment),
            between_runs.hardware(run),
            f"{run.time:%Y-%m-%d %H:%M}",
        ]
        for run in runs
    ]
    return Sheet(["Run", "Verdict", "Of", "TensorFlow", "On", "When"], rows)


def _failures(runs: Sequence[Run]) -> Iterator[Sheet]:
    def having(outcome: str) -> list[tuple[Run, Check]]:
        return [(r, c) for r in runs for c in r.checks + r.outcomes if c.outcome == outcome]

    rows = [[c.id.rpartition("/")[2], r.title, c.message or ""] for r, c in having("failed")]
    notes = [f"and {len(rows) - _MOST_FAILURES} more"] * (len(rows) > _MOST_FAILURES)
    notes += [line for run in runs for line in siblings.disagreements(run.checks, run.environment)]
    yield Sheet(["Failed", "In", "How"], rows[:_MOST_FAILURES], notes, "bad")
    reasons = Counter(check.message or "" for _, check in having("skipped")).most_common()
    yield Sheet(["Skipped", "Checks"], [[reason, str(count)] for reason, count in reasons])


def _faults(runs: Sequence[Run]) -> Sheet:
    """What is wrong in which version: the number of checks that each cause spoils."""
    found = [changes.against_nothing(run, known_too=True) for run in runs]
    causes = {change.cause: change for some in found for change in some}
    counts = [{change.cause: str(len(change.subjects)) for change in some} for some in found]
    rank = {severity: place for place, severity in enumerate(SEVERITIES)}
    rows = [
        [
            c.description if c.severity else f"{c.cause}: in no ledger",
            c.severity,
            *(n.get(c.cause, "-") for n in counts),
        ]
        for c in sorted(causes.values(), key=lambda change: rank.get(change.severity, -1))
    ]
    return Sheet(["Wrong, and in how many checks", "Takes", *(run.title for run in runs)], rows)


def _targets(runs: Sequence[Run]) -> Sheet:
    worst_of = [verdict.worst_targets(run.checks) for run in runs]
    every = {key: check for some in worst_of for key, check in some.items()}
    rows = [
        [
            *key,
            verdict.goal(check),
            *(verdict.reached(some[key]) if key in some else "-" for some in worst_of),
        ]
        for key, check in sorted(every.items())
    ]
    return Sheet(["Quality target", "Device", "Target", *(run.title for run in runs)], rows)


def _trends(runs: Sequence[Run], latest: Run) -> Iterator[Trend]:
    from tfconform.speed import history

    for name, each in history.series(runs, latest).items():
        if (count := len(each.runs)) > 1:
            logs, steps = np.array(each.logs()), each.steps()
            # At least a factor of two from top to bottom, so that noise does not look like news.
            middle, span = (logs.max() + logs.min()) / 2, max(np.ptp(logs), math.log(2))
            xs, ys = np.linspace(0, 100, count), 15 - 30 * (logs - middle) / span
            drawn = np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int)
            points = " ".join(f"{xs[i]:.1f},{ys[i]:.1f}" for i in drawn)
            low, high, now = (
                timings.duration(math.exp(x)) for x in (logs.min(), logs.max(), logs[-1])
            )
            caption = (
                f"{now} now; {low} to {high} in {count} runs since {each.runs[0].time:%Y-%m-%d}"
            )
            caption += "".join(f"; stepped on {each.runs[i].time:%Y-%m-%d}" for i in steps[-2:])
            yield Trend(name, points, [round(float(xs[i]), 1) for i in steps], caption)


def _pictures(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """Those of the newest version that has them. A result file can bring in nothing but a PNG."""
    paths = {
        Path(name).stem.replace("_", " "): run.path.parent / run.document.pictures / Path(name).name
        for run in runs
        if run.document.pictures
        for check in run.checks
        for name in check.pictures
    }
    files = (
        (name, path.read_bytes())
        for name, path in sorted(paths.items())
        if path.suffix == ".png" and path.is_file()
    )
    return [
        (name, base64.b64encode(data).decode()) for name, data in files if data.startswith(_PNG)
    ]
