"""Lay the suite and the packages that it lacks over another interpreter, changing nothing in it."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata, util
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from tfconform.exits import CannotJudgeError, last_line

_OLDEST_PYTHON = [3, 10]
_SURVEY = Path(__file__).with_name("survey.py")


def find_interpreter(given: str) -> str:
    """Accept an interpreter's path or name, or an environment's folder."""
    path = Path(given).expanduser()
    inside = [path / folder / "python" for folder in ("bin", "Scripts", ".")]
    for candidate in (*inside, path if given.startswith("~") else given):
        if found := shutil.which(str(candidate)):
            # Not resolved: a virtual environment's python is a link that leads out of it.
            return str(Path(found).absolute())
    raise CannotJudgeError(f"--python {given}: no such interpreter or environment")


def layers(interpreter: str, survey: dict[str, Any], cache: Path, extra: str = "") -> list[Path]:
    """Return the folders to put on `interpreter`'s PYTHONPATH, building them on first use."""
    requirements = [
        f"{needed.name}{needed.specifier}"
        for needed in map(Requirement, metadata.requires("tfconform") or [])
        if needed.name != "uv" and (not needed.marker or needed.marker.evaluate({"extra": extra}))
    ]
    packages = [_folder_of("tfconform"), _folder_of("reference")]

    def link_packages(folder: Path) -> None:
        for package in packages:
            (folder / package.name).symlink_to(package, target_is_directory=True)

    def install_missing(folder: Path) -> None:
        print(f"Fetching the suite's packages for {interpreter} (once)...", file=sys.stderr)
        if missing := _missing(interpreter, survey, requirements):
            _uv(
                "install",
                interpreter,
                "--no-deps",
                "--compile-bytecode",
                "--target",
                str(folder),
                *missing,
            )

    return [
        _cached(cache, list(map(str, packages)), link_packages),
        _cached(cache, [survey, requirements], install_missing),
    ]


def held_packages(survey: dict[str, Any]) -> set[str]:
    """TensorFlow and all that it depends on: the packages that a layer must never shadow."""
    installed = {canonicalize_name(name): needs for name, _, needs in survey["packages"]}
    held: set[str] = set()
    pending = ["numpy", *survey["tensorflow_packages"]]
    while pending:
        name = canonicalize_name(pending.pop())
        if name in installed and name not in held:
            held.add(name)
            pending += [Requirement(need).name for need in installed[name] if "extra" not in need]
    return held


def survey_of(interpreter: str) -> dict[str, Any]:
    command = [interpreter, "-B", "-c", _SURVEY.read_text(encoding="utf-8")]
    try:
        output = subprocess.run(command, capture_output=True, text=True, input="", check=False)
        survey: dict[str, Any] = json.loads(last_line(output.stdout))
    except (OSError, ValueError):
        raise CannotJudgeError(f"--python {interpreter} is not a working Python") from None
    if survey["python"] < _OLDEST_PYTHON:
        version = ".".join(map(str, survey["python"]))
        raise CannotJudgeError(f"{interpreter} is Python {version}; 3.10 or later is needed")
    if not survey["has_tensorflow"]:
        raise CannotJudgeError(f"TensorFlow is not installed for {interpreter}")
    return survey


def _missing(interpreter: str, survey: dict[str, Any], requirements: list[str]) -> list[str]:
    """Resolve around what is installed, and return the pins that it does not satisfy."""
    # Reversed, because the first of two copies on sys.path is the one that gets imported.
    installed = {
        str(name): f"{name}=={Version(version).public}"
        for raw_name, version, _ in reversed(survey["packages"])
        for name in [canonicalize_name(raw_name)]
    }
    with tempfile.TemporaryDirectory() as scratch:
        wanted, held, pins = (Path(scratch, name) for name in ("wanted.in", "held.txt", "pins.txt"))
        wanted.write_text("\n".join(requirements))
        held.write_text("\n".join(installed[name] for name in held_packages(survey)))
        pins.write_text("\n".join(installed.values()))  # uv prefers the versions already listed
        files = str(wanted), "--constraints", str(held), "--output-file", str(pins)
        _uv("compile", interpreter, "--no-header", "--no-annotate", *files)
        return sorted(set(pins.read_text().split()) - set(installed.values()))


def _uv(verb: str, interpreter: str, *arguments: str) -> None:
    command = [find_uv_bin(), "pip", verb, "--quiet", "--python", interpreter, *arguments]
    output = subprocess.run(
        command,
        capture_output=True,
        text=True,
        check=False,
        cwd=tempfile.gettempdir(),  # away from the settings of any project in the current folder
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # uv starts that interpreter too
    )
    if output.returncode:
        cause = " ".join(output.stderr.split())
        raise CannotJudgeError(f"could not get the suite's packages for {interpreter}: {cause}")


def _cached(cache: Path, key: object, fill: Callable[[Path], None]) -> Path:
    """A folder appears whole or not at all, whatever is interrupted or runs alongside."""
    folder = cache / "layers" / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]
    try:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch, "layer")
                draft.mkdir()
                fill(draft)
                draft.rename(folder)
    except OSError as error:
        if not folder.exists():
            raise CannotJudgeError(f"cannot write to {cache}: {error.strerror}") from None
    return folder


def _folder_of(package: str) -> Path:
    spec = util.find_spec(package)
    assert spec is not None
    return Path(str(spec.origin)).parent
