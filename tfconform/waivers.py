"""The regressions that the user has read and accepts. docs/upgrade.md has the format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Annotated

import msgspec
import tomli
import tomli_w

from tfconform import results
from tfconform.changes import Change
from tfconform.exits import CannotJudgeError

Words = Annotated[str, msgspec.Meta(pattern=r"\S")]


class Waiver(msgspec.Struct, forbid_unknown_fields=True):
    cause: Words
    reason: Words
    only: list[str] | None = None  # these ops or tests, so that the next one is still heard of
    expires: date | None = None  # the last day on which it holds


class _File(msgspec.Struct, forbid_unknown_fields=True):
    accept: list[Waiver] = []


@dataclass
class Ruling:
    standing: list[Change]
    accepted: list[Change]
    notes: list[str]


def load(path: Path) -> list[Waiver]:
    try:
        return msgspec.convert(tomli.loads(path.read_text(encoding="utf-8-sig")), _File).accept
    except OSError as error:
        raise CannotJudgeError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, msgspec.ValidationError) as error:
        cause = str(error).replace("`str` matching regex '\\\\S'", "some words")
        raise CannotJudgeError(f"{path} is no list of waivers: {cause}") from None


def apply(waivers: Sequence[Waiver], changes: Sequence[Change], today: date) -> Ruling:
    ruling, used = Ruling([], [], []), set()
    for change in changes:
        left = change.subjects
        for number, waiver in enumerate(waivers):
            covered = {s for s in change.subjects if waiver.only is None or s in waiver.only}
            if not (change.is_regression and covered and _same(waiver.cause, change.cause)):
                continue
            used.add(number)
            if waiver.expires and waiver.expires < today:
                ruling.notes.append(f"The waiver for {waiver.cause} expired on {waiver.expires}")
            else:
                left = [subject for subject in left if subject not in covered]
        (ruling.standing if left else ruling.accepted).append(replace(change, subjects=left))
    ruling.notes += [
        f"The waiver for {waiver.cause} matches nothing in this run"
        for number, waiver in enumerate(waivers)
        if number not in used
    ]
    return ruling


def _same(typed: str, cause: str) -> bool:
    return typed.casefold().split() == cause.casefold().split()


def require_new_file(path: Path) -> None:
    if path.exists():
        raise CannotJudgeError(f"{path} exists, and a draft never overwrites; name another file")
    results.require_writable(path)


def draft(path: Path, changes: Sequence[Change]) -> None:
    def entry(change: Change) -> str:
        told = [change.kind.capitalize(), change.description, change.workaround]
        fields = {"cause": change.cause, "reason": f"Draft. {'. '.join(filter(None, told))}"}
        return "[[accept]]\n" + tomli_w.dumps(fields | {"only": sorted(set(change.subjects))})

    advice = "# Keep what you accept, and give your own reasons. To end one: expires = 2030-01-31\n"
    entries = (entry(change) for change in changes if change.is_regression)
    results.write_text(path, "\n".join([advice, *entries]))
