"""The live gate catches a slowdown within its time, and stays quiet for noise."""

import math
import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import benchmark, save

from tfconform import launch
from tfconform.speed import calibration, live, paired, ratios, recordings
from tfconform.speed.calibration import Plant
from tfconform.speed.paired import Reading
from tfconform.speed.settling import Pair, settle

NAMES = [f"job{number}" for number in range(12)]
SLOWED = """
import dataclasses

def pytest_collection_modifyitems(items):
    for item in items:
        kernel = getattr(item, "callspec", None) and item.callspec.params.get("kernel")
        fourfold = lambda *inputs, k=kernel: [k.function(*inputs) for _ in range(4)][0]
        greedy = lambda *inputs, k=kernel: [b"1" * 2**28, k.function(*inputs)][1]
        plants = {"eager_dispatch": fourfold, "fft": lambda x: x, "host_to_device": greedy}
        if kernel and kernel.name in plants:
            planted = dataclasses.replace(kernel, function=plants[kernel.name])
            item.callspec.params["kernel"] = planted
"""


def noisy_pairs(count):
    noise = np.random.default_rng(0).standard_t(5, (count, len(NAMES))) * 0.015
    return [
        Pair([Reading(n, {"time": x}, 0.01, 1) for n, x in zip(NAMES, row, strict=True)], 9, 21)
        for row in noise.tolist()
    ]


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=12))
def test_swapping_the_sides_swaps_slower_and_faster(logs):
    one, other = (
        paired.judge({"a": [Reading("a", {"time": sign * x}, 0.01, 1) for x in logs]}, 0.05)[0]
        for sign in (1, -1)
    )
    assert (one.verdict == "slower") == (other.verdict == "faster")
    assert one.reach == pytest.approx(other.reach)
    assert one.verdict != "slower" or one.interval[0] > 1


@given(
    jobs=st.lists(st.tuples(st.floats(0.1, 20), st.floats(-0.3, 0.3)), min_size=1, max_size=8),
    seconds=st.floats(200, 600),
)
def test_later_pairs_keep_to_the_time_limit(jobs, seconds):
    spent = []

    def measure(wanted, left):
        readings = [
            Reading(str(number), {"time": log}, 0.02, cost)
            for number, (cost, log) in enumerate(jobs)
            if not spent or str(number) in wanted
        ]
        spent.append(10 + sum(reading.seconds for reading in readings))
        return Pair(readings, 10, spent[-1])

    judged, pairs = settle(measure, 0.05, seconds)
    assert (len(judged), pairs) == (len(jobs), len(spent))
    assert sum(spent) <= seconds


@pytest.mark.parametrize(
    ("logs", "verdict"),
    [
        ([0.0], "unchanged"),
        ([0.7], "inconclusive"),  # one process may be unlucky
        ([0.7, 0.0, 0.0], "inconclusive"),
        ([0.7] * 4, "slower"),
        ([0.03] * 20, "unchanged"),  # sure, but under the threshold
    ],
)
def test_a_change_takes_several_pairs(logs, verdict):
    readings = {"a": [Reading("a", {"time": log}, 0.01, 1) for log in logs]}
    assert paired.judge(readings, 0.05)[0].verdict == verdict


def test_a_noisy_pair_counts_for_less():
    readings = [Reading("a", {"time": 0.1}, 0.01, 1)] * 3 + [Reading("a", {"time": -0.2}, 0.3, 1)]
    assert paired.judge({"a": readings}, 0.05)[0].verdict == "slower"


def test_a_long_job_that_looks_slower_comes_before_cheap_doubts():
    def measure(wanted, left):
        jobs = [Reading(name, {"time": 0}, 0.3, 5) for name in NAMES]
        jobs.append(Reading("long", {"time": 0.2}, 0.01, 50))
        readings = [job for job in jobs if not wanted or job.name in wanted]
        return Pair(readings, 5, 5 + sum(job.seconds for job in readings))

    assert [r.name for r in settle(measure, 0.05, 260)[0] if r.verdict == "slower"] == ["long"]


def test_memory_that_grew_in_too_few_pairs_is_shown_and_is_no_pass():
    readings = {"a": [Reading("a", {"time": 0, "memory": math.log(2)}, 0.01, 1)]}
    outcome = ratios.outcome(paired.judge(readings, 0.05), {}, [])
    assert outcome.status == 3
    assert [row[:2] for sheet in outcome.sheets for row in sheet.rows] == [["a", "memory"]]


def test_simulated_noise_raises_no_alarm_and_hides_no_slowdown():
    pairs, rng = noisy_pairs(200), random.Random(0)
    trials = [calibration.live_gate(pairs, 0.05, 570, rng, Plant("job0", 1.1)) for _ in range(200)]
    assert sum(trial.pop("job0") == "slower" for trial in trials) >= 190
    assert sum("slower" in trial.values() for trial in trials) <= 2
    assert sum("inconclusive" in trial.values() for trial in trials) <= 20


def test_too_little_time_is_never_a_pass():
    verdicts = calibration.live_gate(noisy_pairs(2), 0.05, 12, random.Random(0), Plant())
    assert verdicts[NAMES[-1]] == "inconclusive"


def test_calibrate_adds_to_kept_recordings_and_rates_each_gate(main, tmp_path, described):
    (tmp_path / "pairs").mkdir()
    for day, pair in enumerate(noisy_pairs(4)):
        (tmp_path / "pairs" / f"{day}.json").write_bytes(
            msgspec.json.encode({"format": 1, "pair": pair})
        )
        timings = [
            benchmark(r.name, math.exp(3 * r.logs["time"]), device=None) for r in pair.readings
        ]
        save(tmp_path / "runs" / f"{day}.json", benchmarks=timings, day=day)
    options = "calibrate", "--keep", tmp_path, "--runs=0", "--trials=40", described
    status, output = main(*options, "--pairs=2", "benchmarks/test_kernels.py", "-k", "fft-1-")
    alarms = {line[:16].strip(): line.split()[-4] for line in output.splitlines() if "%" in line}
    assert status == 0
    assert "13 benchmarks each, resampled from 6 pairs of processes and 4 runs" in output
    assert all(pair.readings for pair in recordings.load(tmp_path)[0])
    assert alarms["tfconform, store"] == "0.0%" != alarms["pytest-benchmark"]
    (tmp_path / "pairs" / "0.json").write_text("{")
    assert main(*options, "--pairs=0")[0] == 2


def test_a_live_comparison_finds_planted_work_memory_and_a_wrong_result(tmp_path, monkeypatch):
    (tmp_path / "plant.py").write_text(SLOWED)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    ids = [
        f"benchmarks/test_kernels.py::test_kernel[{name}-CPU:0]"
        for name in ("fft-1-graph", "eager_dispatch-1-eager", "host_to_device-1-eager")
    ]
    commands = [launch.command("bench", None, [*ids, *plant]) for plant in ([], ["-p", "plant"])]
    monkeypatch.setattr("tfconform.speed.settling.MOST_PAIRS", 4)
    changes = {c.cause: c for c in live.compare(commands, 0.05, 600, tmp_path).changes}
    assert {"eager_dispatch/1 eager CPU:0 time", "host_to_device/1 eager CPU:0 memory"} <= {
        *changes
    }
    assert [c.kind for cause, c in changes.items() if cause.startswith("failed: value")] == [
        "removed"
    ]
