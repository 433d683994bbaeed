"""`risk --proof`."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import roadtest
from roadtest.methods.proof.cells import Cells
from roadtest.methods.proof.sets.codes import PROVED
from roadtest.methods.proof.stored import Proof, Sheet, read_proof, write_proof
from roadtest.methods.risk.exposure import Exposure, Marginal
from roadtest.methods.risk.unproved import unproved

EXAMPLES = Path(__file__).parents[2] / "examples" / "risk"
STOPPING, RARE = EXAMPLES / "stopping.osc", EXAMPLES / "stopping.toml"
SHARED = {"driver": f"{EXAMPLES / 'braking.py'}:drive", "workers": 1}
SAFE = {"pace": ("10mps", "16mps"), "gap": ("60m", "90m")}


def proved(folder, **options):
    """However slow the machine, it goes on until little is unknown."""
    seconds = 1
    while roadtest.prove(STOPPING, seconds=seconds, out=folder, **SHARED, **options).unknown > 0.05:
        seconds *= 1.5
    return folder


@pytest.fixture(scope="module")
def proof(tmp_path_factory):
    return proved(tmp_path_factory.mktemp("proof") / "p", require="always ego.speed < 60mps")


def test_a_proof_bounds_the_probability_and_spares_simulations(proof, tmp_path):
    found = roadtest.risk(STOPPING, exposure=RARE, proof=proof, out=tmp_path / "a", **SHARED)
    own = found.study.scenarios[0].proof
    assert found.low < 1e-9 < found.high <= own.unproved < 0.5
    assert own.skipped > 0 and "hard bound" in found.report.read_text()
    again = roadtest.risk(STOPPING, exposure=RARE, proof=proof, out=tmp_path / "a", **SHARED)
    assert again.to_json() == found.to_json()


def test_a_whole_proof_gives_zero(write, tmp_path):
    exposure = write("e.toml", "per_km = 0.1\n" + RARE.read_text())
    whole = proved(tmp_path / "p", set=SAFE)
    options = {"exposure": exposure, "proof": whole, "baseline": False} | SHARED
    found = roadtest.risk(STOPPING, set=SAFE | {"gap": ("70m", "80m")}, out=tmp_path / "a", **options)
    assert (found.high, found.converged, found.exit_status) == (0, True, 0)
    assert found.high_overall == pytest.approx(found.outside) and found.outside > 0.5
    with pytest.raises(roadtest.InputError, match="may not hold all of these tests"):
        roadtest.risk(STOPPING, out=tmp_path / "b", **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dt": 0.1}, "another dt"),
        ({"driver_param": {"braking": 4.0}}, "another driver"),
        ({"sensor": "camera"}, "another --sensor"),
        ({"require": "always ego.speed < 20mps"}, "says nothing of the requirement"),
        ({"set": {"standing.length": "12m"}}, "may not hold all"),
        ({"set": {"standing.vehicle_category": "truck"}}, "may not hold all"),
    ],
)
def test_a_proof_of_something_else_is_refused(proof, changes, message, tmp_path):
    with pytest.raises(roadtest.InputError, match=message):
        roadtest.risk(STOPPING, exposure=RARE, proof=proof, out=tmp_path / "a", **SHARED, **changes)
    assert not (tmp_path / "a").exists()


def test_a_proof_says_nothing_of_what_it_waived(write, tmp_path):
    waived = proved(tmp_path / "p", set=SAFE, require=write("w.stl", "waive stay_on_road\n"))
    with pytest.raises(roadtest.InputError, match="'stay_on_road'"):
        roadtest.risk(STOPPING, exposure=RARE, proof=waived, set=SAFE, out=tmp_path / "a", **SHARED)


def test_a_failure_in_a_proved_cell_is_not_passed_over(write, tmp_path):
    roadtest.prove(STOPPING, seconds=0, out=tmp_path / "p", **SHARED)
    sheets = read_proof(tmp_path / "p").sheets
    for sheet in sheets:
        sheet.cells.status[:] = PROVED
    write_proof(tmp_path / "p", {}, sheets)
    exposure = write("e.toml", RARE.read_text().replace("73.96m", "25m"))
    with pytest.raises(roadtest.InputError, match="fails in a proved cell"):
        roadtest.risk(STOPPING, exposure=exposure, proof=tmp_path / "p", out=tmp_path / "a", **SHARED)


@pytest.mark.parametrize("correlation", [0.0, 0.6, -0.6])
def test_the_bound_holds_the_open_cells_once(correlation):
    """The corner beyond (1, 1) is open, in small cells, and twice over a value that has no distribution."""
    low = np.array([(x, y, z) for x in np.arange(1, 7, 0.1) for y in np.arange(1, 7, 0.1) for z in (0, 0.1)])
    sheet = Sheet(["x", "y", "z"], {}, [], Cells.of(low, low + 0.1, np.ones(len(low))), np.zeros((0, 3)))
    matrix = np.array([[1, correlation], [correlation, 1]])
    marginals = tuple(Marginal(name, stats.norm(), False, None, None) for name in "xy")
    bound = unproved(Proof(None, {}, [sheet]), Exposure("", marginals, matrix, None, None, None))
    assert bound / stats.multivariate_normal(cov=matrix).cdf([-1, -1]) == pytest.approx(1.01, abs=0.0101)
