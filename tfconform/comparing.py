"""The `compare` and `calibrate` commands. Slow imports wait until they are needed."""

import argparse
import contextlib
import math
import tempfile
from collections import Counter
from pathlib import Path

from tfconform import changes, launch, overlay, results, sheets, stored, waivers
from tfconform.exits import CannotJudgeError, Exit, NothingSelectedError
from tfconform.outcome import Outcome, of_checks
from tfconform.report import pages
from tfconform.sheets import Sheet
from tfconform.speed.ratios import every
from tfconform.stored import Run


def compare(options: argparse.Namespace, for_pytest: list[str]) -> Exit:
    accepted = waivers.load(options.accept) if options.accept else []
    if options.draft_accept:
        waivers.require_new_file(options.draft_accept)
    for path in filter(None, [options.json, options.html, options.markdown]):
        results.require_writable(path)
    base, new = _side(options.base), _side(options.new)
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(base, str) and isinstance(new, str):
            outcome = _live(base, new, options, for_pytest, Path(scratch))
        else:
            outcome = _stored(base, new, options, for_pytest, Path(scratch))
    status, shown, headline = outcome.conclude(accepted, options.draft_accept)
    sheets.show([*shown, headline])
    pages.write(pages.Page(headline, shown), html=None, markdown=options.markdown)
    whole = pages.Page(headline, [*shown, every(outcome.ratios)])
    pages.write(whole, html=options.html, markdown=None)
    if options.json:
        ratios = [
            {"name": r.name, "metric": r.metric, "verdict": r.verdict, "ratio": math.exp(r.centre)}
            | {"interval": r.interval}
            for r in outcome.ratios
        ]
        document = {"exit": status, "changes": list(map(vars, outcome.changes)), "ratios": ratios}
        results.write(options.json, document)
    return status


def _side(given: str) -> str | list[Run]:
    """An interpreter, or the runs of a file or folder."""
    path = Path(given).expanduser()
    if path.suffix.lower() != ".json":
        with contextlib.suppress(CannotJudgeError):
            return overlay.find_interpreter(given) and given
    if not path.exists():
        raise CannotJudgeError(f"{given}: no such result file, folder or interpreter")
    return stored.load_all([path])


def _live(
    base: str, new: str, options: argparse.Namespace, for_pytest: list[str], scratch: Path
) -> Outcome:
    from tfconform.speed import live

    outcome = Outcome()
    named = {argument.partition("/")[0] for argument in for_pytest} & {"checks", "benchmarks"}
    if options.only != "speed" and named != {"benchmarks"}:
        with contextlib.suppress(NothingSelectedError):
            # The base leaves saved models in the exchange, and the new side finds them there.
            arguments = [*for_pytest, f"--exchange={scratch / 'models'}"]
            before = launch.measured("check", base, arguments, scratch / "base.json")
            if before.document.exit == Exit.CANNOT_JUDGE:
                reasons = Counter(c.message for c in before.checks if c.outcome == "skipped")
                raise CannotJudgeError(f"on the base side: {reasons.most_common(1)[0][0]}")
            after = launch.measured("check", new, arguments, scratch / "new.json")
            outcome.add(of_checks(before, after))
    if options.only != "checks" and named != {"checks"}:
        commands = [launch.command("bench", python, for_pytest) for python in (base, new)]
        with contextlib.suppress(NothingSelectedError):
            outcome.add(live.compare(commands, options.threshold, 60 * options.minutes, scratch))
    if not outcome.compared:
        raise CannotJudgeError("nothing matches this selection")
    return outcome


def _stored(
    base: str | list[Run],
    new: str | list[Run],
    options: argparse.Namespace,
    for_pytest: list[str],
    scratch: Path,
) -> Outcome:
    """An interpreter on one side is measured now, for whatever the other side holds."""
    measuring = isinstance(base, str) or isinstance(new, str)
    if for_pytest and not measuring:
        raise CannotJudgeError(
            f"{for_pytest[0]} needs an interpreter to run; both sides are stored"
        )
    outcome = Outcome()
    for command, part in [("check", "checks"), ("bench", "speed")]:
        held = [
            side
            if isinstance(side, str)
            else [r for r in side if (r.has_checks if command == "check" else r.has_benchmarks)]
            for side in (base, new)
        ]
        if not all(held) or options.only not in (None, part):
            continue
        like = next(side for side in held if not isinstance(side, str))[-1].document
        arguments = [f"--level={like.level}", f"--seed={like.seed}", *for_pytest]
        earlier, (*_, latest) = (
            [launch.measured(command, side, arguments, scratch / "now.json")]
            if isinstance(side, str)
            else side
            for side in held
        )
        # The new run may have been added to the history already.
        earlier = [run for run in earlier if run.document != latest.document] or earlier
        if command == "check":
            pinned = [run for run in earlier if run.path.name == stored.PINNED]
            outcome.add(of_checks((pinned or earlier)[-1], latest, narrowed=bool(for_pytest)))
        else:
            outcome.add(_of_timings(earlier, latest, options.threshold))
    if not outcome.compared:
        raise CannotJudgeError("not comparable: the two sides hold no results of the same kind")
    return outcome


def _of_timings(earlier: list[Run], new: Run, threshold: float) -> Outcome:
    from tfconform.speed import between_runs

    if len(earlier) == 1:
        outcome = between_runs.compare(earlier[0], new, threshold)
    else:
        from tfconform.speed import history

        outcome = history.gate(earlier, new, threshold)
    differences = changes.environment_differences(earlier[-1], new)
    outcome.sheets.insert(0, Sheet(["Differs", "Base", "New"], differences))
    return outcome


def calibrate(options: argparse.Namespace, for_pytest: list[str]) -> Exit:
    from tfconform.speed import calibration, recordings

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        with recordings.neighbours() if options.load else contextlib.nullcontext():
            command = launch.command("bench", options.python, for_pytest)
            recordings.add_pairs(folder, options.pairs, command, Path(scratch))
            recordings.add_runs(folder, options.runs, options.python, for_pytest)
        pairs, runs = recordings.load(folder)
    settings = options.threshold, 60 * options.minutes, options.trials
    sheets.show([calibration.figures(pairs, runs, *settings)])
    return Exit.OK
