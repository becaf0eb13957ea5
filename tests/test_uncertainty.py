"""Two errors must cover the truth about 95% of the time."""

import numpy as np
import pytest
from lammps_runs import MW, run
from scipy.signal import lfilter

import waterprint as wp
from waterprint.postproc import mean_with_error
from waterprint.uncertainty import Blocks


def correlated(time, length, count=1000):
    """Columns of unit variance and zero mean, whose autocorrelation is exp(−lag / time)."""
    kept, noise = np.exp(-1 / time), np.random.default_rng(length).normal(size=(length + 20 * time, count))
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], noise, axis=0)[-length:]


@pytest.mark.parametrize(("time", "length"), [(1, 100), (10, 600), (10, 5000), (40, 4000)])
def test_coverage_on_correlated_series(time, length):
    found = mean_with_error(7 + correlated(time, length))
    assert found.is_long_enough.mean() > 0.95
    assert 0.93 < (np.abs(found.mean - 7) < 2 * found.error)[found.is_long_enough].mean() < 0.98
    assert np.median(found.correlation_time) == pytest.approx(time, rel=0.15)
    assert found.drifts.mean() < 0.01


def test_blocks_give_the_same_errors_in_bounded_memory():
    series, blocks = correlated(10, 3001, 200), Blocks(3001)
    for place, values in enumerate(series):
        blocks.add(place, {"sum": values, "count": 1})
    found, direct = blocks.ratio("sum", "count"), mean_with_error(series)
    np.testing.assert_allclose(found.mean, direct.mean)
    assert np.median(found.error / direct.error) == pytest.approx(1, abs=0.05)
    assert blocks.sums["sum"].shape == (256, 200)


def test_short_and_drifting_series_say_so():
    short = mean_with_error(correlated(30, 100))
    assert short.is_long_enough.mean() < 0.05
    assert np.isnan(short.error[~short.is_long_enough]).all()
    assert (mean_with_error(correlated(2, 400) + np.linspace(0, 3, 400)[:, None]).drifts).mean() > 0.95
    assert str(mean_with_error([1.0, 2.0])) == "1.5 (too short for an error)"
    assert str(mean_with_error([np.nan] * 30)) == "nan (no values)"
    assert str(mean_with_error([0.1] * 30)) == "0.1"


def test_nan_is_skipped_and_digits_follow_the_error():
    series = 100 + np.random.default_rng(0).normal(size=10_000)
    series[::2] = np.nan
    found = mean_with_error(series)
    assert (found.mean, found.error) == pytest.approx((np.nanmean(series), 5000**-0.5), 0.1)
    assert str(found) == f"{found.mean:.3f} ± {found.error:.3f}"


def test_errors_match_the_scatter_between_independent_runs(tmp_path):
    script = f"""{MW}timestep 10
        fix bath all temp/csvr 330 330 200 7
        variable seed loop 8
        label next
        velocity all create 330 ${{seed}}
        run 300 post no
        fix wp all waterprint 10 file run${{seed}}.h5md descriptors q_tet d5 lsi positions no soap_sample none
        run 1500 post no
        unfix wp
        next seed
        jump SELF next
    """
    run(tmp_path, script)
    runs = [wp.open(path) for path in tmp_path.glob("run*.h5md")]
    found = mean_with_error(np.transpose([[own.mean(name) for name in own.names] for own in runs], (2, 0, 1)))
    assert 0.6 < np.sqrt(np.mean(((found.mean - found.mean.mean(axis=0)) / found.rough_error) ** 2)) < 1.3
