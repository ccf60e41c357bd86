"""The command line. It imports neither TensorFlow nor pytest, so help and errors come at once."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from tfconform import __version__, launch, options
from tfconform.exits import CannotJudgeError

_SUMMARIES = {
    "check": "check that TensorFlow computes right answers",
    "bench": "time TensorFlow on each device",
    "compare": "say what is newly wrong, fixed or slower between two installs",
    "report": "turn result files into a table, a web page, Markdown or JUnit XML",
    "calibrate": "measure how often the speed gates cry wolf on this machine",
    "fetch": "download the full level's data for offline use",
}
_EXIT_CODES = (
    "Exit code: 0 nothing new is wrong, 1 something failed, 2 could not judge, 3 too noisy to tell."
)
_SIDE = "a result file, a history folder, or an interpreter or environment to measure now"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CannotJudgeError(f"{message} (see {self.prog} --help)")


def _arguments(command: str) -> dict[str, dict[str, Any]]:
    if command in ("check", "bench"):
        return options.PYTHON | options.SHARED | options.BY_COMMAND[command]
    arguments: dict[str, dict[str, dict[str, Any]]] = {
        "compare": {"base": {"help": _SIDE}, "new": {"help": "the same"}} | options.COMPARE,
        "report": {"results": {"nargs": "+", "type": options.path, "metavar": "FILE_OR_FOLDER"}}
        | options.REPORT,
        "calibrate": options.PYTHON | options.CALIBRATE,
        "fetch": {"folder": {"help": "where to put it; name this folder in TFCONFORM_DATA later"}},
    }
    return arguments[command]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tfconform",
        description="Is this TensorFlow right, and has it become slower?",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"tfconform {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _SUMMARIES.items():
        others = "those of check and bench, such as --model or --device, and " * (name == "compare")
        epilog = f"Other options are {others}pytest's, such as -k mlp. {_EXIT_CODES}"
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=None if name in ("report", "fetch") else epilog,
            allow_abbrev=False,
        )
        for flag, settings in _arguments(name).items():
            command.add_argument(flag, **settings)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        parser = _parser()
        known, for_pytest = parser.parse_known_args(argv)
        if known.command == "fetch":
            return launch.fetch(parser.parse_args(argv).folder)
        if known.command == "report":
            from tfconform.report.content import report

            return report(parser.parse_args(argv))
        if known.command in ("compare", "calibrate"):
            from tfconform.comparing import calibrate, compare

            return (compare if known.command == "compare" else calibrate)(known, for_pytest)
        return launch.run_suite(known.command, known.python, [*_plugin_flags(known), *for_pytest])
    except CannotJudgeError as error:
        return error.report()
    except KeyboardInterrupt:
        return CannotJudgeError("interrupted").report()


def _plugin_flags(known: argparse.Namespace) -> list[str]:
    flags = []
    for flag in options.SHARED | options.BY_COMMAND[known.command]:
        given = getattr(known, flag.removeprefix("--").replace("-", "_"))
        if given is True:
            flags.append(flag)
        elif given is not None and given is not False:
            flags += [f"{flag}={value}" for value in (given if type(given) is list else [given])]
    return flags
