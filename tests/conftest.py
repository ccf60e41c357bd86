import json
import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tfconform import cli
from tfconform.plugin.subject import SUBJECT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def tfconform(tmp_path):
    """Run the command as a user would, from an empty folder."""

    def run(*arguments, **variables):
        return subprocess.run(
            [sys.executable, "-P" if sys.version_info >= (3, 11) else "-s", "-m", "tfconform"]
            + [str(argument) for argument in arguments],
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def described(pytestconfig):
    """An option that spares a run from importing TensorFlow a second time, to describe it."""
    return f"--described={json.dumps(pytestconfig.stash[SUBJECT].environment)}"


@pytest.fixture
def main(capsys, monkeypatch):
    """Run a command that needs no TensorFlow in this process. It gives the exit code and output."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        status = cli.main(list(map(str, arguments)))
        return status, "".join(capsys.readouterr())

    return run
