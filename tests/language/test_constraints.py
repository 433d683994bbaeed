import math

import pytest

from roadtest.core.units import SPEED
from roadtest.logic.expression import Constant, Variable
from roadtest.motion.categories import VEHICLES

CATEGORY = {name: Constant(index) for index, name in enumerate(VEHICLES)}


@pytest.mark.parametrize(
    ("of", "expression", "value"),
    [
        ("float", "1 + 2 * 3 - -4", 11),
        ("int", "7 / 2", 3),
        ("float", "7.0 / 2 % 2", 1.5),
        ("int", "(-2.9).as(int) + 0x10", 14),
        ("length", "36kph * 2s", 20),
        ("speed", "sqrt(2 * 2mpsps * 4m)", 4),
        ("length", "max(abs(-3m), min(1m, 2m))", 3),
        ("length", "[5m..2m].lower() + range(1m, 9m).upper()", 11),
        ("int", "[4, 5, 6][1] * [1, 2].size()", 10),
        ("bool", "not 1 < 2 or 3 in [1..5] and 2 in [1, 2]", 1),
        ("bool", "true => [2..3] in [1..2]", 0),
        ("bool", '"a" != "b" and [1, 2] == [1, 2] and ego != other', 1),
        ("float", "1 > 2 ? 3 : 4.5", 4.5),
        ("int", "e!c.as(int) + d.as(int)", 11),
        ("e", "6.as(e)", 2),
        ("length", "twice(3m) + twice(x: 1m, extra: 5m)", 13),
    ],
)
def test_expressions(sketch, of, expression, value):
    method = "def twice(x: length, extra: length = 0m) -> length is expression 2 * x + extra"
    scenario = sketch(f"x: {of} = {expression}\n{method}", top="enum e: [a, b = 5, c = b]\nextend e: [d]")
    assert scenario.constraints[-1].condition.operands == (Variable("x"), Constant(pytest.approx(value)))


def test_parameters_have_their_types_and_names(sketch, allows):
    members = """
        v: speed
        n: uint
        on: bool
        side: av_side
        sky: string with:
            keep(it in ["wet", "dry"])
        unused: string
        box: pair
    """
    scenario = sketch(members, top="struct pair:\n    low, high: int\n    keep(low < high)\nglobal v: int")
    types = {each.name: each.type for each in scenario.parameters}
    assert list(types) == ["v2", "v", "n", "on", "side", "sky", "box.low", "box.high"]
    assert (types["v"].dimension, types["n"].kind, types["on"].kind) == (SPEED, "integer", "boolean")
    assert (types["side"].members, types["sky"].members) == (("left", "right"), ("dry", "wet"))
    row = {"n": 0, "sky": 1, "box.low": 1, "box.high": 2}
    assert allows(scenario, row)
    assert not allows(scenario, row | {"n": -1}) and not allows(scenario, row | {"box.low": 2})


def test_strings_that_meet_share_their_indices(sketch, allows):
    scenario = sketch('a: string = "z"\nb: string\nkeep(b in ["m", "z"])\nkeep(a != b)')
    assert {each.type.members for each in scenario.parameters} == {("m", "z")}
    assert allows(scenario, {"a": 1, "b": 0}) and not allows(scenario, {"a": 1, "b": 1})


@pytest.mark.parametrize(
    ("later", "allowed"),
    [
        ("", [2]),
        ("keep(x == 5)", [5]),
        ("keep(x in [5..4])", [4, 5]),
        ("keep(default x == 5)\nkeep(x == 6)", [6]),
        ("keep(x == 5)\nkeep(default x == 6)", []),
        ("keep(x > 4)", []),
        ("keep(7 == x)", []),
        ("keep(x + 0 == 7)", []),
        ("keep(true => x == 6)", []),
        ("remove_default(x)\nkeep(x > 6)", [7, 8]),
        ("keep(x < 4)\nremove_default(x)", [0, 1, 2, 3]),
    ],
)
def test_only_an_equality_or_a_range_overrides_a_default(sketch, allows, later, allowed):
    scenario = sketch(f"x: int = 2\n{later}")
    assert [x for x in range(9) if allows(scenario, {"x": x})] == allowed


def test_a_default_outlives_a_change_of_what_it_reads(sketch, allows):
    scenario = sketch("a: int = 1\nb: int = 2 * a", settings=["a=4"])
    assert allows(scenario, {"a": 4, "b": 8}) and not allows(scenario, {"a": 4, "b": 2})


def test_a_default_that_had_to_be_constant_cannot_change(sketch, refusal):
    members, modifiers = "when: at = start", "speed(5mps, at: when)"
    assert sketch(members, modifiers).root.relations[0].at == "start"
    assert "needs it to be a constant" in refusal(members, modifiers, settings=["when=end"])


def test_bounds_come_in_either_order_and_stay_linear(sketch, value_of):
    scenario = sketch("a, b: speed", "speed([a + 1mps..a - 1mps])\nspeed([a..b])")
    plain, open_ = (relation.span for relation in scenario.root.relations)
    assert plain.low == Variable("a") - 1.0
    assert [value_of(end, {"a": 9, "b": 3}) for end in (open_.low, open_.high)] == [3, 9]


