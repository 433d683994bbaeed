import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import roadtest
from roadtest.cli.main import app
from roadtest.core.errors import InputError
from roadtest.methods.proof import cells as partitions
from roadtest.methods.proof.stored import read_proof
from roadtest.simulation.drivers.built_in import acc
from tests.economy import whole_heap

QUICK = {"dt": 0.2, "workers": 1}
GENTLE = {"ego_speed": ("10mps", "15mps"), "headway": ("2s", "3s"), "braking": ("2mpsps", "3mpsps")}


def for_rounds(count):
    """Stops a proof as Ctrl-C does, after the same work on any machine."""
    calls = []

    def progress(done, total):
        calls.extend([done] * (total == 900))
        if len(calls) > count and total == 900:
            raise KeyboardInterrupt

    return {"seconds": 900, "progress": progress}


@pytest.fixture(scope="module")
def braking(tmp_path_factory):
    out = tmp_path_factory.mktemp("proof")
    return roadtest.prove("lead_braking", out=out / "a", cells=out / "cells.csv", **QUICK, **for_rounds(16))


def test_no_run_contradicts_a_cell(braking, tmp_path):
    runs = roadtest.run("lead_braking", tests=4000, seed=5, out=tmp_path, **QUICK).runs
    cells = pl.read_csv(braking.out.parent / "cells.csv")
    names = [name.removesuffix(".low") for name in cells.columns if name.endswith(".low")]
    points, failed = runs.select(names).to_numpy(), (runs["verdict"] == "failed").to_numpy()
    for status, wrong in (("proved", failed), ("violated", ~failed)):
        own = cells.filter(status=status)
        low, high = (own.select(f"{name}.{end}" for name in names).to_numpy() for end in ("low", "high"))
        within = np.array([((low <= point) & (point <= high)).all(axis=1).any() for point in points])
        assert not (within & wrong).any()
        assert within.mean() == pytest.approx(getattr(braking, status), abs=0.04)
        if status == "proved":
            assert within.any()
            covered = read_proof(braking.out).covers({name: runs[name].to_numpy() for name in names})
            assert (covered <= within).all()
            assert covered.sum() > 0.9 * within.sum()
    assert braking.regions
    for region in braking.regions:
        kept = runs.filter(
            pl.col(name).is_between(-np.inf if low is None else low, np.inf if high is None else high)
            for name, (low, high) in region.bounds.items()
        )
        assert set(kept["verdict"]) == {"passed"}


def test_a_counterexample_replays(braking):
    assert (braking.interrupted, braking.exit_status) == (True, 1)
    replay = roadtest.replay(braking.out, braking.counterexamples[0])
    assert (replay.verdict, replay.identical) == ("failed", True)


def test_the_page_draws_its_map_and_tube(braking, browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))
    page.goto(braking.report.as_uri())
    page.select_option("#up", label="headway")
    painted = (
        "(all) => all.map((c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean))"
    )
    assert (page.eval_on_selector_all("canvas", painted), errors) == ([True, True], [])


def test_the_tube_of_a_cell_that_is_proved_backwards_ends_early_and_says_so(tmp_path, browser, monkeypatch):
    for name in ("_FOR_CEILINGS", "_FOR_TABLES"):
        monkeypatch.setattr(f"roadtest.methods.proof.prover.{name}", 1e9)
    fast = GENTLE | {"ego_speed": ("25mps", "35mps")}
    result = roadtest.prove("lead_braking", driver="hybrid_acc", set=fast, out=tmp_path, **QUICK)
    page = browser.new_page()
    page.goto(result.report.as_uri())
    assert result.proved == 1
    assert page.is_visible("#backwards")
    assert "is proved backwards" in result.assumptions.method
    assert 1 < int(page.get_attribute("#time", "max")) * QUICK["dt"] < result.assumptions.horizon - 5


def test_it_goes_on_where_it_stopped(braking):
    again = roadtest.prove("lead_braking", out=braking.out, **QUICK, **for_rounds(2))
    assert again.proved >= braking.proved > 0
    assert len(again.cells) > len(braking.cells)
    with pytest.raises(InputError, match="different --sensor-error"):
        roadtest.prove("lead_braking", out=braking.out, sensor_error="gap=1m", **QUICK)


def test_a_safe_range_is_proved_whole(tmp_path):
    settings = [f"--set={name}=[{low}..{high}]" for name, (low, high) in GENTLE.items()]
    given = ["--dt", "0.2", "--sensor-error", "gap=0.2m", "--out", str(tmp_path), "--json", *settings]
    result = CliRunner().invoke(app, ["prove", "lead_braking", *given])
    found = json.loads(result.stdout)
    assert (result.exit_code, found["proved"], found["violated"], found["unknown"]) == (0, 1, 0, 0)
    assert found["assumptions"]["sensor_error"] == {"gap": 0.2}


