"""The `compare` and `target` fixtures, and the record that each check carries out of its worker."""

import traceback
from collections.abc import Generator
from typing import Any

import pytest
from numpy.typing import ArrayLike

from tfconform import comparison, tolerance
from tfconform.comparison import WrongAnswerError, WrongAnswersError
from tfconform.exits import CannotJudgeError, shorten
from tfconform.plugin import workers
from tfconform.plugin.subject import LEDGER
from tfconform.results import Check, Finding
from tfconform.verdict import figure

_CHECK = pytest.StashKey[Check]()


class Compare:
    def __init__(self, check: Check) -> None:
        self.check = check

    def __call__(
        self,
        got: ArrayLike,
        expected: ArrayLike,
        allowance: tolerance.Tolerance = tolerance.elementwise,
        *,
        what: str = "value",
        dtype: str | None = None,
    ) -> None:
        """Fail unless `got` is within `allowance` of `expected` and has `dtype`, or the test's."""
        __tracebackhide__ = True
        dtype = dtype or self.check.dtype
        margin = comparison.margin(got, expected, allowance, dtype=dtype, what=what)
        self.check.margin = max(self.check.margin or 0.0, margin)


class Target:
    """Holds a quality to its goal. A quantity ending in "rate" or "accuracy" is a fraction."""

    def __init__(self, check: Check) -> None:
        self.check = check

    def under(self, quantity: str, measured: float, limit: float) -> None:
        self._record(quantity, measured, limit, higher_is_better=False)

    def at_least(self, quantity: str, measured: float, floor: float) -> None:
        self._record(quantity, measured, floor, higher_is_better=True)

    def _record(self, quantity: str, measured: float, goal: float, higher_is_better: bool) -> None:
        check = self.check
        check.quantity, check.measured, check.target = quantity, float(measured), float(goal)
        check.higher_is_better = higher_is_better
        error, allowed = check.measured, check.target
        if higher_is_better:
            error, allowed = (
                (1 - error, 1 - allowed)
                if quantity.endswith("accuracy")
                else (allowed, max(error, 1e-300))
            )
        check.margin = error / allowed
        if not (measured >= goal if higher_is_better else measured < goal):
            raise WrongAnswerError(
                f"{quantity}: expected {'at least' if higher_is_better else 'under'} "
                f"{figure(quantity, goal)}, got {figure(quantity, measured)}",
                check.margin,
            )


def check_of(item: pytest.Item) -> Check:
    if _CHECK not in item.stash:
        params: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
        dtype = params.get("dtype")
        item.stash[_CHECK] = Check(
            item.nodeid,
            api=[name for marker in item.iter_markers("api") for name in marker.args],
            device=params.get("device"),
            mode=params.get("mode"),
            op=getattr(params.get("op"), "id", params.get("op")),
            backend=params.get("backend"),
            dtype=dtype and str(getattr(dtype, "name", getattr(dtype, "__name__", dtype))),
        )
    return item.stash[_CHECK]


@pytest.fixture
def compare(request: pytest.FixtureRequest) -> Compare:
    return Compare(check_of(request.node))


@pytest.fixture
def target(request: pytest.FixtureRequest) -> Target:
    return Target(check_of(request.node))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    check, error = check_of(item), call.excinfo.value if call.excinfo else None
    check.seconds = round(check.seconds + call.duration, 4)
    if isinstance(error, CannotJudgeError):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(error))
        check.outcome, check.message = "skipped", str(error)
    elif report.failed and check.outcome != "failed":
        fail(check, _findings(error or report.longreprtext), item.config)
        if check.outcome == "known":
            report.outcome, report.wasxfail = "skipped", str(check.findings[0].fault)
    elif report.skipped:
        check.outcome, check.message = "skipped", getattr(report, "wasxfail", str(error))
    if report.failed and error and not item.config.option.usepdb:
        traceback.clear_frames(error.__traceback__)  # or its tensors would starve the next check
    # xdist sends a report's plain attributes from the worker to the controller.
    vars(report).update(
        check=check.as_plain(),
        worker_spent=workers.is_spent(item.config),
        unjudged=isinstance(error, CannotJudgeError),
        timed="benchmark" in getattr(item, "fixturenames", ()),
    )
    return report


def fail(check: Check, findings: list[Finding], config: pytest.Config) -> None:
    """Record what was found, and lead with whatever the ledger does not explain."""
    check.outcome, check.findings = "failed", findings
    check.margin = max((f.margin for f in findings if f.margin is not None), default=None)
    config.stash[LEDGER].explain(check)
    check.message = min(findings, key=lambda finding: finding.fault is not None).message


def _findings(error: BaseException | str) -> list[Finding]:
    if isinstance(error, WrongAnswersError):
        return error.findings
    if isinstance(error, WrongAnswerError):
        return [error.finding()]
    if type(error).__name__ == "ResourceExhaustedError":  # we do not import TensorFlow for this
        return [Finding("error", f"out of memory: {shorten(str(error))}", ["raised"])]
    return [Finding("error", shorten(f"{type(error).__name__}: {error}"), ["raised"])]
