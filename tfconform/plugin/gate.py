"""`check --baseline` and `--accept`: judge a run by what is new in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tfconform import changes, results, stored, waivers
from tfconform.exits import CannotJudgeError, Exit, counted
from tfconform.outcome import Outcome, of_checks
from tfconform.sheets import Sheet


@dataclass
class Gate:
    baseline: stored.Run | None
    accepted: list[waivers.Waiver]
    draft: Path | None
    narrowed: bool
    known_too: bool

    @classmethod
    def prepare(cls, config: pytest.Config) -> "Gate":
        """A bad file is found now, and not after the run."""
        option, baseline = config.option, None
        if option.baseline:
            if not (baseline := stored.load(option.baseline)).checks:
                raise CannotJudgeError(f"{option.baseline} holds no checks")
            changes.require_same_level(baseline, option.level)
            if option.json and Path(option.json).resolve() == option.baseline.resolve():
                raise CannotJudgeError("--json would overwrite the baseline; name another file")
        if option.draft_accept:
            waivers.require_new_file(option.draft_accept)
        whole = all(Path(target).name in ("checks", "") for target in config.args)
        narrowed = not whole or any([option.keyword, option.markexpr, option.mode, option.device])
        accepted = waivers.load(option.accept) if option.accept else []
        return cls(baseline, accepted, option.draft_accept, narrowed, option.fail_on_known)

    def judge(self, document: dict[str, Any], *, complete: bool) -> tuple[Exit, list[Sheet]]:
        new = stored.parse(results.as_text(document).encode(), Path("this run"))
        if self.baseline:
            outcome = of_checks(self.baseline, new, narrowed=self.narrowed)
        else:
            found = changes.against_nothing(new, known_too=self.known_too)
            outcome = Outcome(found, compared=[counted(len(new.checks), "check")])
        outcome.status = Exit.OK if complete else Exit.CANNOT_JUDGE
        status, shown, headline = outcome.conclude(self.accepted, self.draft)
        return status, [*shown, headline]


GATE = pytest.StashKey[Gate]()
