"""Fixtures that run the built program in an empty folder."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Program:
    path = Path(os.environ.get("MARKOVKIT_BUILD", ROOT / "build")).resolve() / "markovkit"
    root = ROOT

    def run(self, *arguments, status=0, **options):
        result = subprocess.run(
            [self.path, *map(str, arguments)], capture_output=True, text=True, **options
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def rows(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.run(*arguments).stdout)))

    def error(self, *arguments, status=1):
        result = self.run(*arguments, status=status)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Program()


@pytest.fixture
def put(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def model(put):
    """Writes a model file: two Gaussian states, unless the arguments say otherwise."""

    def write(name="model.json", **members):
        defaults = {
            "start": [0.5, 0.5],
            "transitions": [[0.9, 0.1], [0.2, 0.8]],
            "emission": {"family": "gaussian", "means": [0, 3], "variances": [1, 1]},
        }
        heading = {"format": "markovkit", "version": 1, "model": "hmm"}
        return put(name, json.dumps(heading | defaults | members))

    return write
