"""JUnit XML: a suite for each run. A known fault is skipped, with its name."""

from collections.abc import Sequence
from pathlib import Path

from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite

from tfconform import results
from tfconform.exits import printable
from tfconform.results import Check
from tfconform.stored import Run


def write(path: Path, runs: Sequence[Run]) -> None:
    document = JUnitXml("tfconform")
    for run in runs:
        suite = TestSuite(printable(run.title))
        suite.add_testcases(list(map(_case, run.checks + run.outcomes)))
        document.add_testsuite(suite)
    document.update_statistics()
    results.write_text(path, document.tostring().decode())


def _case(check: Check) -> TestCase:
    file, _, name = printable(check.id).partition("::")
    case = TestCase(name or file, file.removesuffix(".py").replace("/", "."), check.seconds)
    faults = "".join(dict.fromkeys(f"known fault {f.fault}: " for f in check.findings if f.fault))
    if check.outcome == "failed":
        case.result = [Failure(printable(check.message))]
    elif check.outcome != "passed":
        case.result = [Skipped(printable(f"{faults}{check.message}"))]
    return case