@pytest.mark.parametrize(
    ("members", "category"),
    [
        ("x: vehicle", "car"),
        *((f"x: {name}", name) for name in VEHICLES),
        ("x: vehicle with:\n    keep(it.vehicle_category == heavy_truck)", "truck"),
        ("car: vehicle\nkeep(car.vehicle_category in [car, bus])\nkeep(car.vehicle_category != car)", "bus"),
        ("x: lorry", "truck"),
    ],
)
def test_a_category_is_constant_if_it_can_be(sketch, members, category):
    scenario = sketch(members, top="actor lorry inherits vehicle(vehicle_category == truck)")
    assert (scenario.actors[2].category, scenario.parameters, scenario.constraints) == (
        CATEGORY[category],
        (),
        (),
    )


def test_a_category_can_be_a_choice(sketch, allows):
    scenario = sketch("keep(other.vehicle_category in [van, truck])")
    (parameter,) = scenario.parameters
    assert scenario.actors[1].category == Variable(parameter.name)
    allowed = [
        name for index, name in enumerate(parameter.type.members) if allows(scenario, {parameter.name: index})
    ]
    assert allowed == ["van", "truck"]


def test_a_vehicle_obeys_the_conditional_type_that_it_turns_out_to_be(sketch, refusal, allows):
    top = "extend truck:\n    keep(bounding_box.length > 9m)"
    assert sketch(top=top).constraints == ()
    scenario = sketch("keep(other.vehicle_category == truck)", top=top)
    assert allows(scenario, {"other.length": 10}) and not allows(scenario, {"other.length": 8})
    top = "extend truck:\n    keep(speed < 9mps)"
    assert sketch("x: truck", top=top).root.relations[0].actor == "x"
    assert "Declare it as a 'truck'" in refusal("keep(other.vehicle_category == truck)", top=top)


def test_a_users_own_declaration_wins(sketch):
    scenario = sketch("x: car", top="actor car inherits vehicle(vehicle_category == van)")
    assert scenario.actors[2].category == CATEGORY["van"]


def test_routes_constrain_the_number_of_lanes(sketch, allows):
    in_dsl = sketch("r: route\nkeep(r.min_lanes >= 2)", "along(r)")
    in_msdl = sketch("p: path\npath_min_lanes(p, 2)", do="other.drive(p, adjust: TRUE)", name="a.sdl")
    for scenario in (in_dsl, in_msdl):
        assert [allows(scenario, {"road.lanes": lanes}) for lanes in (1, 2, 3)] == [False, True, True]
        assert scenario.parameters == ()


def test_settings_replace_defaults(sketch, allows):
    members = 'gap: length = 1m\nside: av_side = left\non: bool = false\nsky: string = "dry"\nn: int = 1'
    settings = ["gap=[9m..500cm]", "side=right", "on=true", "sky=wet", "n = 3", "other.length=4.5"]
    scenario = sketch(members, settings=[*settings, "go.speed=[36..72]kph", "lanes=2"])
    row = {"gap": 5, "side": 1, "on": 1, "sky": 1, "n": 3, "other.length": 4.5}
    assert allows(scenario, row)
    assert not any(allows(scenario, row | {name: 0}) for name in row)
    left = [(each.name, each.low, each.high, each.dimension) for each in scenario.settings]
    assert left == [("go.speed", 10, 20, SPEED), ("lanes", 2, 2, None)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["gap"], "cannot read"),
        (["gap=5s"], "measures time, not length"),
        (["gap=[3..5km]"], "both with a unit"),
        (["gap=1e999"], "finite"),
        (["gap=wide"], "is of the type length"),
        (["gap=1", "gap=2"], "set twice"),
        (["n=1.5"], "is of the type int"),
        (["side=lefft"], "Did you mean 'left'"),
        (["sied=left"], "Did you mean 'side'"),
    ],
)
def test_a_wrong_setting_is_refused(refusal, settings, message):
    text = refusal("gap: length\nn: int\nside: av_side", settings=settings)
    assert text.startswith("--set: ") and message in text


@pytest.mark.parametrize(
    ("expression", "ahead", "behind"),
    [
        ("space_gap(ego, longitudinal)", 25, -25),
        ("time_gap(ego)", 2.5, -1.25),
        ("space_headway(ego)", -31, 29),
        ("time_headway(ego)", -3.1, 1.45),
    ],
)
def test_measurements_have_the_standards_signs(sketch, value_of, expression, ahead, behind):
    unit = "m" if expression.startswith("space") else "s"
    (item,) = sketch(f"record(x, expression: other.{expression}, unit: {unit})").items
    row = {"ego.s": 0, "ego.speed": 10, "other.speed": 20, "ego.length": 4, "other.length": 6}
    values = [value_of(item.expression, row | {"other.s": s}) for s in (30, -30)]
    assert values == pytest.approx([ahead, behind])
    if "gap" in expression:
        assert value_of(item.expression, row | {"other.s": 3}) == 0
    if unit == "s":
        assert math.isnan(value_of(item.expression, row | {"other.s": 30, "ego.speed": 0}))
