"""Files as runs leave them: cut short, restarted, in parts, or without a cell."""

import gzip
from contextlib import suppress
from warnings import catch_warnings

import numpy as np
import pytest
from trajectory_files import (
    TILTED,
    assert_same_run,
    dump_text,
    gro_text,
    make_run,
    pdb_text,
    saved,
    write_with_mdanalysis,
    xyz_text,
)

import waterprint as wp

pytestmark = pytest.mark.filterwarnings("error:.*(left out|counted on)", "ignore::Warning:MDAnalysis")
RUN = make_run(6)
TEXTS = {"dump": dump_text, "xyz": xyz_text, "gro": gro_text, "pdb": pdb_text}


@pytest.mark.parametrize("kind", TEXTS)
def test_a_last_frame_cut_anywhere_is_left_out_and_reported(tmp_path, kind):
    whole, text = len(TEXTS[kind](RUN[:2])), TEXTS[kind](RUN[:3])
    first, last = (whole + 110, len(text) - 8) if kind == "pdb" else (whole + 1, len(text) - 1)
    for end in [*range(first, whole + 200, 7), whole + 2000, *range(last - 65, last)]:
        with pytest.warns(UserWarning, match="cut short"):
            assert_same_run(wp.read(saved(tmp_path / "a", text[:end])), RUN[:2], 0.006)


@pytest.mark.parametrize("suffix", ["xtc", "trr", "dcd", "ncdf"])
@pytest.mark.parametrize("lost", [1, 40, 500])
def test_binary_formats_cut_short(tmp_path, suffix, lost):
    path = write_with_mdanalysis(tmp_path / f"a.{suffix}", RUN)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.warns(UserWarning, match="cut short"):
        assert_same_run(wp.read(path), RUN[:-1], 0.006)


def test_a_compressed_stream_cut_short(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(dump_text(RUN).encode())[:-500])
    with pytest.warns(UserWarning, match="cut short"):
        assert_same_run(wp.read(tmp_path / "a.gz"), RUN[:-1])


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: text + "\n \n",
        lambda text: text.replace("\n", "  \n"),
    ],
    ids=["crlf", "bom", "no last line break", "blank lines", "trailing spaces"],
)
def test_text_as_editors_save_it(tmp_path, kind, change):
    assert_same_run(wp.read(saved(tmp_path / "a", change(TEXTS[kind](RUN[:2])))), RUN[:2], 0.006)


@pytest.mark.parametrize("lost", [0, 3, 1000])
def test_a_restart_appended_to_a_killed_dump(tmp_path, lost):
    text = dump_text(RUN[:4])
    path = saved(tmp_path / "a", text[: len(text) - lost] + dump_text(RUN[2:]))
    with pytest.warns(UserWarning, match="restart repeats|cut short"):
        frames = list(wp.read(path))
    assert_same_run(frames, RUN)
    assert [frame.step for frame in frames] == [0, 100, 200, 300, 400, 500]


def test_parts_that_overlap_in_any_order_and_format(tmp_path):
    first = saved(tmp_path / "1", dump_text(RUN[:3]))
    second, third = (
        write_with_mdanalysis(tmp_path / "2.xtc", RUN[2:5]),
        saved(tmp_path / "10", xyz_text(RUN[4:])),
    )
    with pytest.warns(UserWarning, match="left out 2 frame|order of their steps"):
        assert_same_run(wp.read([first, third, second], stride=2), RUN[::2], 0.006)


def test_steps_that_were_reset_are_counted_on(tmp_path):
    path = saved(tmp_path / "a", dump_text(RUN[:3]) + dump_text(RUN[2:], step_shift=-200))
    with pytest.warns(UserWarning, match="goes back|left out 1 frame"):
        frames = list(wp.read(path))
    assert_same_run(frames, RUN)
    assert [frame.step for frame in frames] == [0, 100, 200, 300, 400, 500]


def test_replicas_from_one_structure_are_all_kept(tmp_path):
    replica = [RUN[0], *make_run(3, seed=5)[1:]]
    with pytest.warns(UserWarning, match="goes back"):
        frames = list(
            wp.read([saved(tmp_path / "a", dump_text(RUN[:3])), saved(tmp_path / "b", dump_text(replica))])
        )
    assert_same_run(frames, RUN[:3] + replica)
    assert np.diff([frame.step for frame in frames]).tolist() == [100] * 5


def test_a_stray_nul_does_not_make_text_binary(tmp_path):
    text = dump_text(RUN[:2]).replace("pp pp pp", "pp pp pp\0", 1)
    assert [frame.step for frame in wp.read(saved(tmp_path / "a.dump", text))] == [0, 100]


def test_a_changing_atom_count(tmp_path):
    path = saved(tmp_path / "a", dump_text(RUN[:2]) + dump_text(make_run(1, side=3), step_shift=200))
    assert [len(frame.water) for frame in wp.read(path)] == [64, 64, 27]
    assert_same_run(wp.read(path, stop=2), RUN[:2])
    assert len(next(wp.read(path, start=2)).water) == 27


