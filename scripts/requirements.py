"""Print what building the package needs, and what one of its extras adds, for pip's -r."""

import sys
from pathlib import Path

import tomli

settings = tomli.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
project = settings["project"]
print(
    *settings["build-system"]["requires"],
    *project["dependencies"],
    *project["optional-dependencies"][sys.argv[1]],
    sep="\n",
)
