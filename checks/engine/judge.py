"""Run all the trials of a check and gather every finding, so that one cannot hide another."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from checks.engine import execution, scripts
from checks.engine.args import Value
from checks.engine.execution import OtherProcess, RaisedError
from checks.engine.trial import Expectation, Trial
from tfconform import backends
from tfconform.comparison import WrongAnswerError, WrongAnswersError
from tfconform.environment import Environment
from tfconform.options import MODES
from tfconform.results import Check, Finding


class Runner:
    """Runs a trial under any back end, keeping the other processes for the next check."""

    def __init__(self, environment: Environment, *, keep_all: bool) -> None:
        self.environment, self.keep_all = environment, keep_all
        self.others: dict[str, OtherProcess] = {}

    def __call__(self, trial: Trial, mode: str, device: str, backend: str | None) -> list[Value]:
        if backend is None:
            return execution.run(trial.program, trial.inputs, mode, device)
        if backend not in self.others:
            if not self.keep_all:
                self.close()
            self.others[backend] = OtherProcess(backends.variables(backend, self.environment))
        return self.others[backend].run(trial.program, trial.inputs, mode, device)

    def close(self) -> None:
        execution.forget_programs()
        while self.others:
            self.others.popitem()[1].stop()


@dataclass
class Judge:
    check: Check
    runner: Runner
    level: str = "quick"
    seed: int = 0
    script_folder: Path | None = None
    signatures: set[str] = field(default_factory=set)  # each is a trace, or a compilation

    def __call__(self, trials: Iterable[Trial], *, refusable: bool = False) -> None:
        """`refusable`: a documented refusal means unsupported here, and not a failure."""
        __tracebackhide__ = True
        execution.forget_programs()
        findings: list[Finding] = []
        refused: set[str] = set()
        for trial in trials:
            findings += self._attempt(trial, refused, refusable)
        if findings:
            raise WrongAnswersError(findings)
        if self.check.margin is None:
            pytest.skip("TensorFlow refuses it in this dtype or mode")
        if refused:
            self.check.message = "TensorFlow refuses the gradient or some inputs"

    def _attempt(self, trial: Trial | None, refused: set[str], refusable: bool) -> list[Finding]:
        if trial is None:
            return []
        signature = f"{trial.program} {[value.array.shape for value in trial.inputs]}"
        self.signatures.add(signature)
        if signature not in refused:
            try:
                with self._script_if_it_crashes(trial):
                    outputs = self._run(trial)
                return list(self._findings(trial, outputs))
            except RaisedError as error:
                if not (refusable and error.is_refusal):
                    message = f"{trial.input_class} input: {error}"
                    finding = Finding("error", message, ["raised"], trial.input_class)
                    return [self._with_script(finding, trial, None, ())]
                refused.add(signature)
        return self._attempt(trial.fallback, refused, refusable)

    @contextmanager
    def _script_if_it_crashes(self, trial: Trial) -> Iterator[None]:
        """A dead process writes nothing, so the script is written first and then withdrawn."""
        if self.script_folder is None:
            yield
            return
        crash = Finding("crash", "the process crashed or hung", ["crash"], trial.input_class)
        environment = self.runner.environment
        name = scripts.write(self.script_folder, self.check, environment, crash, trial, None, ())
        try:
            yield
        finally:
            (self.script_folder / name).unlink(missing_ok=True)

    def _findings(self, trial: Trial, outputs: list[Value]) -> Iterator[Finding]:
        for expectation in trial.expectations:
            try:
                self.check.margin = max(self.check.margin or 0.0, expectation.margin(outputs))
            except WrongAnswerError as error:
                finding = error.finding(trial.input_class)
                yield self._with_script(finding, trial, expectation, error.where)

    def _run(
        self, trial: Trial, mode: str | None = None, backend: str | None = None
    ) -> list[Value]:
        mode = mode or self.check.mode or "eager"
        return self.runner(trial, mode, self.check.device or "CPU:0", backend or self.check.backend)

    def _with_script(
        self,
        finding: Finding,
        trial: Trial,
        expectation: Expectation | None,
        where: tuple[int, ...],
    ) -> Finding:
        if self.script_folder is None:
            return finding
        environment = self.runner.environment
        changes = {
            f"in {m} mode": (m, None) for m in MODES if m != self.check.mode and self.check.mode
        }
        changes_of_backend = {
            "with {}={}".format(*backends.variables(name, environment).popitem()): (None, name)
            for name in backends.NAMES
            if name != self.check.backend
        }
        finding.goes_away = [
            words
            for words, change in (changes | changes_of_backend).items()
            if self._is_right(trial, expectation, *change)
        ]
        finding.script = scripts.write(
            self.script_folder, self.check, environment, finding, trial, expectation, where
        )
        return finding

    def _is_right(
        self, trial: Trial, expectation: Expectation | None, mode: str | None, backend: str | None
    ) -> bool:
        try:
            outputs = self._run(trial, mode, backend)
            return expectation is None or expectation.margin(outputs) <= 1
        except (RaisedError, WrongAnswerError):
            return False
