import base64
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import systems
from lammps_runs import MW, run

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.postproc import mean_with_error, write_report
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
    assert mean_with_error(wp.open(small_run).mean("lsi")).numbers in page.text
    assert "Radial distribution functions" in page.text
    assert {"rdf.pdf", "rdf.csv", "picture.pdf"} <= {
        path.name for path in (tmp_path / "page-figures").iterdir()
    }


def test_ice_beside_its_liquid_is_split_and_changed_settings_show(samples, tmp_path):
    reading = Reading(topology=samples / "dynsight_tip4pice_coex.gro", stop=12)
    settings = [f"ice_structure={samples / 'plumed_IceIh.pdb'}", "lsi_cutoff=3.8", "soap_centres=O"]
    files, path = [samples / "dynsight_tip4pice_coex.xtc"], tmp_path / "run.h5md"
    analyze(files, output=path, descriptors=["zeta", "lsi", "d_ice"], settings=settings, reading=reading)
    text = Page(write_report(path)).text
    assert re.search("by default ice Ih, with ice_structure .*plumed_IceIh.pdb", text)
    assert re.search("Changed settings.*lsi_cutoff 3.8", text)
    pairs = pd.read_csv(tmp_path / "run-figures/imbalance-pairs.csv").set_index(["layer", "source", "target"])
    assert set(pairs.index.get_level_values("layer")) == {"liquid", "ice"}
    assert 0.35 < pairs.imbalance["liquid", "zeta", "lsi"] < 0.6
    classes = pd.read_csv(tmp_path / "run-figures/classes-ice.csv")
    np.testing.assert_allclose(classes["hexagonal ice"], np.mean(wp.open(path)["ice"] == 1, axis=1))
    assert classes.cubicity.max() < 0.05
    assert "as in ice" not in text


def test_the_report_profiles_the_water_around_solutes(tmp_path):
    files, reading = [systems.DATA / "solution.xtc"], Reading(topology=systems.DATA / "solution.tpr")
    analyze(files, output=tmp_path / "b.h5md", descriptors=["d5"], reading=reading)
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


def test_a_crystal_other_than_ice_i_is_named_unasked(tmp_path):
    crystal = systems.replicated(systems.lattice("VI"), (2, 2, 2))
    page = write_report(systems.write_run(tmp_path / "run.h5md", [crystal] * 2, ["q_tet"]))
    assert "coloured by phase" in page.read_text()
    assert pd.read_csv(tmp_path / "run-figures/classes-phase.csv")["VI"].min() == 1
