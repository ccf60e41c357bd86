"""Start Python processes."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def python_command(interpreter: str, module: str) -> list[str]:
    """`python -m module`, except that files in the current folder cannot shadow packages."""
    forget_folder = "import sys; sys.path[:] = filter(None, sys.path)"
    start = f"import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [interpreter, "-c", f"{forget_folder}; {start}"]


def become(command: list[str], environment: dict[str, str]) -> int:
    """Replace this process, so that signals reach the run and nothing is left behind."""
    if sys.platform == "win32":  # its exec returns to the shell at once
        return subprocess.call(command, env=environment)
    return os.execve(command[0], command, environment)


@contextmanager
def kept_until_exit() -> Iterator[None]:
    """For imports. The garbage collector would walk all of TensorFlow's modules again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
