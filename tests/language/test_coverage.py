import math

import pytest

from roadtest.logic.expression import Constant, Measure, Moment, Sampled, State

ITEM = "x: length\ncover(x, unit: m, {})"


@pytest.mark.parametrize(
    ("members", "edges"),
    [
        (ITEM.format("range: [1..20], every: 5"), [1, 6, 11, 16, 20]),
        (ITEM.format("range: [0..0.3], every: 0.1"), [0, 0.1, 0.2, 0.3]),
        (ITEM.format("range: [200cm..0m], every: 100cm"), [0, 1, 2]),
        (ITEM.format("range: [1..2]"), [1, 2]),
        (ITEM.format("buckets: [1, 2, 6.5]"), [1, 2, 6.5]),
        (ITEM.format("range: [0..4], every: 1") + "\ncover(override: x, every: 2)", [0, 2, 4]),
        (ITEM.format("range: [0..4], every: 1") + "\ncover(override: x, buckets: [0, 9])", [0, 9]),
        (ITEM.format("range: [0..top]") + "\ntop: int = 7", [0, 7]),
        ("x: speed with:\n    cover(it, unit: kph, range: [0..72], every: 36)", [0, 10, 20]),
        ("x: temperature\ncover(x, unit: C, range: [0..2], every: 1K)", [273.15, 274.15, 275.15]),
        ("x: bool\ncover(x)", []),
    ],
)
def test_edges_are_in_si_units(sketch, members, edges):
    (item,) = sketch(members).items
    assert (item.name, list(item.edges)) == ("x", pytest.approx(edges))


def test_samples_events_and_the_other_arguments(sketch, value_of):
    members = """
        event began is @go.start
        var v: speed = sample(other.speed, @began, 1mps)
        var ttc: time = sample(ego.time_to_collision(other), @end)
        cover(v, unit: kph, text: "Speed", target: 3, event: began)
        record(ttc, unit: s)
        record(least, expression: min_ttc(), unit: s)
        cover(lane, expression: ego.lane, ignore: lane == 1, illegal: lane in [3..4])
    """
    speed, ttc, least, lane = sketch(members).items
    assert speed.expression == Sampled(State("other", "speed"), Moment("go", "start"), Constant(1))
    assert (speed.moment, speed.text, speed.target, speed.unit.name) == (
        Moment("go", "start"),
        "Speed",
        3,
        "kph",
    )
    assert ttc.expression.expression == Measure("time_to_collision", ("ego", "other"))
    assert math.isnan(ttc.expression.default.value)
    assert (least.kind, least.expression, least.moment) == ("record", Measure("min_ttc"), Moment("go", "end"))
    assert lane.type.kind == "integer"
    verdicts = [[value_of(test, {"ego.lane": n}) for n in (1, 2, 3)] for test in (lane.ignore, lane.illegal)]
    assert verdicts == [[1, 0, 0], [0, 0, 1]]


def test_crosses_follow_their_items(sketch):
    members = """
        a, b, c, d: bool
        cover(a)
        cover(b)
        record(c)
        cover(d)
        cover(ab, items: [a, b], target: 2)
        cover(ac, items: [a, c])
        cover(ad, items: [a, d])
        cover(override: d, disable: true)
    """
    scenario = sketch(members)
    assert [item.name for item in scenario.items] == ["a", "b", "c"]
    crosses = [(each.name, each.kind, each.items, each.target) for each in scenario.crosses]
    assert crosses == [("ab", "cover", ("a", "b"), 2), ("ac", "record", ("a", "c"), 1)]


def test_an_actors_items_are_taken_for_each_actor(sketch):
    items = sketch(top="extend vehicle:\n    cover(vehicle_category)").items
    assert [(item.name, item.expression) for item in items] == [
        ("ego.vehicle_category", Constant(items[0].type.members.index("car"))),
        ("other.vehicle_category", items[0].expression),
    ]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("x: length\ncover(x)", "needs a unit"),
        ("x: length\ncover(x, unit: kph)", "measures speed, not length"),
        ("x: length\ncover(x, units: m)", "Did you mean 'unit'"),
        ("x: bool\ncover(x, range: [0..1])", "a bucket for each value"),
        ("x: bool\ncover(x)\ncover(x)", "already declared"),
        ("x: bool\nrecord(x, target: 2)", "only 'cover' has a target"),
        ("x: bool\ncover(x, event: strat)", "Did you mean 'start'"),
        ("cover(ego.lane)", "'expression:'"),
        ("cover(override: x)", "no item 'x'"),
        (ITEM.format("every: 1"), "needs its argument 'range'"),
        (ITEM.format("range: [0..1], every: 0"), "above 0"),
        (ITEM.format("range: [0s..1s]"), "expected length, found time"),
        (ITEM.format("range: [0..x / 1m]"), "must be a constant"),
        (ITEM.format("range: [0..1], buckets: [0, 1]"), "exclude each other"),
        (ITEM.format("buckets: [1, 3, 2]"), "each above the one before"),
        (ITEM.format("range: [0..1001], every: 1"), "more than 1,000 buckets"),
        (ITEM.format("target: 1") + "\ncover(override: x, unit: cm)", "exclude each other"),
        ("a, b: bool\ncover(a, event: start)\ncover(b)\ncover(c, items: [a, b])", "the same event"),
        ("a: bool\ncover(a)\ncover(c, items: [a, a])", "two or more different"),
        (
            "a, b: int\ncover(a, range: [0..999], every: 1)\ncover(b, range: [0..999], every: 1)\n"
            "cover(c, items: [a, b])",
            "more than 100,000 buckets",
        ),
    ],
)
def test_a_wrong_item_is_refused(refusal, members, message):
    assert message in refusal(members)
