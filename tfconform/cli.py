"""The command line. It imports neither TensorFlow nor pytest, so help and errors come at once."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from tfconform import __version__, launch, options
from tfconform.exits import CannotJudgeError

_SUMMARIES = {
    "check": "check that TensorFlow computes right answers",
    "bench": "time TensorFlow on each device",
}
_EXIT_CODES = (
    "Exit code: 0 nothing new is wrong, 1 something failed, 2 could not judge, 3 too noisy to tell."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CannotJudgeError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tfconform",
        description="Is this TensorFlow right, and has it become slower?",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"tfconform {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _SUMMARIES.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"Other options go to pytest, such as -k mlp, -x or -v. {_EXIT_CODES}",
            allow_abbrev=False,
        )
        command.add_argument(
            "--python",
            metavar="PATH",
            help="judge the TensorFlow of this interpreter or environment, changing nothing in it",
        )
        for flag, settings in (options.SHARED | options.BY_COMMAND[name]).items():
            command.add_argument(flag, **settings)
    fetch = commands.add_parser("fetch", help="download the full level's data for offline use")
    fetch.add_argument("folder", help="where to put it; name this folder in TFCONFORM_DATA later")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        parser = _parser()
        known, for_pytest = parser.parse_known_args(argv)
        if known.command == "fetch":
            return launch.fetch(parser.parse_args(argv).folder)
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