def test_a_sensor_error_that_can_cause_a_crash_stops_the_proof(tmp_path):
    result = roadtest.prove(
        "lead_braking", set=GENTLE, sensor_error="gap=6m", out=tmp_path, **QUICK, **for_rounds(6)
    )
    assert (result.proved, result.exit_status) == (0, 3)


def near(value, centre, reach):
    return abs(value - centre) < reach


TRIGGERS = {
    "speed": lambda obs, state: near(obs.speed, 12.3, 2.5e-6) & (obs.time == 0),
    "gap": lambda obs, state: near(obs.lead.gap, 12.3 * 2.71, 1e-5) & (obs.time == 0),
    "both": lambda obs, state: (
        near(obs.speed, 12.3, 0.0025) & near(obs.lead.gap / obs.speed, 2.71, 5e-4) & (obs.time == 0)
    ),
    "time": lambda obs, state: near(obs.time, 3.0, 0.01) & near(obs.lead.speed, state.lead_speed, 3e-6),
    "state": lambda obs, state: near(obs.time, 3.0, 0.01) & near(state.odometer, state.way, 1e-5),
}


@pytest.mark.parametrize("kind", TRIGGERS)
def test_a_bug_in_a_millionth_of_the_space_is_never_proved_away(kind, tmp_path):
    point = {"ego_speed": 12.3, "headway": 2.71, "braking": 2.5, "follow.duration": 1.4}

    @roadtest.batched
    class Planted:
        """Once triggered, it speeds up for good. The first test that it drives sets where that is."""

        rogue, odometer, lead_speed, way = False, 0.0, None, None

        def __call__(self, obs):
            self.odometer = self.odometer + obs.speed * obs.dt
            if Planted.way is None:
                if obs.time[0] == 3:
                    Planted.lead_speed, Planted.way = obs.lead.speed[0], self.odometer[0]
                return acc(obs)
            self.rogue = self.rogue | TRIGGERS[kind](obs, self)
            return roadtest.Command(np.where(self.rogue, 2.0, acc(obs).acceleration))

    units = {"ego_speed": "mps", "headway": "s", "braking": "mpsps", "follow.duration": "s"}
    pinned = {"set": {name: f"{at}{units[name]}" for name, at in point.items()}, "tests": 1, **QUICK}
    roadtest.run("lead_braking", driver=Planted, out=tmp_path / "first", **pinned)
    assert roadtest.run("lead_braking", driver=Planted, out=tmp_path / "second", **pinned).failed == 1
    result = roadtest.prove(
        "lead_braking", driver=Planted, set=GENTLE, out=tmp_path / "proof", **QUICK, **for_rounds(12)
    )
    holding = result.cells.filter(
        pl.lit(at).is_between(pl.col(f"{name}.low"), pl.col(f"{name}.high")) for name, at in point.items()
    )
    assert result.proved > 0.3
    assert set(holding["status"]) == {"unknown"}


def test_cells_stop_at_their_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "MOST_BYTES", 5000)
    result = roadtest.prove("lead_braking", out=tmp_path, seconds=900, **QUICK)
    assert len(result.cells) < 40


@roadtest.batched
def branching(obs):
    return roadtest.Command(-3.0 if obs.lead.gap[0] < 20 else 0.0)


DICE = np.random.default_rng(0)


@roadtest.batched
def rarely_blind(obs):
    return roadtest.Command(np.where(DICE.random(len(obs.speed)) < 1e-9, 4.0, acc(obs).acceleration))


@pytest.mark.parametrize(
    ("scenario", "given", "words"),
    [
        (
            "lead_braking",
            {"driver": branching},
            rf"test_prove.py:{branching.__code__.co_firstlineno + 2}: .*\n.*np.where",
        ),
        ("lead_braking", {"driver": lambda obs: roadtest.Command(0.0)}, "roadtest.batched"),
        ("slow_lead", {"driver": rarely_blind, "dt": 0.2}, "random numbers"),
        ("lead_braking", {"driver": "reference"}, "compiled code"),
        ("lead_braking", {"require": "always pet(ego, lead) > 1s"}, "reads pet"),
        ("lead_braking", {"sensor_error": "gap=-1m"}, "no bound"),
        ("ncap_cpna", {"map": "curved"}, "bends|crossing"),
    ],
)
@whole_heap
def test_what_cannot_be_enclosed_is_refused_before_anything_is_written(scenario, given, words, tmp_path):
    with pytest.raises(InputError, match=words):
        roadtest.prove(scenario, out=tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()
