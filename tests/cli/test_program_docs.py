"""The manual's examples run, and print what it says."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?```(json|console)\n(.*?)```", re.DOTALL)
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
WORD = re.compile(r"\w+")
# These pages speak of the options of benchmarks and tools; another compares ours with HMMER's.
ABOUT_TOOLS = {"performance.md", "contributing.md"}
OF_HMMER = {"--max", "--nonull2"}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_the_examples_print_what_the_page_shows(program, page, data_of_page):
    """A JSON block is saved under the name before it, and ... in a transcript is any text."""
    data_of_page(page)
    Path("examples").symlink_to(program.root / "examples")
    environment = os.environ | {"PATH": f"{program.path.parent}:{os.environ['PATH']}"}
    for name, language, text in BLOCK.findall(PAGES[page]):
        if language == "json":
            Path(name).write_text(text)
            continue
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            printed = subprocess.run(
                ["sh", "-c", f"({command}) 2>&1"], env=environment, capture_output=True, text=True
            ).stdout
            pattern = ".*".join(map(re.escape, shown.split("...")))
            assert re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{printed}"
            assert ("markovkit: error" in printed) == ("markovkit: error" in shown), printed


# Older CLI11 writes "  -o,--output", and newer keeps the long names in a column.
NAMES_IN_HELP = re.compile(r"^(?:  -\w, *| {2,10})--\S+(?: --\S+)*", re.MULTILINE)


def helps(program, *words):
    """Each command that has none under it, with the long options in its help."""
    text = program.run(*words, "--help").stdout
    if listed := re.search(r"^Commands:\n((?:  .*\n)+)", text, re.MULTILINE):
        for word in re.findall(r"^  (\S+)", listed[1], re.MULTILINE):
            yield from helps(program, *words, word)
    else:
        yield " ".join(words), set(OPTION.findall(" ".join(re.findall(NAMES_IN_HELP, text))))


def test_the_manual_has_exactly_the_commands_and_options_of_the_help(program):
    real = dict(helps(program))
    overview, _, listing = PAGES["command-line.md"].partition("\n## Every option\n")
    assert set(re.findall(r"`([a-z][a-z -]+) [A-Z]", overview.split("\n## ")[0])) >= real.keys()

    rows = re.findall(r"^\| ([a-z`].*?) \|(.*)\|(.*)\|$", listing, re.MULTILINE)
    own = {name: set(OPTION.findall(options)) for name, options, _ in rows}
    listed = {
        name.strip("`"): own[name].union({"--help", "--output"}, *map(own.get, WORD.findall(rest)))
        for name, _, rest in rows
        if name.startswith("`")
    }
    assert listed == real

    known = OF_HMMER.union({"--version"}, *real.values())
    ours = ("markovkit ", "--", "fit ", *(f"{command} " for command in real))
    for page in PAGES.keys() - ABOUT_TOOLS:
        code = [span for span in re.findall(r"`([^`\n]+)`", PAGES[page]) if span.startswith(ours)]
        assert set(OPTION.findall(" ".join(code))) <= known, page


def test_the_cpp_example_finds_the_programs_regimes(program):
    data = program.root / "examples/us_gdp.csv"
    example = program.path.with_name("markovkit_example")
    printed = subprocess.run([example, data], capture_output=True, text=True, check=True).stdout
    program.run("fit", "hmm", data, "--states", 2, "-o", "m.json")
    segments = program.rows("decode", "m.json", data, "--format", "segments")
    assert len(segments) > 1
    for segment in segments:
        assert f"state {segment['state']} begins at {data}:{int(segment['start']) + 2}\n" in printed
