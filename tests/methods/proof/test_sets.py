"""Each operation's enclosure, against python-flint's ball arithmetic and against NumPy's own result."""

import numpy as np
import pytest
from flint import arb, ctx

from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import machine, values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.tape import Care

ctx.prec = 2400
EXTREMES = np.array(
    [0.0, 5e-324, 1e-308, 1e-160, 1e-17, 0.1, 0.5, 1.0, np.pi / 2, np.pi, 709.0, 2.0**53, 1e149, 1e300]
)
CELLS = 300
CARES = (None, Care(), Care(parts=20))


def step(holds):
    return arb(int(holds))


OPERATIONS = {
    "add": (np.add, lambda x, y: x + y),
    "subtract": (np.subtract, lambda x, y: x - y),
    "multiply": (np.multiply, lambda x, y: x * y),
    "divide": (np.divide, lambda x, y: x / y),
    "by a constant": (lambda x, y: x / 0.05, lambda x, y: x / arb(0.05)),
    "maximum": (np.maximum, lambda x, y: x if x > y else y),
    "minimum": (np.minimum, lambda x, y: x if x < y else y),
    "less": (np.less, lambda x, y: step(x < y)),
    "at least": (np.greater_equal, lambda x, y: step(x >= y)),
    "equal": (np.equal, lambda x, y: step(x == y)),
    "where": (lambda x, y: np.where(x < y, y * 3.0, -x), lambda x, y: y * 3 if x < y else -x),
    "nested": (
        lambda x, y: np.where(x * x < y, np.maximum(x, y - 1.0), np.where(y < 0.5, -6.0, abs(x))),
        lambda x, y: x.max(y - 1) if x * x < y else arb(-6) if y < 0.5 else abs(x),
    ),
    "limits by where": (
        lambda x, y: (
            np.where(x > 2.0, 2.0, np.where(x < -0.3, -0.3, x)) + np.where(y < 1.0, 1.0, np.minimum(y, 3.0))
        ),
        lambda x, y: x.max(arb(-0.3)).min(arb(2)) + y.min(arb(3)).max(arb(1)),
    ),
    "crossed limits": (
        lambda x, y: np.where(x < 1.0, 1.0, np.minimum(x, -2.0)) + np.where(y > 1.0, 1.0, np.maximum(y, 3.0)),
        lambda x, y: arb(1 if x < 1 else -2) + arb(1 if y > 1 else 3),
    ),
    "guard on a choice": (
        lambda x, y: np.where(np.where(x < y, x, 1.0 - x) < 0.25, y, -x),
        lambda x, y: y if (x if x < y else 1 - x) < 0.25 else -x,
    ),
    "guarded": (lambda x, y: np.where(y > 0, x / y, 7.0), lambda x, y: x / y if y > 0 else arb(7)),
    "guarded twice": (
        lambda x, y: np.where((x < 1) & (y > 0), x / y, 7.0),
        lambda x, y: x / y if x < 1 and y > 0 else arb(7),
    ),
    "not guarded": (
        lambda x, y: np.where((x < 1) | (y > 0), x / y, 7.0),
        lambda x, y: x / y if x < 1 or y > 0 else arb(7),
    ),
    "clip": (lambda x, y: np.clip(x, -0.3, 2.0), lambda x, y: x.max(arb(-0.3)).min(arb(2))),
    "hypot": (np.hypot, lambda x, y: (x * x + y * y).sqrt()),
    "arctan2": (np.arctan2, arb.atan2),
    "power": (np.power, lambda x, y: (y * x.log()).exp()),
    "cube": (lambda x, y: x**3, lambda x, y: x * x * x),
    "remainder": (np.remainder, lambda x, y: x - y * (x / y).floor()),
    "logaddexp": (np.logaddexp, lambda x, y: (x.exp() + y.exp()).log()),
    **{
        name: (lambda x, y, name=name: getattr(np, name)(x), lambda x, y, exact=exact: exact(x))
        for name, exact in {
            **{
                name: getattr(arb, name)
                for name in [
                    "sqrt",
                    "exp",
                    "log",
                    "tanh",
                    "sin",
                    "cos",
                    "tan",
                    "floor",
                    "ceil",
                    "sinh",
                    "cosh",
                ]
            },
            **{
                "expm1": arb.expm1,
                "log1p": arb.log1p,
                "arctan": arb.atan,
                "arcsin": arb.asin,
                "sign": arb.sgn,
            },
            **{"abs": abs, "square": lambda x: x * x, "reciprocal": lambda x: 1 / x},
        }.items()
    },
}


