"""Every option. The pytest plugin shares those of `check` and `bench`."""

import argparse
import os
from pathlib import Path
from typing import Any

MODES = ("eager", "graph", "xla")


def path(given: str) -> Path:
    return Path(given).expanduser()


def percent(given: str) -> float:
    share = float(given.removesuffix("%")) / 100
    if not 0.005 <= share <= 10:
        raise argparse.ArgumentTypeError(f"{given} is not a percentage from 0.5 to 1000")
    return share


def minutes(given: str) -> float:
    if not float(given) > 0:
        raise argparse.ArgumentTypeError(f"{given} is not a positive number of minutes")
    return float(given)


def _count(default: int, words: str, least: int = 0) -> dict[str, Any]:
    def count(given: str) -> int:
        if int(given) < least:
            raise argparse.ArgumentTypeError(f"{given} is less than {least}")
        return int(given)

    words = f"how many {words} (default: {default})"
    return {"type": count, "default": default, "metavar": "N", "help": words}


def _file(words: str) -> dict[str, Any]:
    return {"type": path, "metavar": "FILE", "help": words}


PYTHON: dict[str, dict[str, Any]] = {
    "--python": {
        "metavar": "PATH",
        "help": "judge the TensorFlow of this interpreter or environment, changing nothing in it",
    }
}
_WAIVERS = {
    "--accept": _file("your waivers: regressions that you have read and accept"),
    "--draft-accept": _file("write a waiver for each regression there, to edit"),
}
_PAGES = {
    "--html": _file("write one self-contained page"),
    "--markdown": _file("write Markdown, for a pull request"),
}
_GATE: dict[str, dict[str, Any]] = {
    "--threshold": {
        "type": percent,
        "default": 0.05,
        "metavar": "PERCENT",
        "help": "the smallest slowdown that counts (default: 5)",
    },
    "--minutes": {
        "type": minutes,
        "default": 9.5,
        "metavar": "N",
        "help": "how long live timing may take (default: 9.5)",
    },
}
COMPARE: dict[str, dict[str, Any]] = {
    "--only": {"choices": ("checks", "speed"), "help": "default: both"},
    **_GATE,
    **_WAIVERS,
    **_PAGES,
    "--json": _file("write every change and ratio there"),
}
REPORT = _PAGES | {"--junit": _file("write JUnit XML")}
CALIBRATE: dict[str, dict[str, Any]] = {
    "--pairs": _count(6, "pairs of processes to record, for the live gate"),
    "--runs": _count(4, "plain runs to record, for the other gates"),
    "--trials": _count(1000, "comparisons to resample from them", least=1),
    "--load": {"action": "store_true", "help": "keep half the cores busy in bursts meanwhile"},
    "--keep": {
        "type": path,
        "metavar": "FOLDER",
        "help": "add the recordings to FOLDER, and use all that it holds",
    },
    **_GATE,
}
SHARED: dict[str, dict[str, Any]] = {
    "--level": {
        "choices": ("quick", "full"),
        "default": "quick",
        "help": "quick (the default) is offline; full adds long training and downloaded data",
    },
    "--device": {
        "action": "append",
        "metavar": "D",
        "help": "a device such as cpu, gpu or gpu:1; may be repeated (default: all visible)",
    },
    "--expect-gpus": {
        "type": int,
        "default": os.environ.get("TFCONFORM_EXPECT_GPUS") or None,
        "metavar": "N",
        "help": "how many GPUs TensorFlow must see (default: every NVIDIA card that is not masked)",
    },
    "--logical-cpus": {
        "type": int,
        "default": 1,
        "metavar": "N",
        "help": "split the CPU into N devices, to try the device checks with no GPU",
    },
    "--mode": {
        "action": "append",
        "choices": MODES,
        "help": "how TensorFlow runs the code; may be repeated (default: all)",
    },
    "--json": {"metavar": "FILE", "help": "write the results to FILE"},
    "--history": {"metavar": "FOLDER", "help": "add the results to FOLDER, under a new name"},
    "--model": {
        "metavar": "PATH",
        "help": "judge your SavedModel or Keras file, and not the suite",
    },
    "--inputs": {"metavar": "FILE", "help": "a batch for --model: an .npz with an array an input"},
    "--label": {"metavar": "TEXT", "help": "your name for this run, kept in the result file"},
    "--seed": {"type": int, "default": 0, "metavar": "N", "help": "vary all random inputs"},
    "--corpus": {
        "metavar": "FILE",
        "help": "English text, plain or compressed, for word2vec's full check and benchmark",
    },
    "--tf-logs": {"action": "store_true", "help": "show TensorFlow's own log messages"},
}
BY_COMMAND: dict[str, dict[str, dict[str, Any]]] = {
    "check": {
        "--baseline": _file("fail only on what is newly wrong since this result file"),
        **_WAIVERS,
        "--fail-on-known": {"action": "store_true", "help": "exit 1 on known faults too"},
        "--pictures": {
            "metavar": "FOLDER",
            "help": "draw what each technique learns, as PNGs there",
        },
        "--scripts": {
            "metavar": "FOLDER",
            "help": "write each wrong answer there as a standalone script for a bug report",
        },
    },
    "bench": {
        "--peers": {"action": "store_true", "help": "also time other libraries on the same jobs"}
    },
}
