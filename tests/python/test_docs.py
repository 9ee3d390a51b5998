"""The Python examples of the README and the manual run, each page from top to bottom.

A text block right after one is what it prints, with ... for any text.
"""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
# The public data that a page may read by its file's name.
PUBLIC = ["fx/fx_daily.csv"]
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request, capsys, data_of_page):
    data_of_page(page.name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    if "\nimport markovkit.torch" in text:
        pytest.importorskip("torch")
    for name in PUBLIC:
        if f'"{Path(name).name}"' in text:
            request.getfixturevalue("published")(name).to_csv(Path(name).name, index=False)
    for block in BLOCK.finditer(text):
        # The blank lines make a traceback point at the right line of the page.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, str(page), "exec"), names)
        printed = capsys.readouterr().out
        if block[2]:
            assert re.fullmatch(".*".join(map(re.escape, block[2].split("..."))), printed, re.S)
