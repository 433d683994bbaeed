"""What may not pass, or count twice."""

from dataclasses import replace

import numpy as np
import pytest

import roadtest
from roadtest.campaign.repetition import Repetition


@pytest.mark.parametrize(
    ("repetition", "status"), [(Repetition(8, (1,), (1,)), 1), (Repetition(mishaps=1), 3)]
)
def test_report_heeds_the_repeats_as_run_does(run, repetition, status, tmp_path):
    result = run("slow_lead", driver="reference", tests=4)
    assert result.exit_status == roadtest.report(result.out).exit_status == 0
    result.campaign.store.describe(replace(result.campaign.manifest, repetition=repetition))
    both = roadtest.report(result.out, result.out, out=tmp_path / "both")
    assert both.exit_status == status
    assert ">Passed<" not in both.report.read_text()


def test_report_counts_a_repeated_test_once(run, tmp_path):
    once = run("cut_in", tests=12)
    thrice = roadtest.flaky("cut_in", tests=12, repeats=3, workers=1, out=tmp_path / "flaky").out
    expected, found = roadtest.report(once.out).to_json(), roadtest.report(thrice).to_json()
    for key in ("tests", "passed", "failed", "not_reached", "items", "platforms"):
        assert found[key] == expected[key]
    assert "12 tests ran 3 times each" in (thrice / "report.html").read_text()
    assert roadtest.report(thrice, once.out, out=tmp_path / "both").tests == 12


def test_triage_of_failures_never_passes(run, tmp_path):
    source = run("lead_braking", driver="acc", tests=60)
    result = roadtest.triage(source.out, driver="reference", budget=2, workers=1, out=tmp_path / "triage")
    assert (source.exit_status, result.failed, result.exit_status) == (1, 0, 1)


def test_infinite_steering_is_the_drivers_error(run):
    result = run("slow_lead", driver=lambda obs: roadtest.Command(0.0, steering=np.inf), tests=2)
    assert result.errors == 2 and "inf for steering" in result.runs["reason"][0]


def test_an_unknown_sensor_is_refused_before_any_test(run, tmp_path):
    with pytest.raises(roadtest.InputError, match=r"formula:1:24: there is no sensor 'camra'\n.*'camera'"):
        run("cut_in", sensor="camera", require='always not sensor_lost("camra")')
    with pytest.raises(roadtest.InputError, match="--sensor"):
        run("cut_in", require='always not sensor_lost("camera")')
    assert not list(tmp_path.iterdir())
    assert not run("cut_in", sensor="camera", require='always not sensor_lost("camera")', tests=2).errors
