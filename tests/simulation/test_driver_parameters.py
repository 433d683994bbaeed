"""The units of a built-in driver's parameters."""

import inspect

import pytest
from typer.testing import CliRunner

from roadtest.cli.main import app
from roadtest.simulation.drivers.built_in import BUILT_IN, DIMENSIONS
from roadtest.simulation.drivers.loading import load_driver


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("time_gap=2m", "measures length, not time"), ("max_braking=3kph", "measures speed, not acceleration")],
)
def test_a_wrong_unit_is_refused(assignment, message, tmp_path):
    options = ["--driver", "acc", "--driver-param", assignment, "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(app, ["run", "cut_in", *options])
    said = result.stderr
    assert result.exit_code == 2
    assert f"--driver-param {assignment.partition('=')[0]}" in said
    assert message in said


def test_a_fitting_unit_or_none_gives_si_units():
    given = {"time_gap": "500ms", "max_braking": "3mpsps", "standstill_gap": "2.5"}
    assert load_driver("acc", given).parameters == {"time_gap": 0.5, "max_braking": 3, "standstill_gap": 2.5}


def test_every_parameter_has_a_dimension():
    names = {name for driver in BUILT_IN.values() for name in inspect.signature(driver).parameters}
    assert names - {"obs"} == set(DIMENSIONS)
