import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from decimal import Decimal
from textwrap import dedent

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import roadtest
from roadtest.core.errors import DiskFull
from roadtest.simulation.drivers.identity import described

NOISY = """
    import numpy as np
    import roadtest

    GAIN = 0.2

    @roadtest.batched
    def drive(obs):
        follow = GAIN * (obs.lead.gap - 1.5 * obs.speed) + 0.8 * (obs.lead.speed - obs.speed)
        return roadtest.Command(np.minimum(obs.set_speed - obs.speed, follow) + obs.random.normal(0, 0.1))
"""


MANY = 36_000


@pytest.fixture(autouse=True)
def shared_library():
    """Here each campaign reads its scenario and makes its generator anew."""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return roadtest.run("cut_in", tests=MANY, workers=2, out=tmp_path_factory.mktemp("whole"))


def same(first, second):
    assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("road", ["straight", "curved"])
def test_rows_do_not_depend_on_workers_or_batches(run, write, road):
    options = {"driver": f"{write('noisy.py', NOISY)}:drive", "tests": 700, "map": road, "seed": 7}
    first = run("cut_out", **options).runs
    for workers, batch_size in ((2, None), (3, 37), (1, 5000)):
        same(first, run("cut_out", workers=workers, batch_size=batch_size, **options).runs)


def test_a_shorter_campaign_is_the_beginning_of_a_longer_one(run, whole):
    same(run("cut_in", tests=50, batch_size=1).runs, whole.runs.head(50))


def test_another_seed_gives_other_tests(run):
    assert not set(run("cut_in", tests=50).runs["gap"]) & set(run("cut_in", tests=50, seed=1).runs["gap"])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_its_tests_and_resumes(run, tmp_path, whole, how):
    out = tmp_path / "stopped"
    command = [
        sys.executable,
        "-m",
        "roadtest",
        "run",
        "cut_in",
        f"--tests={MANY}",
        "--workers=2",
        "--out",
        out,
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while process.poll() is None and not list(out.glob("runs/*.parquet")):
        time.sleep(0.005)
    os.killpg(process.pid, how)
    complaint = process.communicate()[1]
    assert "Traceback" not in complaint
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    kept = {path: path.stat().st_mtime_ns for path in out.glob("runs/*.parquet")}
    assert 0 < roadtest.open_campaign(out).finished < MANY

    resumed = run("cut_in", tests=MANY, out=out)
    same(resumed.runs, whole.runs)
    assert resumed.to_json() | {"out": 0, "report": 0} == whole.to_json() | {"out": 0, "report": 0}
    assert [replay.row for replay in resumed.campaign.worst()] == [own.row for own in whole.campaign.worst()]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_a_full_disk_loses_nothing(run, tmp_path, whole, monkeypatch):
    out, sync = tmp_path / "full", os.fsync

    def fill_up(file):
        if list(out.glob("runs/*.parquet")):
            raise OSError(28, "No space left on device")
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(DiskFull):
            run("cut_in", tests=10_000, out=out)
    assert roadtest.open_campaign(out).finished > 0
    assert not list(out.rglob("*.unfinished"))
    same(run("cut_in", tests=10_000, out=out).runs, whole.runs.head(10_000))


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"tests": 21}, {"driver": "idm"}, {"set": "gap=9m"}, {"map": "curved"}, {"dt": 0.1}],
)
def test_another_command_is_refused_in_the_same_folder(run, change):
    first = run("cut_in", tests=20)
    before = {path: path.read_bytes() for path in first.out.rglob("*") if path.is_file()}
    with pytest.raises(roadtest.InputError, match="holds a campaign with a different"):
        run("cut_in", **{"tests": 20, "out": first.out} | change)
    assert before == {path: path.read_bytes() for path in first.out.rglob("*") if path.is_file()}


def test_a_changed_driver_is_never_passed_off_as_the_recorded_one(run, write, tmp_path):
    result = run("cut_in", driver=f"{write('noisy.py', NOISY)}:drive", tests=100, set="gap=[5m..15m]")
    stored = [replay.row["test"] for replay in result.campaign.worst()]
    other = min(set(range(100)) - set(stored))
    recorded = result.campaign.traces(stored)
    assert roadtest.replay(result.out, other).identical

    write("noisy.py", NOISY.replace("0.2", "0.3"))
    assert not roadtest.replay(result.out, other).identical
    assert not roadtest.replay(result.out, stored[0]).identical
    with pytest.raises(roadtest.InputError, match="no longer gives its recorded trace"):
        roadtest.export(result.out, traces=tmp_path / "traces.csv")
    assert not (tmp_path / "traces.csv").exists()
    same(roadtest.open_campaign(result.out).traces(stored), recorded)


def test_a_changed_neighbour_of_the_driver_is_noticed(run, write):
    write("tuning_of_noisy.py", "GAIN = 0.2")
    driver = f"{write('noisy.py', NOISY.replace('GAIN = 0.2', 'from tuning_of_noisy import GAIN'))}:drive"
    out = run("cut_in", driver=driver, tests=20).out
    write("tuning_of_noisy.py", "GAIN = 0.3")
    with pytest.raises(roadtest.InputError, match="different driver"):
        run("cut_in", driver=driver, tests=20, out=out)


@pytest.mark.parametrize("name", ["{folder}/noisy_with_tuning.py:drive", "noisy_with_tuning:drive"])
def test_one_process_tests_the_files_as_they_are_now(name, run, tmp_path, monkeypatch):
    def digests(folder, gain=None):
        if gain:
            (folder := tmp_path / folder).mkdir(exist_ok=True)
            text = dedent(NOISY).replace("GAIN = 0.2", "from own_tuning import GAIN")
            (folder / "noisy_with_tuning.py").write_text(text)
            (folder / "own_tuning.py").write_text(f"GAIN = {gain}")
        monkeypatch.chdir(tmp_path / folder)
        return (
            run("cut_in", driver=name.format(folder=tmp_path / folder), tests=4).runs["test.digest"].to_list()
        )

    first, second = digests("v1", 0.2), digests("v2", 0.3)
    assert first != second
    assert digests("v1") == first
    assert digests("v1", 0.3) == second


def test_parameters_without_a_dict_are_told_apart():
    @dataclass(frozen=True, slots=True)
    class Gains:
        gap: float

    for kind in (Gains, Decimal, range, lambda own: {own, "a"}, lambda own: np.array([[own], None], object)):
        assert described(kind(1)) == described(kind(1)) != described(kind(2))


def test_every_trace_of_a_driver_that_does_not_repeat_is_stored(run, write):
    unseeded = NOISY.replace("obs.random.normal(0, 0.1)", "np.random.default_rng().normal(0, 0.1)")
    result = run("cut_in", driver=f"{write('unseeded.py', unseeded)}:drive", tests=60)
    traces = roadtest.open_campaign(result.out).traces()
    ends = traces.group_by("test").agg(pl.col("time").max()).sort("test")
    assert ends["time"].to_list() == result.runs["test.duration"].to_list()
    assert not roadtest.replay(result.out, 0).identical


def test_a_campaign_needs_neither_its_place_nor_its_scenario_file(run, write, tmp_path):
    scenario = write("own.osc", "scenario own:\n    ego: car\n    do ego.drive(duration: 2s)\n")
    result = run(scenario, tests=30)
    traces = result.campaign.traces()
    scenario.unlink()
    same(roadtest.open_campaign(result.out.rename(tmp_path / "moved [1]")).traces(), traces)