def test_atoms_that_change_places_without_ids(tmp_path):
    text = xyz_text(RUN[:1]) + xyz_text(RUN[1:2], names=["H", "O", "H"] * 64)
    with pytest.raises(wp.WaterprintError, match=r"frame 1.*same order"):
        list(wp.read(saved(tmp_path / "a", text)))


def test_open_axes(tmp_path):
    path = saved(tmp_path / "a", dump_text(RUN, boundary="pp sm ff"))
    assert next(wp.read(path)).pbc.tolist() == [True, False, False]
    assert next(wp.read(path, pbc="xz")).pbc.tolist() == [True, False, True]


def test_no_cell_at_all(tmp_path):
    path = saved(tmp_path / "a", xyz_text(RUN[:1], lambda frame: ""))
    with pytest.raises(wp.WaterprintError, match=r"--cell.*--pbc none"):
        wp.read(path)
    assert not next(wp.read(path, pbc="none")).pbc.any()
    for cell in [12.4, "12.4,12.4,12.4", [12.4, 12.4, 12.4, 90, 90, 90], RUN[0].cell]:
        assert_same_run(wp.read(path, cell=cell), RUN[:1])
    with pytest.raises(wp.WaterprintError, match="thick"):
        wp.read(path, cell=1.24)
    with pytest.raises(wp.WaterprintError, match="cell does not fit"):
        wp.read(path, cell=11)


def test_the_first_cell_is_never_reused(tmp_path):
    path = saved(tmp_path / "a", xyz_text(RUN[:1]) + xyz_text(RUN[1:], lambda frame: ""))
    with pytest.raises(wp.WaterprintError, match="frame 1: it has no cell"):
        list(wp.read(path))
    with pytest.raises(wp.WaterprintError, match="it has no cell"):
        wp.read(path, saved(tmp_path / "a.gro", gro_text(RUN[:1])), start=1)


@pytest.mark.parametrize("line", ["{step} 0.5 {cell} 1900.0", "{step} {cell} 0 0 0", "{cell}"])
def test_cells_from_a_side_file(tmp_path, line):
    run = make_run(4, TILTED)
    path = saved(
        tmp_path / "a", xyz_text(run, lambda frame: f" i = {frame.step}, time = {frame.step / 2:.3f}, E = -1")
    )
    lines = [line.format(step=frame.step, cell=" ".join(map(str, frame.cell.ravel()))) for frame in run]
    frames = list(wp.read(path, cell=saved(tmp_path / "cells", "\n".join(["# cells", *lines])), start=1))
    assert_same_run(frames, run[1:])
    assert frames[0].time == pytest.approx(0.05)
    with pytest.raises(wp.WaterprintError, match=r"no cell for step 300|3 cells for 4 frames"):
        list(wp.read(path, cell=saved(tmp_path / "cells", "\n".join(lines[:3]))))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (bytes(range(256)), "binary"),
        (xyz_text(RUN).encode("utf-16"), "UTF-8"),
        (dump_text(RUN).replace("\n", "\r").encode(), "CR alone"),
        (pdb_text(RUN)[:3000].rpartition("ATOM")[0].encode(), "no whole frame"),
        (b"Step Temp\n0 300\n", "no known format"),
        (dump_text(RUN)[:900].encode(), "no whole frame"),
        (dump_text(RUN).replace("x y z", "vx vy vz").encode(), "no positions"),
        (dump_text(RUN).replace("\n8 1 ", "\n8 1 nan ").encode(), "atom line 2 "),
        (dump_text(RUN).replace("\n8 1 ", "\n5 1 ").encode(), "two atoms have the id 5"),
        (dump_text(RUN).replace("\n192\n", "\n190\n").encode(), "after 190 atom lines"),
        (xyz_text(RUN, lambda frame: "12 12 12").replace(".", ",").encode(), "atom line 1 "),
        (gro_text(RUN).replace("HW    2", "HW     2").encode(), "atom line 2 "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_get_one_clear_error(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(wp.WaterprintError, match=message):
        list(wp.read(tmp_path / "a"))


def test_a_damaged_xtc_is_an_error_and_no_crash(tmp_path):
    path, random = write_with_mdanalysis(tmp_path / "a.xtc", RUN[:1]), np.random.default_rng(0)
    data = path.read_bytes()
    for start in range(52, len(data) - 100, 4):
        path.write_bytes(data[:start] + random.bytes(100) + data[start + 100 :])
        with pytest.raises(wp.WaterprintError):
            list(wp.read(path))


@pytest.mark.parametrize("kind", TEXTS)
def test_damage_gives_our_error_or_none(tmp_path, kind):
    random, text = np.random.default_rng(0), TEXTS[kind](make_run(2, side=2)).encode()
    counts = set()
    for _ in range(100):
        start = random.integers(len(text))
        damage = bytes(random.choice(list(b"0123456789.-e \n\0\xffI"), random.integers(4)).tolist())
        (tmp_path / "a").write_bytes(text[:start] + damage + text[start + random.integers(30) :])
        with suppress(wp.WaterprintError), catch_warnings(action="ignore"):
            counts |= {len(frame) for frame in wp.read(tmp_path / "a")}
    assert 24 in counts
