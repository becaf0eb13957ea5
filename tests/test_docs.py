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
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
# What shortens each tutorial.
SHORTER = {
    "order-parameter": {
        "--molecules 512 --equilibration 8 --duration 20": "--molecules 125 --equilibration 1 --duration 3",
        "2000": "100",
    },
    "supercooled": {
        "--molecules 216": "--molecules 64",
        "--equilibration 30 --duration 70": "--equilibration 0.5 --duration 1.5",
        "--stride 5": "",
    },
    "ice-growth": {"run 2000\n": "run 300\n", "run 20000": "run 800"},
    "solute": {"step(5000)": "step(100)", "step(50000)": "step(1000)"},
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_code(language, code, folder):
    program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    environment = os.environ | {"PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*program, code], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
    run_code(language, "\n".join(blocks(page, language)), tmp_path)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_shortened_tutorial_runs(page, tmp_path):
    text = page.read_text()
    for whole, short in SHORTER[page.stem].items():
        assert whole in text
        text = text.replace(whole, short)
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        run_code(language, code, tmp_path)
    assert list(tmp_path.glob("**/*.html"))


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


@pytest.mark.parametrize("page", PAGES + TUTORIALS, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
