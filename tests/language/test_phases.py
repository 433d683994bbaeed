import math
from dataclasses import replace

import pytest

from roadtest.language.loading import load_scenario
from roadtest.logic.expression import Constant, Moment, Variable
from roadtest.scenario.model import Span
from roadtest.scenario.relations import LEFT, NO_CHANGE, RIGHT, Modifiers

FOLLOW = """
    scenario vehicle.follow:
        leader: vehicle
        gap: length = 30m
        keep(gap > 2m)
        keep(actor.speed < 40mps)
        cover(gap, unit: m)
        do serial(duration: [2s..9s]):
            close: drive() with:
                position(gap, behind: leader)
"""


def span(low, high=None, band=False):
    return Span(Constant(low), Constant(low if high is None else high), band)


def at(moment, modifiers):
    return replace(modifiers, at=moment)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("speed([72kph..36kph])", lambda m: m.speed(span(10, 20))),
        ("speed(speed_range: [1mps..2mps], at: at!end)", lambda m: at("end", m).speed(span(1, 2, True))),
        ("speed(2mps, slower_than: ego)", lambda m: m.speed(span(2), "ego", slower=True)),
        ("speed(faster_than: ego)", lambda m: m.speed(span(0.5, math.inf, True), "ego")),
        ("speed(same_as: ego, factor: 1.5)", lambda m: m.speed(NO_CHANGE, "ego", factor=Constant(1.5))),
        (
            "speed(1mps, track: actual, movement_mode: other, direction: longitudinal)",
            lambda m: m.speed(span(1)),
        ),
        ("position(5m, at: start)", lambda m: at("start", m).position(span(5))),
        ("position(ahead_of: ego)", lambda m: m.position(span(0, math.inf, True), "ego")),
        ("position(time: 2s, behind: ego)", lambda m: m.position(span(2), "ego", behind=True, in_time=True)),
        (
            "position(time_range: [1s..2s], ahead_of: ego)",
            lambda m: m.position(span(1, 2, True), "ego", in_time=True),
        ),
        ("position(distance_range: [1m..2m])", lambda m: m.position(span(1, 2, True))),
        ("lane()", lambda m: m.lane(span(1))),
        ("lane([1..2], from: left)", lambda m: m.lane(span(1, 2), LEFT)),
        ("lane(same_as: ego)", lambda m: m.lane_beside(NO_CHANGE, "ego", None)),
        ("lane(left_of: ego)", lambda m: m.lane_beside(span(1), "ego", LEFT)),
        ("lane(2, right_of: ego)", lambda m: m.lane_beside(span(2), "ego", RIGHT)),
        ("lane(side_of: ego)", lambda m: m.lane_beside(span(1), "ego", None)),
        ("lane(side_of: ego, side: right)", lambda m: m.lane_beside(span(1), "ego", RIGHT)),
        ("change_lane([1..2], left)", lambda m: m.change_lane(span(1, 2), LEFT)),
        ("change_lane()", lambda m: m.change_lane(span(1), None)),
        ("change_speed(-[1mps..2mps])", lambda m: m.change_speed(span(-2, -1))),
        ("acceleration(acceleration_range: [0mpsps..1mpsps])", lambda m: m.acceleration(span(0, 1, True))),
        ("named: keep_speed()", lambda m: m.keep("speed")),
        (
            "keep_lane()\navoid_collisions(true)\nphysical_movement(must_be_physical)",
            lambda m: m.keep("lane"),
        ),
        ("ego.keep_position()", lambda m: replace(m, actor="ego").keep("position")),
    ],
)
def test_a_modifier_becomes_its_relation(sketch, text, expected):
    (relation,) = sketch("event start\nevent end", text).root.relations
    assert relation == expected(Modifiers("other", relation.origin))


def test_a_side_can_be_a_parameter_of_the_users_own_enum(sketch, value_of):
    (relation,) = sketch("s: hand", "change_lane(side: s)", top="enum hand: [right, left]").root.relations
    assert [value_of(relation.gain, {"s": index}) for index in (0, 1)] == [-1, 1]


def test_phases_get_names_durations_and_relations(sketch):
    do = """
        serial:
            start: parallel(duration: [2s..1s], overlap: equal):
                ego.drive(duration: 1s)
                other.drive() with:
                    keep(other.lane == 2 and x > 1)
            with:
                ego.speed(5mps, at: start)
            parallel:
                ego.drive()
            parallel:
                ego.drive()
    """
    scenario = sketch("x: int\nkeep(ego.speed < 9mps)\nother.keep_lane()", do=do)
    phases = {phase.name: phase for phase in scenario.root.walk()}
    assert (
        " ".join(phases) == "serial start start.ego start.other parallel parallel.ego parallel2 parallel2.ego"
    )
    assert (phases["start"].duration, phases["start.ego"].duration) == (span(1, 2), span(1))
    assert (phases["start"].overlap, phases["parallel"].overlap) == ("equal", "start")
    relations = {
        name: [(each.actor, each.axis) for each in phase.relations] for name, phase in phases.items()
    }
    assert {name: found for name, found in relations.items() if found} == {
        "serial": [("ego", "speed"), ("other", "lane")],
        "start": [("ego", "speed")],
        "start.other": [("other", "lane")],
    }
    assert len(scenario.constraints) == 1


