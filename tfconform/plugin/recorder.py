"""Gather every check's outcome, decide the exit code and write the result file."""

import os
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from tfconform import results
from tfconform.exits import CannotJudgeError, Exit, last_line
from tfconform.plugin import benchmarking, judging, workers
from tfconform.plugin.gate import GATE
from tfconform.plugin.screen import Screen
from tfconform.plugin.subject import LEDGER, SUBJECT
from tfconform.results import Check, Finding
from tfconform.sheets import Sheet


class Recorder:
    """Lives in the main process, where the reports of all workers arrive."""

    def __init__(self, config: pytest.Config, started: float) -> None:
        self.config, self.screen = config, Screen(config)
        self.collected: Sequence[str] = ()
        self.checks: dict[str, Check] = {}
        self.timed: set[str] = set()
        self.incomplete = False
        self.obstacle: str | None = None  # to any verdict at all
        self.status: Exit | None = None
        self.changes: list[Sheet] = []
        self.started = started

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.screen.open()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.pytest_xdist_node_collection_finished([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.collected = ids
        self.screen.expect(len(ids))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            cause = last_line(report.longreprtext).removeprefix("E ").strip()
            self.obstacle = f"could not load {report.nodeid}: {cause}"
        elif report.skipped and isinstance(report.longrepr, tuple):
            self.checks[report.nodeid] = Check(report.nodeid, "skipped", message=report.longrepr[2])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if str(report.outcome) == workers.RESCHEDULED:
            return
        crashed = not hasattr(report, "check")  # xdist makes the report up for a dead worker
        if crashed:
            check = self.checks.setdefault(report.nodeid, Check(report.nodeid))
            crash = Finding("error", "the process crashed, or hung and was stopped", ["crash"])
            judging.fail(check, [crash], self.config)
        else:
            self.checks[report.nodeid] = Check.from_plain(report.check)
            self.incomplete |= report.unjudged
            if report.timed:
                self.timed.add(report.nodeid)
        if crashed or report.when == "teardown":
            self.screen.advance(self.checks[report.nodeid])

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt or not (self.obstacle or self._any("failed")):
            self.obstacle = "interrupted; no result file was written or changed"

    def pytest_internalerror(self, excrepr: object) -> None:
        self.obstacle = f"pytest failed: {last_line(str(excrepr))}"

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        self.screen.close()
        if not self.config.option.collectonly and session.exitstatus != pytest.ExitCode.USAGE_ERROR:
            try:
                session.exitstatus = self.status = self._conclude()
            except CannotJudgeError as error:
                self.obstacle, session.exitstatus = str(error), Exit.CANNOT_JUDGE
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        checks = sorted(self.checks.values(), key=lambda check: check.id)
        if self.status is not None and any(c.api or c.device or c.id in self.timed for c in checks):
            seconds = time.monotonic() - self.started
            self.screen.verdict(checks, self._timings(), self.status, seconds, self.changes)
        elif self.obstacle:
            CannotJudgeError(self.obstacle).report()

    def _any(self, outcome: str) -> bool:
        return any(check.outcome == outcome for check in self.checks.values())

    def _conclude(self) -> Exit:
        if self.obstacle:
            raise CannotJudgeError(self.obstacle)
        if not self.collected:
            level = self.config.option.level
            raise CannotJudgeError(f"nothing matches this selection at the {level} level")
        for unrun in set(self.collected) - set(self.checks):
            self.checks[unrun] = Check(unrun, "skipped", message="the run stopped before it")
            self.incomplete = True
        option, status = self.config.option, self._own_status()
        document = self._document() | {"exit": status}
        for path in filter(
            None, [option.json, option.history and results.new_name_in(Path(option.history))]
        ):
            pictures = option.pictures and os.path.relpath(option.pictures, Path(path).parent)
            # Relative, so that the two can move together.
            results.write(Path(path), document | ({"pictures": pictures} if pictures else {}))
        if GATE in self.config.stash:
            complete = not self.incomplete and any(
                c.outcome != "skipped" for c in self.checks.values()
            )
            status, self.changes = self.config.stash[GATE].judge(document, complete=complete)
        return status

    def _own_status(self) -> Exit:
        if self._any("failed") or (self.config.option.fail_on_known and self._any("known")):
            return Exit.FAILED
        judged = self._any("passed") or self._any("known")
        if self.incomplete or not judged:
            return Exit.CANNOT_JUDGE
        disturbed = any(timing["extra_info"].get("inconclusive") for timing in self._timings())
        return Exit.INCONCLUSIVE if disturbed else Exit.OK

    def _timings(self) -> list[dict[str, Any]]:
        return benchmarking.document(self.config)["benchmarks"] if self.timed else []

    def _faults(self) -> list[dict[str, Any]]:
        ledger, checks = self.config.stash[LEDGER], list(self.checks.values())
        fields = ("id", "severity", "description", "workaround", "report", "intermittent")
        return [
            {name: getattr(fault, name) for name in fields} | {"present": present}
            for present, faults in [(True, ledger.present(checks)), (False, ledger.absent(checks))]
            for fault in faults
        ]

    def _document(self) -> dict[str, Any]:
        def outcomes(ids: set[str]) -> list[dict[str, Any]]:
            return [self.checks[check_id].as_json() for check_id in sorted(ids)]

        document: dict[str, Any] = {"format": results.FORMAT}
        if self.timed:
            document |= benchmarking.document(self.config) | {"outcomes": outcomes(self.timed)}
        if untimed := set(self.checks) - self.timed:
            environment = self.config.stash[SUBJECT].environment
            document |= {"environment": environment, "checks": outcomes(untimed)}
            document["faults"] = self._faults()
        return document | {"level": self.config.option.level, "seed": self.config.option.seed}
