"""The recorded closed loop against the engine: every simulated state lies in its cell's reach tube."""

from pathlib import Path

import numpy as np
import pytest

import roadtest
from roadtest.api import options
from roadtest.campaign import columns as named
from roadtest.logic.evaluation import evaluate
from roadtest.methods.proof.cells import Cells
from roadtest.methods.proof.charts import charts_of
from roadtest.methods.proof.prover import Prover, outside
from roadtest.methods.proof.sets import machine
from roadtest.methods.proof.sets.codes import PROVED, UNKNOWN, VIOLATED
from roadtest.methods.proof.sets.tape import Care
from roadtest.scenario import plan
from roadtest.simulation.drivers.watchdog import Watchdog

RAMP = Path(__file__).parents[3] / "examples/on_ramp/on_ramp"


@roadtest.batched
class Restless:
    """It has state, steers, and leaves its plan from the first step, so that the director has work."""

    def __init__(self):
        self.filtered = 0.0

    def __call__(self, obs):
        follow = 0.3 * (obs.objects.s[:, 0] - 8 - obs.speed) + obs.objects.speed[:, 0] - obs.speed
        self.filtered += 0.2 * (np.clip(np.minimum(follow, 0.1), -6, 2) - self.filtered)
        lateral = 2 * (0.2 - obs.lane.offset) - 3 * obs.speed * obs.lane.heading
        bend = obs.lane.curvature + lateral / np.maximum(obs.speed, 5) ** 2
        return roadtest.Command(self.filtered, steering=np.arctan(2.7 * bend))


def prover_of(scenario, **given):
    job = options.job("prove", [scenario], given)
    return Prover(job.setup.rig(job.driver), charts_of(job.setup.generator())[0], {}, 0, Watchdog(60))


def cells_around(prover, rng, count):
    partition, centres = prover.partition, prover.survey[0][:count]
    reach = (partition.high - partition.low) * 10 ** rng.uniform(-4, -1.2, (count, 1)) * ~partition.whole
    return Cells.of(
        np.maximum(centres - reach, partition.low),
        np.minimum(centres + reach, partition.high),
        np.ones(count),
    )


