"""Models that a release saved open whole. Files in tests/saved are added, and never changed."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAVED = sorted((ROOT / "tests/saved").glob("*/*.json"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_opens_with_everything_in_it(program, path):
    assert program.json("show", path) == json.loads(path.read_text(encoding="utf-8"))


def test_every_kind_of_model_has_a_saved_file():
    kinds = re.findall(r'ModelKind<\w+>\{"(\w+)"', (ROOT / "src/io/model_kinds.hpp").read_text())
    assert set(kinds) == {json.loads(path.read_bytes())["model"] for path in SAVED}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            yield from objects_in(item)


OBJECTS = [found for path in SAVED for found in objects_in(json.loads(path.read_bytes()))]


def test_every_emission_family_has_a_saved_file():
    source = (ROOT / "include/markovkit/emission.hpp").read_text()
    members = re.search(r"enum class Family[^{]*\{(.*?)\}", source, re.DOTALL)[1]
    families = re.findall(r"\w+", re.sub("//.*", "", members))
    saved = {found["family"].replace("-", "_") for found in OBJECTS if "family" in found}
    assert saved == set(families)


def test_every_form_of_transitions_has_a_saved_file():
    def form(transitions):
        if isinstance(transitions, dict):
            return " ".join(sorted(transitions))
        return "per step" if isinstance(transitions[0][0], list) else "matrix"

    forms = {form(found["transitions"]) for found in OBJECTS if found.get("model") == "hmm"}
    assert forms == {"matrix", "per step", "edges states", "logits", "logits mask"}


def test_every_key_that_a_reader_allows_is_in_a_saved_file():
    sources = "".join(path.read_text() for path in (ROOT / "src/io").glob("*_json.cpp"))
    lists = "".join(re.findall(r"allow_model_keys\((.*?)\);", sources, re.DOTALL))
    allowed = set(re.findall(r'"(\w+)"', lists))
    assert "transitions" in allowed
    assert allowed - {key for found in OBJECTS for key in found} == set()
