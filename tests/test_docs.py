"""The manual's examples run, and its tables and links are complete."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from waterprint.commands.main import COMMANDS
from waterprint.descriptors.registry import built_in
from waterprint.store.plan import keywords

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, kind, id=f"{page.stem}-{kind}")
        for page in PAGES
        for kind in ("sh", "python")
        if blocks(page, kind)
    ],
)
def test_examples_run(page, language, small_run, tmp_path):
    """Blocks marked console or py need a cluster, a long run or the reader's own files."""
    shutil.copy(small_run, tmp_path / "run.h5md")
    program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    environment = os.environ | {"PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [*program, "\n".join(blocks(page, language))],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("descriptors", [*built_in(), *keywords()]),
        ("reference", [name for group in COMMANDS.values() for name, _, _ in group]),
    ],
)
def test_tables_list_everything(page, names):
    first_cells = re.findall(r"^\| ([^|]*) \|", (ROOT / "docs" / f"{page}.md").read_text(), re.MULTILINE)
    assert set(names) <= set(re.findall(r"`([\w-]+)`", " ".join(first_cells)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
