"""`waterprint reproduce`, on real simulations far smaller than its scales."""

import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import psutil
import pytest

import waterprint as wp
from waterprint.postproc import ImageSeries
from waterprint.postproc.jobs import Job, cores_for, remaining, run_jobs, with_needs
from waterprint.postproc.reproduction import study
from waterprint.postproc.reproduction.scales import QUICK, SCALES, Times
from waterprint.postproc.reproduction.study import parts_of, reproduce_at

TINY = replace(
    QUICK,
    slab=Times(0.2, 1.2, 0.1),
    slab_molecules=450,
    vacuum=20,
    environments=50,
    components=2,
    bulk=Times(0.2, 0.22, 0.02),
    sizes=(64, 100),
    coexistence=Times(0, 2, 0.5),
    liquid=Times(2, 2.2, 0.2),
    liquid_beads=125,
    lambdas=(23.15, 24.75),
)
COMMAND = [sys.executable, "-m", "waterprint", "reproduce"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two papers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "TENSIONS", ["TIP3P"])  # the other slab takes the same steps
        reproduce_at(TINY, folder)
        yield folder


def claim(folder, part, quantity):
    claims = pd.read_csv(folder / "claims.csv")
    [text] = claims[claims["part"].str.contains(part) & (claims["quantity"] == quantity)]["waterprint"]
    return text


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.\d+", text)]


def test_every_figure_of_both_papers_has_a_claim(done):
    claims = pd.read_csv(done / "claims.csv", keep_default_na=False)
    first = claims["part"].str.contains("SOAP")
    figures = [
        set(re.findall(r"\b\d+", " ".join(rows["figure"]))) for rows in (claims[first], claims[~first])
    ]
    assert figures[0] >= set(map(str, range(2, 8)))
    assert figures[1] == set(map(str, range(8, 21)))
    assert not claims["waterprint"].str.contains(r"\bnan\b").any()
    assert (done / "reproduction.html").read_text().count("data:image/png") == 8 + 12


def test_a_claim_holds_the_studys_value(done):
    table = pd.read_csv(done / "results/tip3p-slab-sigma-1/to_soap.csv")
    [row] = table.query("layer == 'layer 1' and count == 3 and sigma == 1").to_dict("records")
    found = numbers(claim(done, "TIP3P", "3 order parameters → SOAP, surface, σ 1 Å"))
    assert found == pytest.approx([row["imbalance"], row["error"], row["unseen"]], abs=6e-4)


def test_the_nearest_lambda_is_that_of_the_images(done):
    def mean(run):
        return ImageSeries.load(done / "results" / run / "images.npz").mean(2)

    distance, nearest = min(
        (abs(mean("opc-64") - mean(f"sw-{value}")).sum(), value) for value in TINY.lambdas
    )
    found = numbers(claim(done, "together", "The nearest λ, degree 2").partition("OPC")[2])
    assert found[:2] == pytest.approx([nearest, distance], abs=6e-4)


def test_a_liquid_runs_at_its_melting_point(done):
    melting = numbers(claim(done, "Melting", "Melting point in K, λ = 24.75"))[0]
    settings = (done / "runs/sw-24.75/run.settings").read_text()
    assert float(re.search(r"temperature index (\S+)", settings)[1]) == melting
    assert "lambda index 24.75" in settings


def test_only_what_is_missing_runs_again(done):
    jobs = [job for part in parts_of(TINY) for job in part.jobs]
    assert not remaining(jobs, done)
    (done / "jobs/results-tip3p-100.done").unlink()
    assert [job.output for job in remaining(jobs, done)] == ["results/tip3p-100", "results/sizes"]
    before = (done / "claims.csv").read_text()
    reproduce_at(TINY, done, only=["sizes"])
    assert (done / "claims.csv").read_text() == before
    longer = [job for part in parts_of(replace(TINY, liquid=Times(2, 3, 0.2))) for job in part.jobs]
    assert {"runs/sw-23.15", "results/together"} < {job.output for job in remaining(longer, done)}


@pytest.mark.parametrize("scale", SCALES)
def test_an_estimate_writes_nothing(scale, tmp_path, capsys):
    reproduce_at(SCALES[scale], tmp_path / "new", estimate=True)
    assert re.match(rf"The {scale} scale: \d+ jobs .* Expect \d+ \w+ on", capsys.readouterr().out)
    assert not (tmp_path / "new").exists()


def test_the_dearest_runs_share_many_cores():
    jobs = with_needs(job for part in parts_of(SCALES["papers"]) for job in part.jobs)
    shares = {job.output: cores_for(job, jobs, 64) for job in jobs}
    assert shares["runs/tip3p-slab"] > 1 == shares["runs/sw-23.15"]
    assert {cores_for(job, jobs, 1) for job in jobs} == {1}


def test_mistakes_are_refused(done, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for scale, folder, only, message in [
        (QUICK, tmp_path, [], "holds other files"),
        (SCALES["papers"], done, [], "holds the quick scale"),
        (QUICK, tmp_path / "new", ["model"], "Did you mean models"),
    ]:
        with pytest.raises(wp.WaterprintError, match=message):
            reproduce_at(scale, folder, only)
    assert list(tmp_path.iterdir()) == [tmp_path / "notes.txt"]


def test_a_failure_names_its_cause_and_stops_what_follows(tmp_path):
    failing = Job("first", ["simulate", "--model", "tip9p"], 1)
    following = Job("second", ["simulate"], 1, needs=[failing])
    with pytest.raises(wp.WaterprintError, match="first failed: unknown model 'tip9p'"):
        run_jobs([failing, following], tmp_path, 2)
    assert [path.name for path in (tmp_path / "jobs").iterdir()] == ["first.log"]


def test_a_stop_leaves_nothing_running(tmp_path):
    child = subprocess.Popen(
        [*COMMAND, "--only", "melting", "-o", tmp_path], stderr=subprocess.PIPE, text=True
    )
    while not list(tmp_path.glob("runs/*/run.log")):
        assert child.poll() is None
        time.sleep(0.1)
    with pytest.raises(wp.WaterprintError, match="being written by another run"):
        reproduce_at(QUICK, tmp_path)
    family = psutil.Process(child.pid).children(recursive=True)
    child.send_signal(signal.SIGTERM)
    assert "the same command goes on" in child.communicate(timeout=60)[1]
    assert child.returncode == 1
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in psutil.wait_procs(family, 3)[1])