def points_in(prover, cells, rng, each=12):
    shares = rng.random((each, *cells.low.shape))
    shares[: each // 2] = np.rint(shares[: each // 2])
    return prover.partition.points(cells, shares).reshape(-1, cells.low.shape[1])


@pytest.mark.parametrize(
    ("scenario", "given"),
    [
        ("lead_braking", {"driver": "idm", "dt": 0.1}),
        ("cut_in", {"driver": "hybrid_acc"}),
        ("cut_in", {"driver": Restless, "dt": 0.1}),
        ("cut_out", {"driver": "acc", "dt": 0.1}),
        ("slow_lead", {"driver": "acc", "map": "curved", "dt": 0.1}),
        (RAMP.with_suffix(".osc"), {"driver": "hybrid_acc", "dt": 0.1}),
        (RAMP.with_suffix(".osc"), {"driver": Restless, "dt": 0.1}),
        ("slow_lead", {"driver": Restless, "map": "curved", "dt": 0.1}),
        ("crossing_cyclist", {"driver": "acc", "dt": 0.1}),
        ("ncap_ccrs", {"driver": "acc", "dt": 0.2}),
        ("cut_in_and_slow", {"driver": "acc", "dt": 0.1}),
    ],
)
def test_the_engine_stays_in_the_tube(scenario, given):
    prover, rng = prover_of(scenario, **given), np.random.default_rng(0)
    cells = cells_around(prover, rng, 24)
    tubes = prover.loop.tubes(cells.low, cells.high)
    reports = prover.loop.showing.run(cells.low, cells.high).reports
    for batch in prover.simulate(points_in(prover, cells, rng)):
        own, samples = batch.values["test.place"] % len(cells), batch.trace.samples
        assert not outside(batch, tubes[own]).any()
        sure, possible, complete = reports[own][:, [machine.SURE, machine.POSSIBLE, machine.COMPLETE]].T
        whole = (complete == 1) & (batch.values["verdict"] != named.FAILED)
        assert ((sure <= samples) & (samples <= possible))[whole].all()
    assert np.isfinite(tubes[:, 20]).all(axis=(1, 2, 3)).mean() > 0.3


def test_a_stop_in_a_bend_is_proved_and_stays_in_its_tube():
    prover = prover_of("lead_braking", driver="idm", map="curved", dt=0.1)
    points = prover.survey[0][:60]
    tubes = prover.loop.tubes(points, points)
    for batch in prover.simulate(points):
        assert not outside(batch, tubes[batch.values["test.place"]]).any()
    assert (prover.loop.tape.run(points, points).status == PROVED).mean() > 0.3


@pytest.mark.parametrize(
    "formula",
    [
        "always distance(ego, lead) >= 1.5m",
        "always (lead.speed < 10mps => eventually[0s..1.5s] ego.speed < 12mps)",
        "ego.speed > 8mps until[1s..5s] lead.speed < 5mps",
        "eventually (ego.acceleration < -2mpsps and historically[0s..1s] ego.acceleration < -1.5mpsps)",
        "not eventually[0s..12s] (ego.speed < 3mps since lead.speed < 1mps)",
    ],
)
def test_temporal_logic_agrees_with_the_monitor(formula):
    prover, rng = prover_of("lead_braking", driver="acc", require=formula, dt=0.2), np.random.default_rng(1)
    cells = cells_around(prover, rng, 150)
    prover.examine(1, cells)
    verdicts = prover.verdicts(points_in(prover, cells, rng))[0].reshape(-1, len(cells))
    assert (verdicts[:, cells.status == PROVED] == named.PASSED).all()
    assert (verdicts[:, cells.status == VIOLATED] == named.FAILED).all()
    assert {PROVED, VIOLATED} <= set(cells.status.tolist())


TERMS = [
    "ttc(ego, others) > 2.5s",
    "distance(ego, others) > 6m",
    "distance(ego, rectangle([60m..70m], [-12m..-7m])) > 3m",
    "touches(ego, rectangle([30m..34m], [-6m..0m]))",
    "inside(ego, polygon([20m, -9m], [60m, -9m], [40m, 5m]))",
    "headway(ego, others) > 1s",
    "rss_margin(ego, others) > 0m",
    "jerk(ego) < 0.5mpspsps",
    "ego.speed + 20kph < speed_limit(ego)",
    'signal("region") < 2',
]
ALL_TERMS = f"eventually ({' or '.join(f'(once {term})' for term in TERMS)})"


@pytest.mark.parametrize(
    ("scenario", "formula", "care"),
    [
        ("cut_in", ALL_TERMS, None),
        ("cut_in", ALL_TERMS, Care()),
        ("crossing_cyclist", ALL_TERMS, None),
        (RAMP.with_suffix(".osc"), RAMP.with_suffix(".stl"), Care()),
    ],
    ids=["cut_in", "careful", "crossing", "ramp"],
)
def test_each_term_of_a_requirement_is_enclosed(scenario, formula, care):
    rng = np.random.default_rng(2)
    prover = prover_of(scenario, driver="hybrid_acc", require=formula, dt=0.2)
    cells, loop = cells_around(prover, rng, 24), prover.loop
    shown = loop.tape.run(cells.low, cells.high, True, care=care).shown.reshape(
        len(cells), loop.samples, -1, 2
    )
    for batch in prover.simulate(points_in(prover, cells, rng)):
        steps, read = batch.trace.steps, prover.rig.judge.evidence(batch.values, batch.trace).block.read
        # A collision ends a test where the loop goes on.
        exists = np.arange(steps) < (batch.trace.samples - batch.values["collision"])[:, None]
        for at, predicate in enumerate(loop.predicates):
            truth = evaluate(predicate.condition, read) - 0.5
            low, high = np.moveaxis(shown[batch.values["test.place"] % len(cells), :steps, at], -1, 0)
            assert ((low <= truth) & (truth <= high))[exists].all(), predicate.text
            assert (low * high > 0)[exists].mean() > 0.3, predicate.text


@pytest.mark.parametrize("scenario", ["cut_in", "r157_cut_out", "cyclist"])
def test_a_sweep_lies_within_its_legs(scenario):
    """The loop adds an actor's sweeps up, and the engine follows one at a time."""
    generator = options.job("prove", [scenario], {}).setup.generator()
    rows, (schedule,) = generator.probe(), generator.schedules
    times = plan.boundary_times(schedule, rows)
    for leg in (leg for legs in schedule.legs.values() for leg in legs if not leg.continues):
        delay, taken = (rows.get(name, 0.0) for name in plan.sweep_columns(leg)[1:3])
        assert np.all((delay >= 0) & (delay + taken <= times[leg.end] - times[leg.start] + 1e-6))


@pytest.mark.parametrize(
    ("goal", "wide"),
    [
        ("eventually inside(ego, rectangle([40m..47m], [-12m..0m]))", {PROVED, UNKNOWN}),
        ("eventually[0s..3s] inside(ego, rectangle([40m..47m], [-12m..0m]))", {PROVED, VIOLATED, UNKNOWN}),
        ("not eventually touches(ego, rectangle([40m..47m], [-12m..0m]))", {VIOLATED, UNKNOWN}),
        ("eventually inside(ego, rectangle([40m..41.5m], [-12m..0m]))", {UNKNOWN}),
        ("eventually inside(ego, rectangle([40m..47m], [5m..12m]))", {VIOLATED, UNKNOWN}),
    ],
)
def test_a_goal_is_reached_at_different_times_but_may_be_stepped_over(goal, wide):
    prover, rng = prover_of("lead_braking", driver="acc", require=goal, dt=0.2), np.random.default_rng(1)
    cells, axis = cells_around(prover, rng, 80), list(prover.chart.axes).index("ego_speed")
    # By the goal, the tests of a cell are spread over more than its length.
    cells.low[:, axis] = np.maximum(cells.high[:, axis] / 1.25, prover.partition.low[axis])
    cells = cells[cells.low[:, axis] > prover.partition.low[axis]]
    prover.examine(1, cells)
    verdicts = prover.verdicts(points_in(prover, cells, rng))[0].reshape(-1, len(cells))
    assert (verdicts[:, cells.status == PROVED] == named.PASSED).all()
    assert (verdicts[:, cells.status == VIOLATED] == named.FAILED).all()
    assert wide - {UNKNOWN} <= set(cells.status.tolist()) <= wide | {VIOLATED}
