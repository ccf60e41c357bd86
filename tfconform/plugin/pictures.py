"""The `picture` fixture: what a check has learnt, drawn only when --pictures asks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import pytest

from tfconform.plugin.judging import check_of
from tfconform.plugin.subject import SUBJECT

Picture: TypeAlias = Callable[[str, Callable[[], Any]], None]  # a name, and what draws its figure


@pytest.fixture
def picture(request: pytest.FixtureRequest) -> Picture:
    check, folder = check_of(request.node), request.config.option.pictures

    def save(name: str, draw: Callable[[], Any]) -> None:
        if folder and check.device in (None, request.config.stash[SUBJECT].devices[0]):
            draw().savefig(Path(folder, f"{name}.png"), dpi=90)
            check.pictures.append(f"{name}.png")

    return save
