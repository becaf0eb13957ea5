import base64
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import systems
from lammps_runs import MW, run

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.postproc import write_report
from waterprint.postproc.profiles.solutes import EDGES, solute_profile
from waterprint.readers.options import Reading


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_names_as_text(small_run, tmp_path, command):
    name = "<script>$x^$&.h5md"
    shutil.copy(small_run, tmp_path / name)
    command("report", name, "-o", "page.html")
    page = Page(tmp_path / "page.html")
    assert name in page.text
    assert "script" not in page.tags
    images = [link.removeprefix("data:image/png;base64,") for link in page.links if not link.startswith("#")]
    assert len(images) >= 5
    assert "solute" not in page.text.replace("no solutes", "")
    assert all(base64.b64decode(image).startswith(b"\x89PNG") for image in images)
    assert f"{wp.open(small_run).mean('lsi').mean():.5g}" in page.text


def test_the_profile_around_solutes_needs_no_stored_distance(tmp_path):
    files, reading = [systems.DATA / "solution.xtc"], Reading(topology=systems.DATA / "solution.tpr")
    analyze(files, output=tmp_path / "a.h5md", descriptors=["d5", "solute_distance"], reading=reading)
    analyze(files, output=tmp_path / "b.h5md", descriptors=["d5"], reading=reading)
    d5, distances = (wp.open(tmp_path / "a.h5md")[name][:] for name in ("d5", "solute_distance"))
    chosen = d5 < 5
    counts, sums = (np.histogram(distances[chosen], EDGES, weights=by)[0] for by in (None, d5[chosen]))
    assert 0 < counts.sum() < np.count_nonzero(distances < EDGES[-1])
    for name in "ab":
        profile = solute_profile(wp.open(tmp_path / f"{name}.h5md", where="d5 < 5"))
        assert profile.samples.tolist() == counts.tolist()
        assert np.nan_to_num(profile.descriptors["d5"].value) * counts == pytest.approx(sums, 1e-4)
    assert "Around the solutes" in Page(write_report(tmp_path / "b.h5md")).text


def test_a_run_with_almost_nothing_in_it(tmp_path, command):
    run(
        tmp_path,
        MW
        + "fix wp all waterprint 1 file run.h5md descriptors depth ice positions no soap_sample none\nrun 0",
    )
    command("report", "run.h5md")
    assert "ice fraction" in Page(tmp_path / "run.html").text


@pytest.mark.parametrize(
    ("output", "message"), [("run.h5md", "ends in .html"), ("no/page.html", "no folder")]
)
def test_bad_outputs(small_run, command, output, message):
    assert message in command("report", small_run, "-o", output, fails=True)


def test_the_demo(tmp_path, command):
    assert "report.html" in command("demo", "--duration", 0.2)
    stored = wp.open(tmp_path / "waterprint-demo/run.h5md")
    assert stored["q_tet"].shape == (11, 512)
    assert "Time series" in Page(tmp_path / "waterprint-demo/report.html").text
