"""Stored timings show a slowdown, and stay quiet for noise and a slower machine."""

import numpy as np
import pytest
from runs import benchmark, save

NAMES = [f"job{number}" for number in range(12)]


def timed(path, day=0, *, scale=1.0, machine=1.0, first=1.0, names=NAMES, **environment):
    noise = np.exp(np.random.default_rng(day).normal(0, 0.02, len(names)))
    times = noise * scale * machine * np.array([first] + [1] * (len(names) - 1))
    timings = [benchmark(name, t, machine) for name, t in zip(names, times, strict=True)]
    return save(path, benchmarks=timings, day=day, **environment)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({}, 0, "12 unchanged"),
        ({"first": 1.6}, 1, "1 slower"),
        ({"first": 0.5}, 0, "1 faster"),
        ({"scale": 1.6}, 1, "12 slower"),
        ({"machine": 1.6}, 0, "machine itself took 1.6"),
        ({"machine": 1.6, "first": 2}, 1, "1 slower"),
        ({"names": NAMES[1:]}, 1, "no time in the new run"),
        ({"cpu": {"model": "Xeon @ 2.80GHz", "cores": 2}, "label": "other host"}, 0, "PASS"),
        ({"cpu": {"model": "Xeon @ 2.20GHz", "cores": 8}}, 2, "not comparable"),
        ({"gpus": [{"name": "H100"}]}, 2, "not comparable"),
    ],
)
def test_two_stored_runs(main, tmp_path, change, status, words):
    got = main("compare", timed(tmp_path / "a.json"), timed(tmp_path / "b.json", 1, **change))
    assert got[0] == status
    assert words in got[1]


@pytest.mark.parametrize(
    ("info", "status", "words"),
    [
        ({"peak_bytes": 3e9}, 1, "memory"),
        ({"first_call_seconds": 9}, 1, "first call"),
        ({"inconclusive": "GPU:0 is busy"}, 3, "INCONCLUSIVE"),
        ({"revision": 2, "peak_bytes": 3e9}, 0, "the workload itself changed: a CPU:0"),
    ],
)
def test_what_else_a_benchmark_records(main, tmp_path, info, status, words):
    usual = {"peak_bytes": 1e9, "first_call_seconds": 1}
    old = save(tmp_path / "a.json", benchmarks=[benchmark(name, 1, **usual) for name in "ab"])
    new = save(
        tmp_path / "b.json",
        benchmarks=[benchmark("a", 1, **usual | info), benchmark("b", 1, **usual)],
    )
    got = main("compare", old, new)
    assert got[0] == status
    assert words in got[1]


def test_the_page_has_the_ratio_of_an_unchanged_benchmark_too(main, tmp_path):
    base, new = timed(tmp_path / "a.json"), timed(tmp_path / "b.json", 1)
    main("compare", base, new, "--html", tmp_path / "page.html")
    assert all(f"{name} CPU:0" in (tmp_path / "page.html").read_text() for name in NAMES)


def test_a_history_gates_against_its_present_level(main, tmp_path):
    for day in range(20):
        timed(
            tmp_path / "history" / f"{day}.json",
            day,
            first=2 if day >= 12 else 1,
            machine=1 + day % 3 / 4,
        )
    status, output = main(
        "compare", tmp_path / "history", timed(tmp_path / "new.json", 20, first=2)
    )
    assert status == 0
    assert output.count("stepped") == output.count("job0 CPU:0 stepped to 2.0") == 1
    assert "on 2026-01-13" in output
    added = timed(tmp_path / "history" / "new.json", 20, first=3.2)
    assert main("compare", tmp_path / "history", added)[0] == 1


def test_slow_drift_is_caught_against_the_pinned_run(main, tmp_path):
    for day in range(1, 40):
        timed(tmp_path / "history" / f"{day}.json", day, first=1.012**day)
    new = timed(tmp_path / "new.json", 40, first=1.012**40)
    assert main("compare", tmp_path / "history", new)[0] == 0
    timed(tmp_path / "history" / "baseline.json")
    status, output = main("compare", tmp_path / "history", new)
    assert status == 1
    assert "Drifted from baseline.json" in output
