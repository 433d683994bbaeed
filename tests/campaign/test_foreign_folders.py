"""A campaign's folder may come from anyone, and in any state."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import roadtest
from benchmarks.fuzzing.readers import DRIVE, PAIR
from roadtest import InputError

ROOT = Path(__file__).parents[2]
MARKING = """
    from pathlib import Path
    import roadtest

    Path(__file__).with_name("marker").touch()

    @roadtest.batched
    def drive(obs, gain=1.0):
        return roadtest.Command(gain * (obs.set_speed - obs.speed))
"""


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


@pytest.fixture
def mine(run, write, marker, monkeypatch, tmp_path):
    """A campaign with the user's own driver, which leaves the marker whenever it is imported."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = run("cut_in", driver=f"{write('marking.py', MARKING)}:drive", tests=24).out
    marker.unlink()
    return folder


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("format1") / "cut_in", tmp_path / "old"))


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def simulating(folder):
    """All that simulates a stored test again."""
    return (
        lambda: roadtest.open_campaign(folder).traces(),
        lambda: roadtest.export(folder, traces=folder.parent / "traces.csv"),
        lambda: roadtest.replay(folder, 0),
        lambda: roadtest.triage(folder, out=folder.parent / "triage"),
        lambda: roadtest.monitor_campaign("always ego.speed > 0mps", folder),
    )


def test_reading_runs_no_code(mine, marker, tmp_path):
    campaign = roadtest.open_campaign(mine)
    assert len(campaign.runs) == campaign.summary.tests == 24
    assert len(campaign.traces(campaign.worst()[0].row["test"]))
    roadtest.export(mine, runs=tmp_path / "runs.csv")
    roadtest.report(mine)
    roadtest.report(mine, mine, out=tmp_path / "both")
    roadtest.kpi(mine)
    roadtest.compare(mine, mine, out=tmp_path / "compared")
    assert not marker.exists()


def test_the_report_of_a_risk_keeps_its_replays_and_runs_no_code(write, marker, tmp_path):
    example, driver = ROOT / "examples/risk/stopping", f"{write('marking.py', MARKING)}:drive"
    scenario, exposure = example.with_suffix(".osc"), example.with_suffix(".toml")
    out = roadtest.risk(
        scenario, exposure=exposure, driver=driver, budget=300, workers=1, out=tmp_path / "r"
    ).out
    marker.unlink()
    page = (out / "report.html").read_text()
    assert pl.read_parquet(out / "kept.parquet").height
    assert roadtest.report(out).report.read_text() == page
    (out / "kept.parquet").unlink()
    roadtest.report(out)
    assert not marker.exists()


def test_a_driver_that_ran_here_replays_even_once_it_has_changed(mine, write, marker):
    write("marking.py", MARKING.replace("gain=1.0", "gain=2.0"))
    assert roadtest.replay(mine, 0).verdict and marker.exists()


def test_elsewhere_only_an_unchanged_file_outside_the_folder_runs(mine, write, marker, tmp_path):
    shutil.rmtree(tmp_path / "cache")
    assert roadtest.replay(mine, 0).identical
    marker.unlink()
    write("marking.py", MARKING + "\n    changed = True")
    with pytest.raises(InputError, match=r"--driver.*--allow-external"):
        roadtest.replay(mine, 0)
    assert not marker.exists()
    assert roadtest.replay(mine, 0, allow_external=True).identical
    assert roadtest.replay(mine, 0, driver=f"{tmp_path / 'marking.py'}:drive").identical


