"""Each quick way gives what the plain way does."""

import numpy as np
import pytest

import roadtest
from roadtest.core.ranks import edges_passed
from roadtest.core.runs import RUN
from roadtest.core.trace import COLUMNS, Trace
from roadtest.logic.expression import State
from roadtest.motion.boxes import Pose, box_at, clearance
from roadtest.motion.measures import closest
from roadtest.motion.overlaps import overlapping
from roadtest.road.corridors import FIRST_EDGE
from roadtest.road.places import rows_at
from roadtest.scenario.matching.reading import TraceReader
from roadtest.simulation.drivers.reference import Reference


def wandering(seed, actors=5, steps=50, tests=70, spread=60.0):
    """Boxes on random walks, in tests of different lengths, with NaN beyond their ends."""
    rng, shape = np.random.default_rng(seed), (len(COLUMNS), steps, actors, -(-tests // RUN) * RUN)
    scale = np.array([spread, 4, 0.3, 5, spread, 4, 0.5, 1])[:, None, None, None]
    states = scale * (rng.normal(size=shape)[:, :1] + 0.02 * rng.normal(size=shape).cumsum(axis=1))
    states[COLUMNS.index("speed")] += 30
    samples = rng.integers(1, steps + 1, tests)
    samples[:2] = steps, 1
    states[..., :tests] += np.where(np.arange(steps)[:, None] < samples, 0, np.nan)[:, None]
    length, width = rng.uniform(3, 9, (actors, tests)), rng.uniform(1, 2.5, (actors, tests))
    zeros = np.zeros((actors, tests), np.int64)
    names = tuple("abcdefgh"[:actors])
    return Trace(0.05, names, states, samples, length, width, (0,) * actors, zeros, zeros + 0.0, zeros + 3)


@pytest.mark.parametrize("count", range(12))
def test_edges_passed_is_searchsorted(count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.integers(0, 9, count)).astype(float)
    values = np.r_[rng.uniform(-1, 10, 50), np.arange(10), np.nan, np.inf, -np.inf]
    assert (edges_passed(edges, values) == np.searchsorted(edges, values, "right")).all()


@pytest.mark.parametrize("spread", [20.0, 600.0])
def test_overlaps_are_those_of_every_pair_at_every_sample(spread):
    trace = wandering(1, spread=spread)
    s, t = trace.column("s"), trace.column("t")
    along = 2 * abs(s[:, :, None] - s[:, None]) < trace.length[:, None] + trace.length
    across = 2 * abs(t[:, :, None] - t[:, None]) < trace.width[:, None] + trace.width
    expected = (along & across)[:, *np.triu_indices(5, 1)].any(axis=1)
    assert expected.any()
    assert (overlapping(trace, range(5)) == expected).all()


def test_far_pairs_are_passed_over_without_changing_the_least_distance():
    trace = wandering(2, actors=4, tests=3)
    trace.states[0] = 0.1 * trace.states[0] + np.array([0, 100, 900, -90])[:, None]
    ego, *others = (
        box_at(Pose(*(trace.column(name)[:, actor] for name in Pose._fields)), length, width)
        for actor, (length, width) in enumerate(zip(trace.length, trace.width, strict=True))
    )
    expected = np.nanmin([clearance(ego, other) for other in others], axis=(0, 1))
    found = closest(trace, [(0, 1), (0, 2), (0, 3)], trace.samples[None] - 1)[0].distance
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("looking_back", [False, True])
def test_a_rate_read_in_rows_is_that_read_sample_by_sample(looking_back):
    trace, corridors = wandering(3), roadtest.load_road("curved").corridors
    for leaf in (State("b", "acceleration"), State("c", "lateral_speed")):
        for window in (slice(0, 50), slice(7, 30)):
            rows = TraceReader(trace, {}, corridors, window, looking_back)(leaf)
            for sample, row in enumerate(rows, window.start):
                own, exists = np.minimum(sample, trace.samples - 1), sample < trace.samples
                assert (row == TraceReader(trace, {}, corridors, own, looking_back)(leaf))[exists].all()


def test_lane_widths_are_the_tables():
    trace, corridors = wandering(4), roadtest.load_road("on-ramp").all_corridors
    trace.corridor[:] = np.arange(70) % len(corridors.lanes)
    trace.lanes[:] = corridors.lanes[trace.corridor]
    row = rows_at(corridors, trace.corridor[0], trace.column("s")[:, 0])[0]
    edge = FIRST_EDGE + np.fmin(np.fmax(np.rint(trace.column("lane")[:, 0]), 1), trace.lanes[0]).astype(int)
    found = TraceReader(trace, {}, corridors, slice(0, 50))(State("a", "lane_width"))
    assert (found == corridors.table[row, edge] - corridors.table[row, edge - 1]).all()


def test_joining_the_parts_of_a_trace_gives_it_back():
    trace = wandering(5)
    trace.signals["own"] = trace.column("x")[:, 0].copy()
    whole = Trace.joined([trace.select(part, padded=False) for part in np.split(np.arange(70), [1, 2, 9])])
    assert whole.states.shape[-1] % RUN == 0
    assert (whole.length == trace.length).all()
    assert (whole.signals["own"] == trace.signals["own"])[trace.valid].all()
    assert (whole.column("t")[:, 3] == trace.column("t")[:, 3])[trace.valid].all()


@roadtest.batched
class Meddler:
    """The reference driver, in a user's class that keeps what it is shown and then spoils it."""

    def __init__(self):
        self._drive, self._last = Reference(), None

    def __call__(self, obs):
        command = self._drive(obs)
        parts = [*obs.objects, *obs.lane, *obs.route, *obs.signals[2:], obs.length, obs.speed]
        seen = [np.array(part) for part in parts]
        for now, before in zip(seen, self._last or (), strict=False):
            assert np.array_equal(now[obs.ended], before[obs.ended], equal_nan=True), "an ended test moved"
        self._last = seen
        for part in parts:
            part[...] = 0
        return command


def test_a_users_driver_sees_what_a_built_in_one_does_and_can_spoil_nothing(tmp_path):
    ours, theirs = (
        roadtest.run("red_light_runner", driver=driver, tests=70, workers=1, out=tmp_path / name).runs
        for name, driver in (("ours", "reference"), ("theirs", Meddler))
    )
    assert ours["test.duration"].n_unique() > 10
    assert ours["reason"].equals(theirs["reason"])
    assert ours["test.digest"].equals(theirs["test.digest"])
