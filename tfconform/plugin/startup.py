"""Options, and all that can be found wrong before any long work starts."""

import argparse
import json
import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from tfconform import environment, ledger, nvidia, options, results
from tfconform.exits import CannotJudgeError
from tfconform.plugin.gate import GATE, Gate
from tfconform.plugin.recorder import Recorder
from tfconform.plugin.subject import LEDGER, SUBJECT, Subject, select_devices, wants_every_gpu
from tfconform.processes import kept_until_exit

_STARTED = pytest.StashKey[float]()
_MAX_LOGICAL_CPUS = 16


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tfconform")
    for declared in (options.SHARED, *options.BY_COMMAND.values()):
        for flag, settings in declared.items():
            group.addoption(flag, **settings)
    group.addoption("--front", help=argparse.SUPPRESS)  # the tfconform command that started pytest
    group.addoption("--exchange", help=argparse.SUPPRESS)  # where two versions pass saved models
    group.addoption("--described", help=argparse.SUPPRESS)  # the environment, if already known
    parser.addini("tfconform_ledger", "files of known faults", "paths")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if hasattr(config, "workerinput"):
        config.stash[SUBJECT] = Subject(*config.workerinput["tfconform"])
    elif not (config.option.help or config.option.version or config.option.markers):
        try:
            _prepare(config)
        except CannotJudgeError as error:
            return error.report()
    return None


def pytest_configure(config: pytest.Config) -> None:
    if SUBJECT not in config.stash:
        return
    faults = [fault for path in config.getini("tfconform_ledger") for fault in ledger.load(path)]
    config.stash[LEDGER] = ledger.Ledger(faults, config.stash[SUBJECT].environment)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(
            Recorder(config, config.stash[_STARTED]), "tfconform-recorder"
        )


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["tfconform"] = tuple(node.config.stash[SUBJECT])


@pytest.hookimpl(wrapper=True)
def pytest_collection() -> Generator[None, object, object]:
    with kept_until_exit():
        return (yield)


def _prepare(config: pytest.Config) -> None:
    config.stash[_STARTED] = time.monotonic()
    if config.option.json is not None:
        config.option.json = str(Path(config.option.json).expanduser().absolute())
        results.require_writable(Path(config.option.json))
    for option in ("scripts", "pictures", "history"):
        if (given := getattr(config.option, option)) is not None:
            folder = Path(given).expanduser().absolute()
            results.require_folder(folder)
            setattr(config.option, option, str(folder))
    for option in ("corpus", "model", "inputs"):
        if (given := getattr(config.option, option)) is not None:
            path = Path(given).expanduser().absolute()
            if not (path.is_file() or (option == "model" and path.is_dir())):
                raise CannotJudgeError(f"--{option} {given}: no such file")
            setattr(config.option, option, str(path))
    if (config.option.model is None) != (config.option.inputs is None):
        raise CannotJudgeError("--model and --inputs need each other")
    if config.option.baseline or config.option.accept or config.option.draft_accept:
        config.stash[GATE] = Gate.prepare(config)
    for option in ("baseline", "accept", "draft_accept"):  # xdist can send its workers no Path
        setattr(config.option, option, None)
    if config.option.seed < 0 or (config.option.expect_gpus or 0) < 0:
        raise CannotJudgeError("--seed and --expect-gpus must not be negative")
    if not 1 <= config.option.logical_cpus <= _MAX_LOGICAL_CPUS:
        raise CannotJudgeError(f"--logical-cpus must be from 1 to {_MAX_LOGICAL_CPUS}")
    if not config.option.tf_logs:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # By default TensorFlow takes all of a card's memory, from other jobs and our own workers.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if config.option.described:
        described, log = json.loads(config.option.described), ""
    else:
        described, log = environment.describe(config.option.label, config.option.logical_cpus)
    if config.option.tf_logs:
        print(log, file=sys.stderr)
    if wants_every_gpu(config.option.device) or (config.option.expect_gpus or 0) > 0:
        nvidia.require_every_card(described, log, config.option.expect_gpus)
    devices = select_devices(described["devices"], config.option.device)
    config.stash[SUBJECT] = Subject(described, devices)
