"""Start the suite in a process of its own, sealed off from the folder that it starts in."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import platformdirs

from tfconform import overlay, survey
from tfconform.exits import CannotJudgeError, NothingSelectedError, last_line
from tfconform.processes import become, python_command

if TYPE_CHECKING:
    from tfconform.stored import Run

_PACKAGE = Path(__file__).resolve().parent
_FOLDERS = {"check": "checks", "bench": "benchmarks"}
_PLUGINS = ("xdist.plugin", "pytest_benchmark.plugin", "pytest_timeout", "tfconform.plugin")


def suite_folder() -> Path:
    """A wheel carries the suite inside the package; a checkout has it alongside."""
    inside = _PACKAGE / "suite"
    return inside if inside.is_dir() else _PACKAGE.parent


class Command(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


def run_suite(name: str, python: str | None, arguments: list[str]) -> int:
    return become(*command(name, python, arguments))


def measured(name: str, python: str | None, arguments: list[str], file: Path) -> "Run":
    """Run `check` or `bench` with only its progress showing, and read its results."""
    from tfconform import stored

    print(f"Running {name} on {python or 'this install'}...", file=sys.stderr)
    file.unlink(missing_ok=True)
    line, environment = command(name, python, [*arguments, f"--json={file}"])
    environment["TFCONFORM_ERRORS_TO_STDOUT"] = "1"  # stderr stays free for the progress bar
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, text=True) as process:
        cause = last_line(process.communicate()[0]).removeprefix("tfconform: ")
    if not file.exists():
        kind = NothingSelectedError if cause.startswith("nothing matches") else CannotJudgeError
        raise kind(f"{name} on {python or 'this install'}: {cause or 'it ended with no result'}")
    return stored.load(file)


def command(name: str, python: str | None, arguments: list[str]) -> Command:
    suite, cache = suite_folder(), platformdirs.user_cache_path("tfconform")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    interpreter, rerun = sys.executable, ["tfconform", name]
    if python is None:
        has_bytecode = survey.tensorflow_has_bytecode()
    else:
        interpreter = overlay.find_interpreter(python)
        installed = overlay.survey_of(interpreter)
        extra = "peers" if "--peers" in arguments else ""
        layers = [
            *overlay.layers(interpreter, installed, cache, extra),
            environment.get("PYTHONPATH"),
        ]
        environment["PYTHONPATH"] = os.pathsep.join(str(layer) for layer in layers if layer)
        has_bytecode = installed["has_bytecode"]
        rerun += ["--python", python]
    # No bytecode may be written into the install. Where it has none, keep some in our cache:
    # TensorFlow takes four times as long to import without.
    environment["PYTHONDONTWRITEBYTECODE"] = "1" if has_bytecode else ""
    if not has_bytecode:
        environment["PYTHONPYCACHEPREFIX"] = str(cache / "bytecode")

    workers = ["-n=auto", "--dist=worksteal"]
    workers += ["--max-worker-restart=100000"]  # a crash fails one check, however many there are
    return Command(
        [
            *python_command(interpreter, "tfconform.run_pytest"),
            *("-c", str(suite / "pytest.ini"), f"--rootdir={suite}", f"--confcutdir={suite}"),
            *(flag for plugin in (*_PLUGINS, "no:cacheprovider") for flag in ("-p", plugin)),
            "--benchmark-storage=.",  # its default folder would be created even if unused
            f"--front={shlex.join(rerun)}",
            *(["--capture=no"] if "--tf-logs" in arguments else ["-p", "no:faulthandler"]),
            *(workers if name == "check" else []),
            *_with_targets(arguments, suite, _FOLDERS[name]),
        ],
        environment,
    )


def fetch(folder: str) -> int:
    environment = os.environ | {"PYTHONPATH": str(suite_folder()), "PYTHONDONTWRITEBYTECODE": "1"}
    return become([*python_command(sys.executable, "fixtures.downloads"), folder], environment)


def _with_targets(arguments: list[str], suite: Path, folder: str) -> list[str]:
    """Let an id from a result file select its check from any folder. With none, run them all."""

    def in_suite(argument: str) -> bool:
        return argument.startswith(f"{folder}/") and (suite / argument.partition("::")[0]).exists()

    if not any(map(in_suite, arguments)):
        return [str(suite / folder), *arguments]
    return [f"{suite}{os.sep}{given}" if in_suite(given) else given for given in arguments]