def boxes(rng):
    usual = rng.normal(size=(CELLS, 2)) * 10 ** rng.uniform(-2, 2, (CELLS, 2))
    extreme = rng.choice(EXTREMES, (CELLS, 2)) * rng.choice([-1, 1], (CELLS, 2))
    middle = np.where(rng.random((CELLS, 2)) < 0.3, extreme, usual)
    reach = np.abs(middle) * 10 ** rng.uniform(-16, 0.5, (2, CELLS, 2)) * (rng.random((2, CELLS, 2)) < 0.8)
    return middle - reach[0], middle + reach[1]


def inside(rng, low, high):
    return [
        low,
        high,
        np.stack([low[:, 0], high[:, 1]], 1),
        np.clip(low + rng.random(low.shape) * (high - low), low, high),
    ]


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_holds_the_exact_and_the_rounded_result(name):
    (function, exact), rng, graph = OPERATIONS[name], np.random.default_rng(list(name.encode())), Graph()
    x, y = values.parameter(graph, 0), values.parameter(graph, 1)
    result = function(x, y)
    # An interval alone would not show a wrong slope: these see the form from several directions.
    slopes = [(0.0, 0.0), (1.0, 0.0), (-0.5, 1.0), (0.25, -3.0), (-1.0, -1.0)]
    for label, (a, b) in enumerate(slopes):
        values.state(graph, op.SHOWS, result - a * x - b * y if a else result, label)
    low, high = boxes(rng)
    # What all three runs allow must hold the result, so each of them does.
    runs = np.stack([graph.tape().run(low, high, care=care).shown for care in CARES])
    shown, bounded = np.stack([runs[..., 0].max(axis=0), runs[..., 1].min(axis=0)], axis=-1), 0
    for points in inside(rng, low, high):
        with np.errstate(all="ignore"):
            rounded = np.asarray(function(*points.T), float)
        assert not ((rounded < shown[:, 0, 0]) | (rounded > shown[:, 0, 1])).any()
        assert (shown[np.isnan(rounded), 0] == [-np.inf, np.inf]).all()
        for point, ranges in zip(points.tolist(), shown.tolist(), strict=True):
            first, second = map(arb, point)
            value = exact(first, second)
            for (a, b), (least, most) in zip(slopes, ranges, strict=True):
                own = value - a * first - b * second
                assert not (own < least or own > most), (point, a, b)
                bounded += value.is_finite() and most - least < np.inf
    assert bounded > CELLS


def test_forms_keep_what_two_values_have_in_common():
    graph = Graph()
    x = values.parameter(graph, 0)
    values.state(graph, op.SHOWS, np.sin(x) - x)
    low, high = graph.tape().run(np.array([[-0.1]]), np.array([[0.1]])).shown[0, 0]
    assert -1e-3 < low < -1.6e-4 < 1.6e-4 < high < 1e-3


def test_a_form_is_told_whole_but_not_after_a_doubt():
    graph = Graph()
    x, y = (values.parameter(graph, axis) for axis in range(2))
    values.state(graph, op.TELLS, x * y + np.sin(x), 0)
    values.state(graph, op.CLAIMS, x - 1.5)
    values.state(graph, op.TELLS, y, 1)
    first, second = graph.tape().run(np.array([[1.0, 3.0]]), np.array([[2.0, 5.0]]), persists=True).told[0]
    symbols = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    x, y = (symbols * [0.5, 1.0] + [1.5, 4.0]).T
    line = first[machine.MIDDLE] + symbols @ first[machine.MULTIPLES :][:2]
    assert 0.4 < np.abs(x * y + np.sin(x) - line).max() <= first[machine.REST] < 0.7
    assert (first[machine.KNOWN], second[machine.KNOWN]) == (1, 0)


def test_a_table_holds_its_band_between_and_beyond_its_knots():
    rng, graph = np.random.default_rng(1), Graph()
    knots, x = np.cumsum(rng.normal(size=40)), values.parameter(graph, 0)
    found = values.look_up(graph, graph.table(-3.0, 0.25, knots, knots + 0.1), x)
    for label, slope in enumerate((0.0, 2.0, -2.0)):
        values.state(graph, op.SHOWS, found - slope * x, label)
    low = rng.uniform(-5, 8, (500, 1))
    high = low + 10 ** rng.uniform(-3, 1, low.shape)
    shown, at = graph.tape().run(low, high).shown, low + (high - low) * np.linspace(0, 1, 30)
    for label, slope in enumerate((0.0, 2.0, -2.0)):
        own = np.interp(at, -3 + 0.25 * np.arange(40), knots) - slope * at
        assert (shown[:, label, :1] <= own).all()
        assert (own + 0.1 <= shown[:, label, 1:]).all()


