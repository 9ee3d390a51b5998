"""The manual's links, paths and lists agree with the tree."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *MANUAL]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def read(path):
    return path.read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def links(text):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)


def anchors(page):
    """Its headings as GitHub links to them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_to_a_file_and_its_heading(page):
    for name, anchor in links(prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@every_page
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(
        r"(?<=[` ])(?:src|cli|python|include|tests|bench|scripts|cmake|docs)/[\w/.-]*", read(page)
    )
    paths = [name.rstrip(".") for name in named if not re.search("[A-Z]{4}", name)]
    assert [name for name in paths if not (ROOT / name).exists()] == []

    sources = {
        path.name
        for top in ["src", "cli", "python", "include", "tests", "bench"]
        for path in (ROOT / top).rglob("*.*")
    }
    bare = re.findall(r"`(?:[a-z]+/)*([a-z_-]+\.(?:[ch]pp|py|cuh?))`", prose(page))
    assert set(bare) <= sources | {path.name for path in ROOT.glob("scripts/*")}


@every_page
def test_every_example_is_of_a_kind_that_the_tests_run(page):
    """Only formulas, which have no language, and commands that build or test are not run."""
    consumer = read(ROOT / "tests/package/consumer/CMakeLists.txt")
    for language, text in BLOCK.findall(read(page)):
        assert language in {"python", "text", "console", "json", "cpp", "cmake", "sh", ""}
        if language == "cpp":
            assert page in MANUAL
            assert "`" not in text, "a backquote hides the block from manual_examples.cmake"
        elif language == "cmake":
            assert all(line in consumer for line in text.splitlines())
        elif language in {"sh", ""}:
            assert not re.search(r"^(\$ )?markovkit |\bmk[.:]", text, re.MULTILINE)


def test_the_readme_lists_every_page():
    table = read(ROOT / "README.md").partition("\n## Manual\n")[2]
    listed = {ROOT / name for name, _ in links(table) if name.startswith("docs/")}
    assert listed == set(MANUAL)


def test_the_cpp_reference_lists_every_header_with_names_that_it_declares():
    folder, listed = ROOT / "include/markovkit", []
    tables = read(ROOT / "docs/cpp.md").partition("\n## Headers\n")[2]
    for files, names in re.findall(r"^\| (`.*?) \| (.*)", tables, re.MULTILINE):
        headers = [folder / name for name in re.findall(r"`(.*?)`", files)]
        code = re.sub(r"//.*", "", "".join(map(read, headers)))
        assert set(re.findall(r"`(\w+)`", names)) <= set(re.findall(r"\w+", code)), files
        listed += headers
    assert sorted(listed) == sorted(folder.rglob("*.hpp"))


def test_the_cpp_reference_says_which_headers_the_main_one_leaves_out():
    folder, reached = ROOT / "include/markovkit", ["markovkit.hpp"]
    for name in reached:
        reached += set(re.findall(r'#include "markovkit/(.+)"', read(folder / name))) - set(reached)
    left_out = {path.relative_to(folder).as_posix() for path in folder.rglob("*.hpp")} - set(
        reached
    )
    row = re.search(r"^\| `markovkit.hpp` \|(.*)", read(ROOT / "docs/cpp.md"), re.MULTILINE)
    assert set(re.findall(r"`(.*?)`", row[1])) == left_out
