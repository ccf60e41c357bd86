"""The options that the commands and the pytest plugin share."""

import os
from typing import Any

MODES = ("eager", "graph", "xla")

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
