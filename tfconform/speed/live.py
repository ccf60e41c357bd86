"""Compare two installs' speed live, in fresh pairs of processes."""

import json
import random
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tfconform.exits import CannotJudgeError, NothingSelectedError, counted, shorten
from tfconform.launch import Command
from tfconform.outcome import Outcome
from tfconform.speed import ratios, rounds
from tfconform.speed.paired import Reading
from tfconform.speed.settling import MOST_PAIRS, Pair, settle
from tfconform.speed.sides import Side, UnfinishedError

_SIDES = ("base", "new")


@dataclass
class Session:
    commands: Sequence[Command]  # the base's and the new one's
    scratch: Path
    rng: random.Random = field(default_factory=random.Random)
    environments: dict[str, dict[str, Any]] = field(default_factory=dict)  # by side
    ids: list[str] = field(default_factory=list)  # that both sides have
    added: int = 0  # that only the new side has
    names: dict[str, str] = field(default_factory=dict)  # by id, once timed
    lost: dict[str, str] = field(default_factory=dict)  # by id: why the new side has no time
    unjudged: dict[str, str] = field(default_factory=dict)  # why the base has none
    disturbed: dict[str, str] = field(default_factory=dict)

    def one_pair(self, wanted: Collection[str], seconds: float) -> Pair:
        """Measure those names, and whatever has no time yet. A crash ends the pair early."""
        began, readings = time.monotonic(), []
        with self._started() as sides:
            start_up = time.monotonic() - began
            ids = [
                id_ for id_ in self._running() if id_ not in self.names or self.names[id_] in wanted
            ]
            for id_ in tqdm(ids, "Timing both", leave=False, disable=None):
                if time.monotonic() - began > seconds or any(side.ended for side in sides):
                    break
                if reading := self._measured(sides, id_):
                    readings.append(reading)
        owed = [id_ for id_ in self._running() if id_ not in self.names]
        return Pair(readings, start_up, time.monotonic() - began, owed)

    def _running(self) -> list[str]:
        return [id_ for id_ in self.ids if id_ not in self.lost and id_ not in self.unjudged]

    @contextmanager
    def _started(self) -> Iterator[list[Side]]:
        with ExitStack() as stack:
            order = self.rng.sample(_SIDES, 2)  # even which starts first may matter
            started = {name: stack.enter_context(closing(self._side(name))) for name in order}
            greetings = {name: started[name].greeting() for name in _SIDES}
            self.environments = {name: greetings[name]["environment"] for name in _SIDES}
            in_base, in_new = (greetings[name]["ids"] for name in _SIDES)
            self.ids = [id_ for id_ in in_base if id_ in in_new]
            self.lost |= {id_: "not on the new side" for id_ in in_base if id_ not in in_new}
            self.added = len(in_new) - len(self.ids)
            yield [started[name] for name in _SIDES]

    def _side(self, name: str) -> Side:
        """Its later processes are spared what its first one found out."""
        line, variables = self.commands[_SIDES.index(name)]
        (self.scratch / name).mkdir(exist_ok=True)
        line = [*line, f"--kept={self.scratch / name}"]
        if name in self.environments:
            line.append(f"--described={json.dumps(self.environments[name])}")
        return Side(name, Command(line, variables))

    def _measured(self, sides: Sequence[Side], id_: str) -> Reading | None:
        try:
            reading = rounds.measure(sides, id_, self.rng)
        except UnfinishedError as error:
            side, why = error.args
            (self.unjudged if side is sides[0] else self.lost)[id_] = shorten(why)
        except rounds.DisturbedError as error:
            self.disturbed[id_] = str(error)
        else:
            self.names[id_] = reading.name
            return reading
        finally:
            for side in sides:
                side.finish()
        return None


def compare(
    commands: Sequence[Command], threshold: float, seconds: float, scratch: Path
) -> Outcome:
    session, began = Session(commands, scratch), time.monotonic()
    judged, pairs = settle(session.one_pair, threshold, seconds)
    if not session.ids and not session.lost:
        raise NothingSelectedError("no benchmark matches this selection")
    if len(session.unjudged) == len(session.ids) and not judged and not session.lost:
        raise CannotJudgeError(f"no benchmark ran: {next(iter(session.unjudged.values()))}")
    skipped = {id_ for id_, why in session.unjudged.items() if why.startswith("skipped")}
    accounted = skipped | session.lost.keys() | session.names.keys()
    judged += [ratios.untimed(_short(id_)) for id_ in session.ids if id_ not in accounted]
    base, new = (session.environments[name]["tensorflow"] for name in _SIDES)
    took = f"{counted(pairs, 'pair')} of processes and {time.monotonic() - began:.0f} s"
    notes = [f"TensorFlow {new} against {base}, in {took}"]
    notes += dict.fromkeys(session.disturbed.values())
    for why, count in Counter(session.unjudged.values()).items():
        notes.append(f"{count} not compared, since on the base side {why}")
    if session.added:
        notes.append(f"{session.added} not compared, since only the new side has them")
    unsettled = {ratio.name for ratio in judged if ratio.verdict == "inconclusive"}
    if pairs < MOST_PAIRS and unsettled - set(map(_short, session.unjudged)):
        notes.append("To settle the rest, raise --minutes, or select them with -k")
    lost = {session.names.get(id_, _short(id_)): why for id_, why in session.lost.items()}
    return ratios.outcome(judged, lost, notes)


def _short(id_: str) -> str:
    return id_.rpartition("::")[2]
