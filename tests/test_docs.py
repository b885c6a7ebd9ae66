"""Each page's snippets run in order, in an empty folder, and its links lead somewhere.

A comment before a block can say `not run`, or `file: NAME` to have it saved under that name.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from jobs import quickstart

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)


def blocks_of(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] != "not run"]


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, dbn = {}, f'dbn() {{ {shlex.quote(sys.executable)} -m dbn "$@"; }}\n'
    for comment, language, code in blocks_of(page):
        if comment.startswith("file: "):
            Path(comment.removeprefix("file: ")).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            result = subprocess.run(["bash", "-ec", dbn + code], capture_output=True, text=True)
            assert result.returncode == 0, code + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_quickstart_shows_robust_ahead(tmp_path, capsys):
    quickstart.main(tmp_path)
    errors = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines()[-2:])
    assert float(errors["robust"]) < 1e-3 < 1 < float(errors["ls"])
