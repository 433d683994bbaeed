"""Evidence is used again exactly if nothing that decides it has changed."""

import shutil
import sys

import numpy as np
import pytest

import roadtest

HERE = "HERE = __import__('pathlib').Path(__file__).parent"
PLAN = '[goal.stop]\nscenario = "stop.osc"\ntests = 40\n'


def test_a_second_run_never_calls_the_driver(project):
    calls = project.folder / "calls.log"
    project.driver(start=f"open({str(calls)!r}, 'a').write('x')")
    first = project.assess(PLAN + "search = 8\nmax_flaky = 0\nflaky_tests = 2\nrepeats = 2")
    before, again = calls.read_text(), project.assess()
    assert first.granted and first.simulations == first.tests == 52 and before
    assert again.granted and (again.simulations, again.tests, calls.read_text()) == (0, 52, before)


def test_a_new_threshold_is_held_against_the_old_evidence(project):
    assert project.assess(PLAN).granted
    stricter = project.assess(PLAN + 'kpis = ["measure.min_gap >= 30m"]')
    assert not stricter.granted and stricter.simulations == 0


def test_only_the_goal_whose_scenario_changed_runs_again(project):
    text = (project.folder / "stop.osc").read_text()
    project.write("other.osc", text.replace("80m", "90m"))
    project.assess(PLAN + '[goal.other]\nscenario = "other.osc"\ntests = 10')
    project.write("stop.osc", text.replace("[40m..80m]", "[4m..80m]"))
    result = project.assess()
    assert result.simulations == 40 and [own.met for own in result.goals] == [False, True]


@pytest.mark.parametrize("when", ["top", "start"])
@pytest.mark.parametrize("source", ["file", "variable", "module"])
def test_what_a_driver_reads_unannounced_makes_evidence_stale(project, monkeypatch, source, when):
    path = project.folder / ("limit.py" if source == "module" else "limit.txt")
    read = {
        "file": f"float(np.loadtxt({str(path)!r}))",
        "variable": "float(__import__('os').getenv('LIMIT'))",
        "module": f"__import__('runpy').run_path({str(path)!r})['LIMIT']",
    }[source]
    project.driver(**{when: f"globals().update(BLIND_ABOVE={read})"})
    found = []
    for limit in (99, 12, 99):
        if source == "variable":
            monkeypatch.setenv("LIMIT", str(limit))
        else:
            path.write_text("LIMIT = " * (source == "module") + str(limit))
        found.append(project.assess(PLAN))
    assert [own.granted for own in found] == [True, False, True]
    # Only the failures of the second are driven again, to confirm the fix.
    assert found[2].simulations == 8


@pytest.mark.parametrize(
    "read", ["max(HERE.glob('limits/*')).read_text()", "open(max(HERE.glob('limits/*')), 'r+').read()"]
)
def test_a_newer_or_a_rewritable_file_makes_evidence_stale(project, read):
    (project.folder / "limits").mkdir()
    project.driver(top=f"{HERE}\nBLIND_ABOVE = float({read})")
    project.write("limits/1", "99")
    assert project.assess(PLAN).granted and project.assess().simulations == 0
    project.write("limits/1" if "r+" in read else "limits/2", "12")
    assert not project.assess().granted


def test_the_data_files_of_a_sensors_perceiver_count(project):
    project.write("eye.py", "DATA_FILES = ['weights']\ndef see(frame):\n    return []")
    project.write("eye.toml", '[sensor.roof]\nkind = "lidar"\nperceiver = "eye.py:see"\nbeams = 1')
    plan, found = '[goal.stop]\nscenario = "stop.osc"\nsensor = "eye.toml"\ntests = 1\ndt = 0.2', []
    for weights in "112":
        project.write("weights", weights)
        found.append(project.assess(plan).simulations)
    assert found == [1, 0, 1]


def test_a_scratch_file_is_no_input(project):
    use = "(HERE / 'tmp').write_text(str(id(self))); (HERE / 'tmp').read_text(); (HERE / 'tmp').unlink()"
    project.driver(top=HERE, start=use)
    assert project.assess(PLAN).granted and project.assess().simulations == 0


def test_a_copy_of_a_project_is_judged_by_its_own_files(project, tmp_path_factory):
    project.driver(top=f"{HERE}\nBLIND_ABOVE = float((HERE / 'limit').read_text())")
    project.write("limit", "99")
    assert project.assess(PLAN).granted
    copy = project.copied(tmp_path_factory.mktemp("copy"))
    copy.write("limit", "12")
    assert not copy.assess().granted


def test_a_moved_project_keeps_its_evidence_and_its_hazards(project, tmp_path_factory):
    project.write("limits.py", "LIMIT = 12")
    project.driver(top="from limits import LIMIT as BLIND_ABOVE")
    project.assess(PLAN)
    del sys.modules["limits"]
    moved = project.copied(tmp_path_factory.mktemp("moved"))
    shutil.rmtree(project.folder)
    result = moved.assess()
    del sys.modules["limits"]
    assert result.simulations == 0 and result.hazards[0].status == "known"


def test_an_interrupted_assessment_goes_on_where_it_stopped(project):
    def interrupt(done, total):
        if done > 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.assess(PLAN + PLAN.replace("goal.stop", "goal.more").replace("40", "50"), progress=interrupt)
    assert not (project.out / "report.html").exists()
    result = project.assess()
    assert result.granted and result.tests == 90 and result.simulations <= 50 and result.number == 1


def test_a_function_in_memory_is_told_by_its_values(project):
    @roadtest.batched
    def drive(obs):
        return roadtest.Command(np.full_like(obs.speed, braking[0]))

    braking = [-6.0]
    assert project.assess(PLAN, driver=drive).granted
    assert project.assess(driver=drive).simulations == 0
    braking[0] = -0.1
    assert not project.assess(driver=drive).granted


def test_a_module_that_was_changed_in_memory_is_not_its_file(project, monkeypatch):
    project.driver()
    (project.folder / "driver.py").rename(project.folder / "held.py")
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    try:
        assert project.assess(PLAN, driver="held:Drive").granted
        assert project.assess(driver="held:Drive").simulations == 0
        sys.modules["held"].BLIND_ABOVE = 12
        assert not project.assess(driver="held:Drive").granted
    finally:
        sys.modules.pop("held", None)


def test_lost_tests_are_run_again_and_fresh_runs_all(project):
    first = project.assess(PLAN)
    next((first.evidence[0].folder / "runs").iterdir()).unlink()
    assert project.assess().simulations == 40
    fresh = project.assess(fresh=True)
    assert fresh.simulations == 40 and project.assess().evidence[0].folder == fresh.evidence[0].folder
    assert fresh.evidence[0].folder != first.evidence[0].folder


def test_a_driver_that_is_saved_meanwhile_gives_no_evidence(project):
    def save(done, total):
        project.driver(blind=12)

    with pytest.raises(roadtest.InputError, match="driver changed during the assessment"):
        project.assess(PLAN, progress=save)
    assert not project.assess().granted


def test_junit_does_not_overwrite_the_plan(project):
    with pytest.raises(roadtest.InputError, match="XML"):
        project.assess(PLAN, junit=project.folder / "plan.toml")
    assert (project.folder / "plan.toml").read_text() == PLAN


def test_another_results_folder_is_left_alone(project, run):
    campaign = run("cut_in", tests=4)
    page = campaign.report.read_bytes()
    with pytest.raises(roadtest.InputError, match="holds no assessment"):
        project.assess(PLAN, out=campaign.out)
    assert campaign.report.read_bytes() == page
