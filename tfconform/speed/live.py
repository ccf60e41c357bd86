"""Compare two installs' speed live: fresh pairs of processes, until each benchmark is settled."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from tqdm import tqdm

from tfconform.exits import CannotJudgeError, NothingSelectedError, shorten
from tfconform.launch import Command
from tfconform.outcome import Outcome
from tfconform.speed import paired, ratios, sides
from tfconform.speed.sides import DisturbedError, Side, UnfinishedError

_SLACK = 1.15  # on what the next pair is expected to take


@dataclass
class Session:
    commands: Sequence[Command]  # the base's and the new one's
    rng: random.Random = field(default_factory=random.Random)
    names: dict[str, str] = field(default_factory=dict)  # by id
    costs: dict[str, float] = field(default_factory=dict)  # seconds, by id
    versions: Sequence[str] = ()
    start_up: float = 0.0
    lost: dict[str, str] = field(default_factory=dict)  # why the new side has no time
    unjudged: dict[str, str] = field(default_factory=dict)  # why the base has none
    disturbed: dict[str, str] = field(default_factory=dict)

    def one_pair(self, wanted: Sequence[str] | None) -> dict[tuple[str, str], float]:
        """Measure those ids, or all. A crash ends the pair early."""
        began, logs = time.monotonic(), dict[tuple[str, str], float]()
        with ExitStack() as stack:
            order = self.rng.sample([0, 1], 2)  # even which starts first may matter
            started = {
                i: stack.enter_context(closing(Side(("base", "new")[i], self.commands[i])))
                for i in order
            }
            pair = started[0], started[1]
            greetings = [side.greeting() for side in pair]
            in_base, in_new = (greeting["ids"] for greeting in greetings)
            self.versions = [greeting["environment"]["tensorflow"] for greeting in greetings]
            self.start_up = time.monotonic() - began
            self.lost |= {_short(i): "not on the new side" for i in in_base if i not in in_new}
            ids = [i for i in in_base if i in in_new and (wanted is None or i in wanted)]
            self.costs = dict.fromkeys(ids, 0.0) | self.costs
            for id_ in tqdm(ids, "Timing both", leave=False, disable=None):
                began = time.monotonic()
                logs |= dict(self._measured(pair, id_))
                self.costs[id_] = time.monotonic() - began
                if any(side.process.poll() is not None for side in pair):
                    break
        return logs

    def _measured(self, pair: Sequence[Side], id_: str) -> Iterator[tuple[tuple[str, str], float]]:
        try:
            self.names[id_], logs = sides.measure(pair, id_, self.rng)
            yield from (((self.names[id_], metric), log) for metric, log in logs.items())
        except UnfinishedError as error:
            side, why = error.args
            (self.unjudged if side is pair[0] else self.lost)[_short(id_)] = shorten(why)
        except DisturbedError as error:
            self.disturbed[id_] = str(error)
        finally:
            for side in pair:
                side.finish()

    def affordable(self, open_names: set[str], seconds: float) -> list[str]:
        """Of the benchmarks still open, the cheapest that fit in `seconds`."""
        left, chosen = seconds / _SLACK - self.start_up, []
        for id_ in sorted(self.costs, key=self.costs.__getitem__):
            ended = _short(id_) in self.lost | self.unjudged
            if not ended and (id_ not in self.names or self.names[id_] in open_names):
                left -= self.costs[id_]
                chosen += [id_] * (left > 0)
        return chosen


def compare(commands: Sequence[Command], threshold: float, seconds: float) -> Outcome:
    session, deadline = Session(commands), time.monotonic() + seconds
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    judged: list[ratios.Ratio] = []
    wanted, pairs = None, 0
    while wanted != [] and pairs < paired.MOST_PAIRS:
        for key, log in session.one_pair(wanted).items():
            samples[key].append(log)
        judged, pairs = paired.judge(samples, threshold), pairs + 1
        wanted = session.affordable(paired.undecided(judged), deadline - time.monotonic())
    if not session.costs and not session.lost:
        raise NothingSelectedError("no benchmark matches this selection")
    if not samples and not session.lost and not session.disturbed:
        raise CannotJudgeError(f"no benchmark ran: {next(iter(session.unjudged.values()), '')}")
    skipped = {name for name, why in session.unjudged.items() if why.startswith("skipped")}
    settled = skipped | set(session.lost)
    untimed = [i for i in session.costs if i not in session.names and _short(i) not in settled]
    judged += [ratios.Ratio(_short(id_), "time", 0, 9, "inconclusive") for id_ in untimed]
    notes = [
        "TensorFlow {1} against {0}".format(*session.versions) + f", in {pairs} pairs of processes"
    ]
    notes += dict.fromkeys(session.disturbed.values())
    for why, count in Counter(session.unjudged.values()).items():
        notes.append(f"{count} not compared, since on the base side {why}")
    return ratios.outcome(judged, session.lost, notes)


def _short(id_: str) -> str:
    return id_.rpartition("::")[2]
