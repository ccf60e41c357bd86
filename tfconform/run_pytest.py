"""Run pytest and translate its exit status into ours."""

import sys

from tfconform.exits import CannotJudgeError, Exit


def main(arguments: list[str]) -> int:
    try:
        import pytest  # a Ctrl-C during this slow import deserves the same one line

        status = pytest.main(arguments)
    except KeyboardInterrupt:
        return CannotJudgeError("interrupted").report()
    return status if status in (Exit.OK, Exit.FAILED) else Exit.CANNOT_JUDGE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