def test_a_folder_cannot_choose_the_code(mine, marker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manifest, brought = mine / "campaign.json", Path(shutil.copy(tmp_path / "marking.py", mine))
    (mine / "inputs/sensor.toml").write_text('[sensor.lidar]\nperceiver = "marking.py:drive"')
    original = manifest.read_text()
    fingerprint = json.loads(original)["fingerprint"] | {"simulator": "x"}
    for changes in (
        {"driver": f"{brought}:drive"},
        {"driver": "marking:drive"},
        {"driver": f"exec:touch {marker}"},
        {"driver_parameters": {"gain": 3}},
        {"simulator": "marking.py:drive", "fingerprint": fingerprint},
        {"sensor": str(tmp_path / "sensor.toml")},
    ):
        manifest.write_text(original)
        edit(manifest, **changes)
        for call in simulating(mine):
            with pytest.raises(InputError, match="--allow-external"):
                call()
    assert not list(tmp_path.rglob("marker"))


@pytest.mark.parametrize("key", ["scenario_file", "map_file", "map", "mixed_files"])
@pytest.mark.parametrize("path", ["../other.xodr", "{}/other.xodr", "link/other.xodr"])
def test_no_path_leads_out_of_the_folder(old, key, path, tmp_path):
    (old / "link").symlink_to(tmp_path)
    path = path.format(tmp_path)
    edit(old / "campaign.json", **{key: [path] if key == "mixed_files" else path})
    with pytest.raises(InputError, match="the folder"):
        roadtest.open_campaign(old)


def test_no_page_is_written_through_a_link(old, write):
    precious = write("precious.txt", "kept")
    (old / ".report.html.unfinished").symlink_to(precious)
    (old / "report.html").symlink_to(precious)
    roadtest.report(old)
    assert precious.read_text() == "kept"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "2"}, "no version number"),
        ({"format": 99, "columns": None}, "format 99.*\nUpgrade"),
        ({"columns": []}, "column 'test' is missing"),
        ({"actors": 7}, "actors: Input should be"),
        ({"max_not_reached": 7}, "no share"),
    ],
)
def test_a_damaged_manifest_says_what_is_wrong(old, changes, message):
    edit(old / "campaign.json", **changes)
    with pytest.raises(InputError, match=f"campaign.json: .*{message}"):
        roadtest.open_campaign(old)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("runs", lambda rows: rows.drop("verdict")),
        ("runs", lambda rows: rows.with_columns(verdict=pl.lit(None, pl.String))),
        ("runs", lambda rows: rows.with_columns(verdict=pl.lit("fine"))),
        ("runs", lambda rows: rows.with_columns(happened=2.5)),
        ("runs", lambda rows: pl.concat([rows, rows])),
        ("traces", lambda rows: rows.drop("x")),
        ("traces", lambda rows: rows.with_columns(test=pl.lit([1.0]))),
    ],
)
def test_a_damaged_part_is_named(old, part, change):
    (file,) = (old / part).iterdir()
    change(pl.read_parquet(file.read_bytes())).write_parquet(file)
    with pytest.raises(InputError, match=f"{part}/{file.name}: this part of the campaign is damaged"):
        roadtest.report(old)


def test_damaged_courses_are_named(mine):
    (file,) = (mine / "courses").iterdir()
    whole = pl.read_parquet(file.read_bytes())
    for change in (
        {"unit": pl.lit(None, pl.String)},
        {"values": pl.lit(b"x")},
        {"time": pl.lit("x")},
        {"verdict": pl.lit("x")},
    ):
        whole.with_columns(**change).write_parquet(file)
        with pytest.raises(InputError, match=r"courses/.*is damaged"):
            roadtest.report(mine)


def test_an_unknown_road_is_named(old):
    edit(old / "campaign.json", map="nowhere")
    with pytest.raises(InputError, match=r"^nowhere: There is no built-in road"):
        roadtest.report(old)


@pytest.mark.parametrize(("maps", "message"), [([], "lies on map 0"), (["../a.xodr"], "not in the folder")])
def test_a_mined_campaign_needs_its_own_maps(write, tmp_path, maps, message):
    out = roadtest.mine(write("a.osc", PAIR), write("a.csv", DRIVE), map="straight", out=tmp_path / "out").out
    edit(out / "logs.json", maps=maps)
    with pytest.raises(InputError, match=f"logs.json: .*{message}"):
        roadtest.report(out)


def test_a_perception_result_from_a_newer_version_is_refused(tmp_path):
    files = [ROOT / f"examples/perception/{name}.csv" for name in ("reference", "output")]
    roadtest.perception.evaluate(*files, ROOT / "examples/perception/oracle.toml", out=tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["format"] == 1
    edit(tmp_path / "result.json", format=2)
    with pytest.raises(InputError, match="format 2"):
        roadtest.perception.compare(tmp_path, tmp_path)
