"""Tables of safe gaps, against a closed form, against the driver on plain numbers, and against the engine."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import roadtest
from roadtest.api import options
from roadtest.campaign import columns as named
from roadtest.methods.proof.following import ceilings, tables
from roadtest.methods.proof.following.gaps import FINER, SAG, Slowing, safe_gaps
from roadtest.methods.proof.prover import UNSAFE
from roadtest.methods.proof.session import Session
from roadtest.methods.proof.sets.codes import PROVED
from roadtest.simulation.drivers.built_in import acc, hybrid_acc, idm

DT, LEAST = 0.2, 0.05
SLOW = {"ego_speed": ("10mps", "20mps")}
LIMITED = """<OpenDRIVE><header revMajor="1" revMinor="6"/><road id="1" length="3000" junction="-1">
<type s="0" type="rural"><speed max="15" unit="m/s"/></type>
<planView><geometry s="0" x="0" y="0" hdg="0" length="3000"><line/></geometry></planView>
<lanes><laneSection s="0"><center><lane id="0" type="none"/></center><right><lane id="-1" type="driving">
<width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane></right></laneSection></lanes></road></OpenDRIVE>"""
SLOWS_DOWN = """
import osc.standard
scenario slows_down:
    ego: vehicle
    lead: vehicle
    do serial:
        first: parallel(duration: [1s..2s]):
            ego.drive() with:
                speed([15mps..25mps], at: start)
            lead.drive() with:
                lane(same_as: ego, at: start)
                speed([15mps..25mps])
                position([15m..40m], ahead_of: ego, at: start)
        second: parallel(duration: [3s..5s]):
            ego.drive()
            lead.drive() with:
                speed(LAST, at: end)
        third: parallel(duration: 8s):
            ego.drive()
            lead.drive() with:
                keep_speed()