def test_sub_scenarios_share_actors_and_prefix_their_names(sketch, allows):
    do = """
        serial:
            first: other.follow(ego, gap: [5m..9m])
            second: ego.follow(duration: 3s) with:
                keep(it.leader == other)
                keep(it.gap == 4m)
                lane(1)
    """
    members = "keep(first.gap > second.gap + 2m)\nrecord(v, expression: ego.lane, event: first.close.end)"
    scenario = sketch(members, do=do, top=FOLLOW)
    first, second = scenario.root.children
    assert [actor.name for actor in scenario.actors] == ["ego", "other"]
    assert [gap for gap in range(40) if allows(scenario, {"first.gap": gap, "second.gap": 4})] == [7, 8, 9]
    (position,) = first.children[0].relations
    assert (position.actor, position.reference, position.span.low) == ("other", "ego", Variable("first.gap"))
    assert (first.duration, second.duration, second.children[0].duration) == (span(2, 9), span(3), span(2, 9))
    assert [(each.actor, each.axis) for each in (*first.relations, *second.relations)] == [
        ("other", "speed"),
        ("ego", "lane"),
    ]
    assert {item.name: item.moment for item in scenario.items} == {
        "v": Moment("first.close", "end"),
        "first.gap": Moment("first", "end"),
        "second.gap": Moment("second.serial", "end"),
    }


def test_an_actor_that_is_not_passed_is_a_new_one(sketch):
    scenario = sketch(do="serial:\n    ego.follow()\n    ego.follow()", top=FOLLOW)
    assert [actor.name for actor in scenario.actors[2:]] == ["follow.leader", "follow2.leader"]


def test_a_vehicle_passed_as_a_truck_is_one(sketch):
    top = "scenario haul:\n    x: truck\n    do x.drive()"
    passed, declared = sketch("y: truck", do="haul(other)", top=top).actors[1:]
    assert passed.category == declared.category


def test_scenarios_inherit_and_extend(load, allows):
    text = """
        scenario base:
            ego: car
            v: speed = 5mps
            def top() -> speed is expression 1mps
            do ego.drive() with:
                speed(top())
        scenario main inherits base:
            keep(v == 6mps)
            def top() -> speed is only expression 2 * v
        extend base:
            keep(ego.lane == 1)
    """
    scenario = load(text)
    assert scenario.root.name == "ego_drive"
    assert [relation.span.low for relation in scenario.root.relations] == [
        Constant(1),
        Constant(2) * Variable("v"),
    ]
    assert allows(scenario, {"v": 6})


def test_a_users_modifier_applies_its_members(sketch, allows):
    top = """
        modifier vehicle.tail of vehicle.drive:
            leader: vehicle
            gap: length = 9m
            when: at = all
            position(gap, behind: leader, at: when)
            keep(actor.speed > 1mps)
    """
    scenario = sketch(modifiers="tail(ego, [2m..3m], when: end)", top=top)
    assert [(each.name, each.actor, each.at) for each in scenario.root.relations] == [
        ("keep", "other", "all"),
        ("position", "other", "end"),
    ]
    assert allows(scenario, {"go.tail.gap": 2, "go.tail.when": 1})


def test_the_msdl_cut_in(data):
    scenario = load_scenario(data / "scenarios/m-sdl/cut_in_and_slow.sdl").scenario
    assert (scenario.ego, [each.name for each in scenario.parameters]) == ("dut.car", ["side"])
    assert [(phase.name, phase.overlap, phase.duration) for phase in scenario.root.children] == [
        ("get_ahead", "equal", span(1, 5)),
        ("change_lane", "equal", span(2, 5)),
        ("slow", "equal", span(1, 5)),
    ]
    relations = [relation for phase in scenario.root.walk() for relation in phase.relations]
    assert [each.name for each in relations] == [
        "speed",
        "position",
        "position",
        "lane",
        "lane",
        "change_speed",
    ]
    assert relations[-1].span.low.value == pytest.approx(-15 / 3.6)
    assert [len(item.edges) for item in scenario.items] == [0, 10, 5, 31]


@pytest.mark.parametrize(
    "name",
    [
        "m-sdl/overtake.sdl",
        "osc2checker/examples/cut_out.osc",
        "roadlogic/tests/speed_relative.osc",
        "scena/tests/golden/scenarios/gs12-dsl-cruise.osc",
        *(f"roadlogic/paper_journal/benchmark/specs_paper/exp_00{number}.osc" for number in (2, 4, 5, 7)),
    ],
)
def test_every_modifier_of_a_public_scenario_becomes_a_relation(data, name):
    path = data / "scenarios" / name
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), start=1)
    written = [
        number
        for number, line in lines
        if line.lstrip().startswith(("speed(", "lane(", "position(", "keep("))
    ]
    phases = load_scenario(path).scenario.root.walk()
    lowered = sorted(relation.origin.location.line for phase in phases for relation in phase.relations)
    assert lowered == [number for number in written if (name[:5], number) != ("scena", 17)]
