"""Every Python block of the README and the manual runs, and prints what the page shows.

The blocks of a page share a namespace. A text block right after one is its output, in which a line
of three dots stands for any lines.
"""

import re

import pytest
from support import ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
OPTIONAL = re.compile(
    r"^(?:import|from) (dask|distributed|duckdb|hdbscan|kmodes|pandas|pyarrow)\b", re.MULTILINE
)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def shows(shown, printed):
    def tidy(text):
        return "".join(line.rstrip() + "\n" for line in text.strip("\n").splitlines())

    parts = re.split(r"^\.\.\.\n", tidy(shown), flags=re.MULTILINE)
    return re.fullmatch(r"(?:.*\n)*?".join(map(re.escape, parts)), tidy(printed)) is not None


def test_only_three_dots_skip_lines():
    assert shows("a\n...\nd\n", "a \nb\nc\nd\n")
    assert not shows("a\nd\n", "a\nb\nd\n")
    assert not shows("a\n...\nd\n", "a\nb\ncd\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_blocks_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        for library in OPTIONAL.findall(block[1]):
            pytest.importorskip(library)
        # Padding makes a traceback's line numbers those of the page.
        line = text.count("\n", 0, block.start(1))
        exec(compile("\n" * line + block[1], str(page), "exec"), namespace)
        printed = capsys.readouterr().out
        assert block[2] is None or shows(block[2], printed), f"line {line} prints:\n{printed}"