"""


@roadtest.batched
def always_brakes(obs):
    return roadtest.Command(0 * obs.speed - 5)


@roadtest.batched
def by_time_to_collision(obs):
    """From afar and at top speed it is too late, so a longer gap is not always safer."""
    closing, cruise = obs.speed - obs.lead.speed, np.clip(obs.set_speed - obs.speed, -2, 1.5)
    return roadtest.Command(np.where(obs.lead.gap - 3 < 2.2 * closing, -7.0, cruise))


@roadtest.batched
def bang_bang(obs):
    needed = 4 + 0.6 * obs.speed + (obs.speed**2 - obs.lead.speed**2) / 12
    return roadtest.Command(np.where(obs.lead.gap < needed, -5.5, 1.0 * (obs.speed < obs.set_speed)))


@pytest.fixture(autouse=True)
def coarse_tiles(monkeypatch):
    monkeypatch.setattr(ceilings, "_TILES", 56)


def prover_of(driver, scenario="lead_braking", errors=None, **given):
    job = options.job("prove", [scenario], {"driver": driver, "dt": DT} | given)
    (prover,) = Session(job, errors or {}).provers
    prover.seeks_counterexamples = False
    if prover._tables:
        prover._tables.grant(1e9)
    return prover


def command(driver, gap, own, lead, set_speed, error=(0.0, 0.0)):
    seen = gap < 200
    shown = SimpleNamespace(
        present=seen, gap=np.where(seen, gap + error[0], 200.0), speed=np.where(seen, lead + error[1], own)
    )
    return np.clip(driver(SimpleNamespace(speed=own, set_speed=set_speed, lead=shown)).acceleration, -9, 4)


def test_the_table_of_a_steady_brake_is_the_difference_of_two_stopping_distances():
    found = prover_of(always_brakes)._tables._ceilings
    gaps = safe_gaps(found, Slowing(6.0, 7.0, 0, 0, found.shape[1]), 0.0)
    lead, own = np.indices(gaps.shape) * found.spacing / FINER
    exact = np.maximum(own**2 / 10 - lead**2 / 14, 0.0)
    # A last step takes the whole of its time, however little speed is left to lose.
    assert (exact - 7 * DT**2 / 8 <= gaps).all()
    assert (gaps <= exact + 0.4).all()
    assert gaps.max() > 130


@pytest.mark.parametrize(
    ("driver", "rates", "rows", "errors"),
    [
        (hybrid_acc, (3.4, 3.6), (0, 0), (0.0, 0.0)),
        (hybrid_acc, (5.0, 5.1), (0, 0), (0.0, 0.0)),
        (hybrid_acc, (1.0, 8.0), (0, 0), (0.5, 0.2)),
        (hybrid_acc, (4.0, 5.0), (20, 26), (0.0, 0.0)),
        (idm, (7.0, 8.0), (0, 0), (0.0, 0.0)),
        (acc, (3.0, 3.2), (0, 0), (0.0, 0.0)),
        (bang_bang, (6.0, 8.0), (0, 0), (0.3, 0.1)),
        (by_time_to_collision, (2.0, 2.5), (0, 0), (0.0, 0.0)),
        (hybrid_acc, (-2.5, 3.0), (0, 160), (0.0, 0.0)),
        (hybrid_acc, (-0.3, 2.0), (40, 100), (0.2, 0.1)),
        (bang_bang, (-4.0, 5.0), (0, 200), (0.0, 0.0)),
        (idm, (-1.0, 6.0), (0, 64), (0.0, 0.0)),
    ],
)
def test_no_state_on_or_above_a_table_ever_falls_below_it(driver, rates, rows, errors):
    made = prover_of(driver, errors={"gap": errors[0], "lead_speed": errors[1]})._tables
    found, rng, count = made._ceilings, np.random.default_rng(0), 40_000
    gaps, spacing = safe_gaps(found, Slowing(*rates, *rows, made._tiles), LEAST), found.spacing / FINER
    fastest, last = (gaps.shape[1] - 1) * spacing, rng.uniform(*rows, count) * spacing

    def needed(own, lead):
        return map_coordinates(gaps, [lead / spacing - rows[0], own / spacing], order=1, mode="nearest")

    last, top = (
        np.full(count, rows[0] * spacing) if rates[0] < 0 else last,
        (rows[0] + len(gaps) - 1) * spacing,
    )
    own, lead, rate = rng.uniform(0, fastest, count), rng.uniform(last, top), rng.choice(rates, count)
    gap = needed(own, lead) + rng.choice([0.0, 0.0, 1.0, 30.0], count) * rng.random(count)
    set_speed, nearest = rng.uniform(8.4, min(fastest - 1.4, 36.1), count), np.full(count, np.inf)
    for step in range(1, 100):
        error = np.array(errors)[:, None] * rng.choice([-1, 1], (2, count))
        faster = np.maximum(own + DT * command(driver, gap, own, lead, set_speed, error), 0.0)
        rate = np.where(rng.random(count) < np.linspace(0, 1, count) ** 2, rng.choice(rates, count), rate)
        slower = np.clip(lead - DT * rate, last, top)
        gap, own, lead = gap + 0.5 * DT * (lead + slower - own - faster), faster, slower
        assert (gap >= needed(own, lead) - step * SAG).all()
        nearest = np.minimum(nearest, gap)
    assert len(gaps) > 50
    assert 0 < nearest.min() < 0.2


def corners_of_proved_cells(prover, rounds, count=4000):
    """Gives the proved share of what is safe, once no corner or other point of a proved cell fails."""
    for _ in itertools.takewhile(lambda _: prover.urgency, range(rounds)):
        prover.refine(lambda: 0.0, 1)
    cells, rng = prover.partition.cells, np.random.default_rng(0)
    if len(cells := cells[cells.status == PROVED]):
        cells, shares = cells[rng.integers(len(cells), size=count)], rng.random((count, cells.low.shape[1]))
        shares[: count // 2] = np.rint(shares[: count // 2])
        assert not np.isin(prover.verdicts(prover.partition.points(cells, shares)).verdicts, UNSAFE).any()
    safe = prover.verdicts(prover.survey[0][:1000]).verdicts != named.FAILED
    return prover.statuses()[0] / max(safe.mean(), 1e-9), safe.mean()


@pytest.mark.parametrize("driver", [hybrid_acc, bang_bang, idm])
def test_a_driver_that_slides_along_its_guard_is_proved_in_large_cells(driver):
    assert corners_of_proved_cells(prover_of(driver), 10)[0] > 0.5


def test_a_driver_that_is_too_late_from_afar_is_proved_at_lower_set_speeds():
    prover = prover_of(by_time_to_collision)
    assert 0 < prover._tables._tiles < prover._tables._ceilings.shape[1]
    assert corners_of_proved_cells(prover, 10)[0] > 0.2


@pytest.mark.parametrize("last", ["0mps", "[2mps..8mps]", "[20mps..30mps]"])
def test_a_lead_may_slow_to_any_speed_or_speed_up(last, tmp_path):
    (path := tmp_path / "slows_down.osc").write_text(SLOWS_DOWN.replace("LAST", last))
    prover = prover_of(hybrid_acc, path)
    assert corners_of_proved_cells(prover, 10)[0] > 0.2
    assert prover._tables._made


@pytest.mark.parametrize("driver", [hybrid_acc, bang_bang])
def test_a_lead_that_stops_and_goes_is_proved_by_a_table_for_all_of_its_plan(driver):
    prover = prover_of(driver, "stop_and_go")
    assert corners_of_proved_cells(prover, 10)[0] > 0.3
    assert any(own.roams for own in prover._tables._made)


def test_an_early_braking_that_is_too_hard_is_not_proved_by_a_gentle_last_one(tmp_path):
    text = SLOWS_DOWN.replace("[3s..5s]", "[2.5s..4s]").replace("LAST", "[0mps..3mps]")
    text = text.replace("[15m..40m]", "[10m..30m]").replace("[1s..2s]", "0.4s")
    (path := tmp_path / "twice.osc").write_text(text.replace("keep_speed()", "speed([0mps..8mps], at: end)"))
    proved, safe = corners_of_proved_cells(prover_of(bang_bang, path), 12)
    assert proved > 0.05
    assert 0.2 < safe < 0.99


def test_a_table_for_a_lead_that_roams_is_whole_or_none():
    found = prover_of(hybrid_acc)._tables._ceilings
    assert len(safe_gaps(found, Slowing(-2.0, 8.0, 0, 200, found.shape[1]), LEAST)) == 1
    assert len(safe_gaps(found, Slowing(-2.0, 2.0, 0, 200, found.shape[1]), LEAST)) == 201


@roadtest.batched
def tires(obs):
    return roadtest.Command(np.where(obs.time > 7, 1.0, hybrid_acc(obs).acceleration))


@roadtest.batched
class Startled:
    """With the same numbers at each step it would look as if it had no memory."""

    before = None

    def __call__(self, obs):
        before, self.before = obs.lead.speed if self.before is None else self.before, obs.lead.speed
        return roadtest.Command(np.where(before - obs.lead.speed > 1.5, 2.0, hybrid_acc(obs).acceleration))


@roadtest.batched
def looks_around(obs):
    return roadtest.Command(hybrid_acc(obs).acceleration + obs.lane.offset)


@roadtest.batched
def undefined_far_away(obs):
    return roadtest.Command(hybrid_acc(obs).acceleration + 0 * np.sqrt(150 - obs.lead.gap))


@roadtest.batched
def runs_away(obs):
    return roadtest.Command(np.where(obs.lead.present, hybrid_acc(obs).acceleration, 1.0))


@roadtest.batched
class RemembersLate:
    before = None

    def __call__(self, obs):
        before, self.before = self.before, obs.lead
        seen = SimpleNamespace(
            speed=obs.speed, set_speed=obs.set_speed, lead=before if obs.time.max() > 5 else obs.lead
        )
        return hybrid_acc(seen)


@pytest.mark.parametrize(
    "driver", [tires, Startled, RemembersLate, looks_around, undefined_far_away, runs_away]
)
def test_a_driver_that_is_not_safe_at_each_step_gets_no_table(driver):
    made = prover_of(driver, set=SLOW)._tables
    assert not made.ready
    assert made.hindrance.startswith(("the driver", "no gap"))


def test_a_simulation_in_between_does_not_hide_the_steps_that_a_function_counts():
    steps = 0

    @roadtest.batched
    def counts(obs):
        nonlocal steps
        steps = steps + 1 if obs.time[0] else 0
        return roadtest.Command(hybrid_acc(obs).acceleration + 6.0 * (steps == 50))

    job = options.job("prove", ["lead_braking"], {"driver": counts, "dt": DT, "set": SLOW})
    (prover,) = Session(job, {}).provers
    while prover._tables._preparing:
        prover._tables.grant(1e-9 - prover._tables._credit)
        steps = 1000
    assert "speed up without end" in prover._tables.hindrance


def test_in_rain_a_lead_that_brakes_within_its_grip_is_on_its_plan():
    prover = prover_of(hybrid_acc, set={"environment.rain.intensity": ("1mmph", "20mmph")})
    assert prover.survey[1] < 0.9
    assert corners_of_proved_cells(prover, 11)[0] > 0.3


def test_the_charts_of_a_scenario_share_the_memory_for_tables(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_MOST_BYTES", room := 8e6)
    branches = "".join(
        f"\n            parallel(duration: {seconds}s):\n                ego.drive()"
        "\n                lead.drive() with:\n                    keep_speed()"
        for seconds in (4, 6)
    )
    text = SLOWS_DOWN.replace("LAST", "[2mps..8mps]").partition("third:")[0] + "third: one_of:" + branches
    (path := tmp_path / "branches.osc").write_text(text + "\n")
    provers = Session(options.job("prove", [path], {"driver": hybrid_acc, "dt": DT}), {}).provers
    for prover in provers:
        prover._tables.grant(1e9)
        assert corners_of_proved_cells(prover, 9)[0] > 0.1
    kept = [own for each in provers for own in (each._tables._ceilings.slabs, *each._tables._made.values())]
    assert len(provers) == 2
    assert 0.8 * room < sum(own.nbytes for own in kept) <= room


def test_a_bug_in_a_sliver_of_the_states_is_in_the_table():
    @roadtest.batched
    def planted(obs):
        blind = (abs(obs.speed - 12.34567) < 1e-6) & (abs(obs.lead.gap - 14.321) < 1e-6)
        return roadtest.Command(np.where(blind, 4.0, 0 * obs.speed - 5))

    found = prover_of(planted)._tables._ceilings
    tile = int(12.34567 / found.spacing)
    slabs = found.slabs[found.starts[tile] : found.starts[tile + 1]]
    tops = slabs[:, ceilings.HEIGHT] + slabs[:, ceilings.BY_OWN] * 12.34567
    assert slabs[np.argmax(tops >= 14.321), ceilings.ACCELERATION] >= 4
    assert found.slabs[found.starts[tile + 3] - 1, ceilings.ACCELERATION] < -4.9


def rss(own, lead):
    return (own + 0.3) * 0.2 + (own + 0.6) ** 2 / 12 - lead**2 / 12


@pytest.mark.parametrize(
    ("formula", "exact", "within"),
    [
        ("always gap(ego, lead) > 2m", lambda own, lead: 2 + 0 * own, 0.2),
        ("not (eventually headway(ego, lead) < 0.5s)", lambda own, lead: 0.5 * own, 1.1),
        ("always ttc(ego, lead) > 0.7s", lambda own, lead: 0.7 * (own - lead), 2.2),
        ("always rss_margin(ego, lead, reaction: 0.2s) > 0m", rss, 16),
        (
            "(always (ego.speed > 9mps => gap(ego, lead) > 4m)) and (always gap(ego, lead) > 1m)",
            lambda own, lead: np.where(own > 9, 4.0, 1.0),
            3.2,
        ),
        ("always gap(ego, lead) > 0.5 * lead.length", lambda own, lead: 2.5 + 0 * own, 0.2),
    ],
)
def test_no_table_lies_below_the_gap_that_a_requirement_asks_for(formula, exact, within):
    made = prover_of(always_brakes, require=formula)._tables
    found, rng = made._ceilings, np.random.default_rng(0)
    lead, own = rng.random((2, 20_000)) * np.array(found.shape)[:, None] * found.spacing
    floor = map_coordinates(made._least, [lead / found.spacing, own / found.spacing], order=1)
    assert (floor > exact(own, lead)).all()
    assert (floor < np.maximum(exact(own, lead), 0) + within).all()
    gaps = safe_gaps(found, Slowing(3.0, 3.5, 0, 0, found.shape[1]), made._least)
    table = map_coordinates(gaps, np.array([lead, own]) * FINER / found.spacing, order=1)
    assert (table >= floor - 1e-9).all()
    assert np.mean(table < floor + 1e-6) > 0.1


@pytest.mark.parametrize(
    ("formula", "least"),
    [
        ("always distance(ego, others) >= 1m", 0.3),
        ("always headway(ego, lead) > 0.8s", 0.2),
        ("always ttc(ego, lead) > 1s", 0.3),
        # These are broken only before the lead brakes, and only in a sliver of the last metres.
        ("always (lead.speed >= ego_speed - 0.01mps => headway(ego, lead) > 1.6s)", 0.0),
        ("always (lead.speed > 1mps or abs(gap(ego, lead) - 1.5m) > 0.3m)", 0.1),
    ],
)
def test_a_requirement_on_the_gap_is_proved_backwards_too(formula, least):
    proved, safe = corners_of_proved_cells(prover_of(hybrid_acc, require=formula), 11)
    assert proved >= least
    assert 0.1 < safe < 0.79


def test_what_was_broken_before_the_lead_braked_is_not_proved_by_a_table(tmp_path):
    """The lead begins too near, and has drawn away by then."""
    text = SLOWS_DOWN.replace("LAST", "20mps").replace("[15mps..25mps], at", "[10mps..12mps], at")
    (path := tmp_path / "near.osc").write_text(text.replace("[15mps..25mps]", "[23mps..25mps]"))
    prover = prover_of(hybrid_acc, path, require="always gap(ego, lead) > 25m")
    proved, safe = corners_of_proved_cells(prover, 10)
    assert prover._tables._made
    assert proved > 0.5
    assert 0.3 < safe < 0.8


def test_standing_with_nothing_in_the_way_is_not_proved():
    prover = prover_of(always_brakes, set={"braking": ("2mpsps", "3mpsps")})
    assert prover._tables.ready and not prover._tables.drives_off
    assert 0.1 < corners_of_proved_cells(prover, 9)[1] < 0.9


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *(
            ({"require": f"own: {formula}"}, "'own' is not `always` a condition")
            for formula in (
                "always ego.acceleration > -7mpsps",
                "always[0s..5s] gap(ego, lead) > 2m",
                "always (gap(ego, lead) < 5m => eventually ego.speed < 1mps)",
                "(always gap(ego, lead) > 2m) or (always ego.speed < 9mps)",
                "eventually gap(ego, lead) > 2m",
            )
        ),
        ({"map": "curved"}, "straight road"),
        ({"scenario": "cut_in"}, "keep their lines"),
    ],
)
def test_nothing_is_handed_over_where_more_than_following_is_to_be_proved(given, cause):
    loop = prover_of(hybrid_acc, **given).loop
    assert loop.handover is None
    assert cause in loop.hindrance


@roadtest.batched
def hurries(obs):
    eager = SimpleNamespace(speed=obs.speed, set_speed=obs.set_speed + 4, lead=obs.lead)
    return roadtest.Command(
        np.where(obs.lead.speed < 1, hybrid_acc(eager).acceleration, hybrid_acc(obs).acceleration)
    )


@pytest.mark.parametrize(("driver", "ready"), [(hybrid_acc, True), (hurries, False)])
def test_under_a_speed_limit_the_driver_must_keep_its_set_speed(driver, ready, tmp_path):
    (path := tmp_path / "limited.xodr").write_text(LIMITED)
    prover = prover_of(driver, map=path, set=SLOW)
    assert prover._tables.ready == ready
    assert corners_of_proved_cells(prover, 9)[0] > 0.3 or not ready
