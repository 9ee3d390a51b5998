"""A separate CMake project builds the C++ example against the library, in both ways."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MARKOVKIT_BUILD", ROOT / "build")).resolve()
SERIES = ROOT / "examples/us_gdp.csv"


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_consumer(folder, setting):
    source, build = folder / "source", folder / "build"
    shutil.copytree(Path(__file__).with_name("consumer"), source)
    shutil.copy(ROOT / "examples/regimes.cpp", source)
    # With the main build's flags, ccache already has the library's objects.
    run("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release", setting)
    run("cmake", "--build", build, "-j", str(os.cpu_count()))
    assert run(build / "regimes", SERIES) == run(BUILD / "markovkit_example", SERIES)


@pytest.fixture
def prefix(tmp_path):
    """An installation that has been moved since."""
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    return (tmp_path / "first").rename(tmp_path / "moved")


def test_find_package(tmp_path, prefix):
    check_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run(prefix / "bin/markovkit", "--version").startswith("markovkit ")


def test_add_subdirectory(tmp_path):
    check_consumer(tmp_path, f"-DMARKOVKIT_CHECKOUT={ROOT}")


def test_installed_headers_need_only_the_standard_library(prefix):
    headers = list((prefix / "include").rglob("*.hpp"))
    assert headers
    for header in headers:
        for name in re.findall(r'#include [<"](.*)[>"]', header.read_text()):
            assert re.fullmatch(r"[a-z_]+", name) or (prefix / "include" / name).exists(), header