@pytest.mark.parametrize("seed", range(12))
def test_random_switched_systems_stay_in_their_enclosures_through_order_reduction(seed):
    rng = np.random.default_rng(seed)
    matrix, gains = np.eye(3) * 0.95 + rng.normal(size=(3, 3)) * 0.08, rng.normal(size=(3, 3))

    def run(state, each):
        for _ in range(60):
            a, b, c = (sum(float(k) * own for k, own in zip(row, state, strict=True)) for row in gains)
            push = np.clip(np.where(a > 0.2, np.tanh(b) - 1, np.sin(c) * b + 0.5), -1.0, 1.0) * 0.05
            state = [sum(float(k) * own for k, own in zip(row, state, strict=True)) + push for row in matrix]
            each([*state, state[0] - state[1]])

    graph, seen, simulated = Graph(), [], []

    def record(outputs):
        for value in outputs:
            values.state(graph, op.SHOWS, value, len(seen))
            seen.append(value)
        graph.append(op.STEP)

    run([values.parameter(graph, axis) for axis in range(3)], record)
    low = rng.normal(size=(30, 3))
    high = low + 10 ** rng.uniform(-4, 0, (30, 1))
    shares = rng.random((200, 1, 3))
    points = np.clip(low + (high - low) * np.concatenate([shares, np.rint(shares)]), low, high)
    run(list(np.moveaxis(points, -1, 0)), simulated.extend)
    tape, simulated = graph.tape(), np.moveaxis(simulated, 0, -1)
    for care in (*CARES[:2], Care(48), Care(parts=8, since=45)):
        shown = tape.run(low, high, care=care).shown
        assert ((shown[..., 0] <= simulated) & (simulated <= shown[..., 1])).all()
        assert np.isfinite(shown).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_careful_run_holds_a_car_that_chatters_to_a_stop_and_a_plain_one_loses_it(seed):
    rng = np.random.default_rng(seed)
    gentle, hard, gain = rng.uniform(2, 3), rng.uniform(5, 8), rng.uniform(0.15, 0.3)

    def run(margin, speed, each):
        gap = margin + speed * speed / (2 * gentle)
        for _ in range(160):
            follow = np.where(gap < 7 * speed, np.maximum(gain * gap - speed, -gentle), 2.0)
            wanted = np.where(gap < speed * speed / (2 * gentle), -hard, follow)
            gap, speed = gap - 0.05 * speed, np.maximum(speed + 0.05 * wanted, 0.0)
            each([gap, speed, gap - 0.3 * speed])

    graph, seen, simulated = Graph(), [], []

    def record(outputs):
        graph.append(op.STEP)
        for value in outputs:
            values.state(graph, op.SHOWS, value, len(seen))
            seen.append(value)

    run(values.parameter(graph, 0), values.parameter(graph, 1), record)
    low = np.array([[0.0, rng.uniform(6, 10)]])
    high, tape = low + np.array([0.8, 1.0]), graph.tape()
    run(*np.clip(low + rng.uniform(-0.1, 1.1, (3000, 2)) * (high - low), low, high).T, simulated.extend)
    plain, careful = (tape.run(low, high, care=care).shown[0] for care in CARES[:2])
    assert (careful[:, 0] <= np.min(simulated, axis=1)).all()
    assert (careful[:, 1] >= np.max(simulated, axis=1)).all()
    assert plain[-3, 0] < -3 < -1.5 < careful[-3, 0]


def test_facts_give_the_bounds_of_a_convex_hull():
    graph = Graph()
    x = values.parameter(graph, 0)
    values.state(graph, op.SHOWS, np.maximum(x, 0.0) - 0.25 * x - 0.1)
    plain, careful = (graph.tape().run(-np.ones((1, 1)), np.ones((1, 1)), care=care) for care in CARES[:2])
    assert plain.shown[0, 0, 0] == pytest.approx(-0.35)
    assert careful.shown[0, 0] == pytest.approx([-0.1, 0.65], abs=1e-5)
