"""Put the subject, the progress and the verdict on the terminal."""

import io
import shlex
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

import pytest
from rich.console import Console
from rich.text import Text
from tqdm import tqdm

from tfconform import sheets, siblings, timings, verdict
from tfconform.exits import Exit
from tfconform.plugin.subject import LEDGER, SUBJECT
from tfconform.results import Check
from tfconform.sheets import Sheet

_SECONDS_BETWEEN_LOG_LINES = 30


class Screen:
    """Replaces pytest's output under the commands, and follows it under plain pytest or with -v."""

    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        self.config, self.console = config, Console(highlight=False)
        self.alone = option.front and not (
            option.verbose > 0 or option.collectonly or option.usepdb
        )
        self.bar: tqdm[NoReturn] | None = None
        self.failed = 0
        self.logged = time.monotonic()

    def open(self) -> None:
        if self.alone:
            # Unregistering pytest's reporter would break the plugins that write through it.
            self.config.get_terminal_writer()._file = io.StringIO()
            self.config.option.no_summary = True  # unseen, and quadratic in the failures
            self._print_subject()

    def expect(self, total: int) -> None:
        if self.alone and self.bar is None and total:
            layout = "{percentage:3.0f}%|{bar}| {n}/{total} {elapsed}{postfix}"
            hidden = None if sys.stderr.isatty() else io.StringIO()
            self.bar = tqdm(total=total, bar_format=layout, leave=False, miniters=1, file=hidden)

    def advance(self, check: Check) -> None:
        self.failed += check.outcome == "failed"
        if self.bar is None:
            return
        self.bar.set_postfix_str(f"{self.failed} failed", refresh=False)
        self.bar.update()
        if not sys.stderr.isatty() and time.monotonic() > self.logged + _SECONDS_BETWEEN_LOG_LINES:
            self.logged = time.monotonic()
            self.console.print(f"{self.bar.n} of {self.bar.total} done, {self.failed} failed")

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def verdict(
        self,
        checks: Sequence[Check],
        benchmarks: Sequence[timings.Benchmark],
        status: Exit,
        seconds: float,
        changes: Sequence[Sheet],
    ) -> None:
        """Against a baseline or waivers, `changes` takes the place of the rest."""
        if not self.alone:
            self.console.print()
            self._print_subject()
        if changes:
            sheets.show(changes)
            return
        ledger, environment = self.config.stash[LEDGER], self.config.stash[SUBJECT].environment
        odd_cards = [
            *siblings.disagreements(checks, environment),
            *siblings.laggards(benchmarks, environment),
        ]
        for section in (
            *timings.sections(benchmarks),
            *verdict.targets(checks),
            *verdict.known_faults(ledger.present(checks), ledger.absent(checks)),
            *verdict.skips(checks),
            *verdict.scripts(checks, self.config.option.scripts),
            *verdict.failures(checks, self._rerun_command()),
            *([Text("\n".join(odd_cards), "bold red")] if odd_cards else []),
            verdict.headline(checks, status, seconds),
        ):
            self.console.print()
            # A wrapped command could not be pasted.
            self.console.print(section, soft_wrap=isinstance(section, Text))

    def _print_subject(self) -> None:
        subject = verdict.subject(*self.config.stash[SUBJECT], self.config.option.level)
        self.console.print(subject, soft_wrap=True)

    def _rerun_command(self) -> str:
        option = self.config.option
        flags = [f"--level={option.level}"] * (option.level != "quick")
        flags += [f"--seed={option.seed}"] * bool(option.seed)
        flags += [f"--mode={mode}" for mode in option.mode or []]
        flags += [f"--device={device}" for device in option.device or []]
        flags += [f"--expect-gpus={option.expect_gpus}"] * (option.expect_gpus is not None)
        flags += [f"--logical-cpus={option.logical_cpus}"] * (option.logical_cpus > 1)
        for name in ("corpus", "model", "inputs"):
            flags += [f"--{name}={getattr(option, name)}"] * bool(getattr(option, name))
        flags += ["--peers"] * option.peers
        return f"{option.front or 'pytest'} {shlex.join(flags)}".strip()
