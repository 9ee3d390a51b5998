"""The rows that save and load a model."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import markovkit as mk

from ..row import Job, Peer, Row


def _replace(path: Path, text: str) -> None:
    """As `save` does: the new file is on the disk before it takes the old one's name."""
    with (new := path.with_suffix(".new")).open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    new.replace(path)


def file_rows(kind: str, small: int, large: int, file: Callable[[int, Path], Path]) -> list[Row]:
    """`file` gives a saved model of a size. The peer is Python's `json` on the same numbers."""

    def load(size: int, folder: Path) -> Job:
        path = file(size, folder)
        return Job(
            python=lambda: mk.load(path),
            cpp=[f"{kind}-load", path],
            program=["show", path],
            beside=Peer("json", lambda: json.loads(path.read_bytes())),
        )

    def save(size: int, folder: Path) -> Job:
        path, copy = file(size, folder), folder / "copy.json"
        model: Any = mk.load(path)
        content = json.loads(path.read_bytes())
        return Job(
            python=lambda: model.save(copy),
            cpp=[f"{kind}-save", path, copy],
            beside=Peer("json", lambda: _replace(copy, json.dumps(content))),
        )

    return [Row(f"{kind} load", small, large, load), Row(f"{kind} save", small, large, save)]
