"""Bounds that stand in for formulas, against the formulas; and where care is spent."""

import numpy as np
import pytest
from flint import arb

from roadtest.methods.proof.loop.course import Course
from roadtest.methods.proof.loop.measures import _beyond
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.tape import Care
from roadtest.methods.proof.tactics import Tactics
from roadtest.road import corridors as table


@pytest.mark.parametrize("care", [None, Care()])
def test_the_length_beyond_a_corner_is_enclosed_with_its_slope(care):
    graph, rng = Graph(), np.random.default_rng(0)
    x, y = (values.parameter(graph, axis) for axis in range(2))
    length = _beyond(x, 0.5 * x + y)
    for at, shown in enumerate((length, length - x)):
        values.state(graph, op.SHOWS, shown, at)
    middle = rng.normal(size=(400, 2)) * 10 ** rng.uniform(-3, 2, (400, 2))
    reach = 10 ** rng.uniform(-6, 1, (400, 2))
    shown = graph.tape().run(middle - reach, middle + reach, care=care).shown
    for shares in (*rng.uniform(-1, 1, (4, 2)), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        for (a, b), bounds in zip(middle + reach * shares, shown, strict=True):
            one, other = arb(a).max(arb(0)), (arb(a) / 2 + b).max(arb(0))
            exact = (one * one + other * other).sqrt()
            for own, (low, high) in zip((exact, exact - a), bounds, strict=True):
                assert not (own < low or own > high)
    in_line = graph.tape().run(np.array([[10.0, -40]]), np.array([[30.0, -30]]), care=care).shown
    assert np.abs(in_line[0, 1]).max() < 1e-9


@pytest.mark.parametrize("radius", [45.0, 220.0, -60.0])
def test_a_bend_moves_t_by_no_more_than_the_sag(radius):
    rng, turned = np.random.default_rng(0), np.arange(101) * 0.5 / radius
    rows = np.zeros((101, table.FIRST_EDGE + 2))
    rows[:, table.X], rows[:, table.Y] = radius * np.sin(turned), radius * (1 - np.cos(turned))
    rows[:, table.HEADING], rows[:, table.CURVATURE] = turned, 1 / radius
    rows[:, table.FIRST_EDGE :] = -1.75, 1.75
    extent = (np.array([own]) for own in (0, 101, 0.0, 50.0, 0.5, 1, 0.0))
    course = Course(Graph(), table.Corridors(rows, *extent), 0, 0.5)
    for arm, beyond in ((3.4, 6.8), (9.5, 19.0)):
        t, angle = rng.uniform(-1, 1, 20_000) * (course.reach + beyond - arm), rng.uniform(0, 7, 20_000)
        along, across = arm * np.cos(angle), t + arm * np.sin(angle)
        exact = radius - np.sign(radius) * np.hypot(along, radius - across)
        assert 0.6 < np.abs(exact - across).max() / course.sag(arm, beyond) <= 1


def test_care_goes_to_the_doubt_that_it_mends():
    tactics, doubts, tried = Tactics(1, np.random.default_rng(0)), np.arange(200) % 2, np.zeros(200, bool)

    def attempt(own):
        tried[own] = True
        return doubts[own] == 1

    # The first round has time to probe both; the second, with a plain run that took none, has not.
    nothing, everything = np.zeros(200, bool), np.ones(200, bool)
    tactics.follow(nothing, 1.0, everything, [attempt], doubts)
    tactics._credits[0], tried[:] = 0.0, False
    tactics.follow(nothing, 0.0, everything, [attempt], doubts)
    assert (tried == (doubts == 1)).all()
