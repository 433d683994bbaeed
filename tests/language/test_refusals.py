"""Nothing is ignored: what is wrong, too large or without a meaning is refused by name."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtest.core.errors import InputError
from roadtest.language.declarations.checks import check_declarations
from roadtest.language.declarations.imports import standard_module
from roadtest.language.declarations.program import Program
from roadtest.language.loading import load_scenario


@pytest.mark.parametrize(
    ("modifier", "message"),
    [
        ("speed(30)", ":5:15: this number needs a unit of speed"),
        ("speed(30kmh)", "unknown unit 'kmh'"),
        ("speed([1mps, 2mps])", "A range is written [low..high]"),
        ("speed()", "needs its argument 'speed'"),
        ("speed(1mps, 2mps)", "cannot place this argument"),
        ("speed(1mps, speed: 2mps)", "given twice"),
        ("speed(1mps, speed_range: [1mps..2mps])", "exclude each other"),
        ("speed(1mps, factor: 2)", "no meaning without"),
        ("speed(1mps, at: strat)", "Did you mean 'start'"),
        ("speed(1mps, track: projected)", "'track: projected' in 'speed' is not supported"),
        ("speed(1mps, movement_mode: monotonous)", "is not supported"),
        ("speed(1mps, direction: lateral)", "is not supported"),
        ("speed(1mps, shape: ego)", "'shape' of 'speed' is not supported"),
        ("speed(ego.speed)", "changes during the test"),
        ("speed(inf * 1mps)", "must be finite"),
        ("sped(1mps)", "Did you mean 'speed'"),
        ("speed_change(1mps)", "write 'change_speed'"),
        ("position(1m, ahead: ego)", "Did you mean 'ahead_of'"),
        ("position(1m, ahead_of: eg)", "Did you mean 'ego'"),
        ("position(1m, ahead_of: other)", "its own reference"),
        ("position(1m, ahead_of: ego, behind: ego)", "exclude each other"),
        ("position(time: 1s)", "no meaning without"),
        ("lane(0)", "lanes count from 1"),
        ("lane(1.5)", "expected int"),
        ("lane(1, side: left)", "no meaning without 'side_of'"),
        ("lane(2, same_as: ego)", "exclude each other"),
        ("change_lane(side: lane_change_side!inside)", "the side 'inside' is not supported"),
        ("keep_lane(at: end)", "'at: end' in 'keep_lane' is not supported"),
        ("yaw(1deg)", "the modifier 'yaw' is not supported"),
        ("lateral(1m, measure_by: closest)", "is not supported"),
        ("along(ego)", "expected route"),
        ("avoid_collisions(TRUE)", "write 'true'"),
        ("until elapsed(1m)", "expected time, found length"),
        ("cover(x)", "cannot stand here"),
    ],
)
def test_modifiers(refusal, modifier, message):
    assert message in refusal("", modifier)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("t: trailer", "test.osc:3:5: the vehicle_category 'trailer' is not supported"),
        ("keep(ego.vehicle_category == tram)", "'tram' is not supported"),
        ("x: car\nkeep(x.vehicle_category == bus)", "no category of vehicle suits 'x'"),
        ("keep(ego.color == red)", "'color' of 'ego' is not supported"),
        ("keep(ego.bounding_box.height > 1m)", "'height' of 'ego' is not supported"),
        ("keep(ego.length > 1m)", "bounding_box.length"),
        ("a: animal", "'animal' is not supported"),
        ("r: road\nkeep(r.length > 1km)", "'r', which leads through no junction"),
        ("r: road\nego.along(r, end_offset: 5m)", "'r', which leads through no junction"),
        ("l: lane\nego.along(l)", "which nothing connects"),
        ("a, b: lane\nmap.lane_side(a, left, b)", "not the two ends of a crossing"),
        (
            "a, b: junction\nmap.roads_follow_in_junction(a)\nmap.roads_follow_in_junction(b)",
            "a second junction",
        ),
        (
            "a: map.roads_follow_in_junction()\nb: "
            "map.roads_follow_in_junction()\nego.along(a.in_road)\nego.along(b.out_road)",
            "is on two routes",
        ),
        ("c: crossing\nmap.crossing_connects(c)\nego.along(c)", "a crossing as the route of 'ego'"),
        (
            "c: crossing\nmap.crossing_connects(c)\nother.along(c)\nother.lane(same_as: ego)",
            "on different routes",
        ),
        (
            "keep(environment.geodetic_position.lat > 0deg)",
            "'geodetic_position' of 'environment' is not supported",
        ),
        ("map.set_map_file('a.xodr')", "'set_map_file' is not supported"),
        ("keep(ego.time_to_collision(other) > 1s)", "a keep on 'time_to_collision' is not supported"),
        ("keep(ego.time_gap(other, lateral) > 1s)", "is not supported"),
        ("keep(ego.object_distance(other, vertical) > 1m)", "is not supported"),
        ("keep(default ego.speed > 1mps)", "a default for an actor's state"),
        ("var v: speed = sample(ego.speed, @end)\nkeep(v > 1mps)", "the variable 'v' in this place"),
        ("var v: speed = sample(ego.speed, rise(ego.lane))", "expected bool"),
        ("var v: speed = sample(ego.speed, every(0s))", "a time above 0"),
        ("var v: length = sample(ego.speed, @end)", "expected length, found speed"),
        ("event e(x: int)\non @end:\n    emit e", "needs its argument 'x'"),
        ("event a is @b\nevent b is @a", "in terms of itself"),
        ("on @go.end:\n    emit e", "no event 'e' to emit"),
        ("def f() -> int is external os.system('x')\nx: int = f()", "can run no code"),
        ("l: list of int\nkeep(l.size() == 2)", "choosing a value for the list 'l'"),
        ("s: string\ncover(s)", "has no values"),
        ("keep(1m + 1s > 0m)", "expected length, found time"),
        ("keep(1)", "expected bool"),
        ("keep(1 > 2)", "can never hold"),
        ("keep(sut.car == ego)", "could be the ego"),
        ("x: int = [1, 2][2]", "no element 2"),
        ("speed(1mps)", "which vehicle is meant"),
    ],
)
def test_members(refusal, members, message):
    assert message in refusal(members)


@pytest.mark.parametrize(
    ("top", "do", "message"),
    [
        ("", "ego.drive(duration: [3m..5m])", "expected time, found length"),
        ("", "ego.drive(duration: 0s)", "above 0"),
        ("", "ego.drive(adjust: true)", "'adjust' is M-SDL"),
        ("", "ego.driv()", "Did you mean 'drive'"),
        ("", "drive()", "needs an actor of the type 'vehicle'"),
        ("", "ego.follow_path()", "the action 'follow_path' is not supported"),
        ("", "environment.rain()", "nothing drives"),
        ("", "ego.change_lane(rate_profile: asap)", "without a 'rate_peak' is not supported"),
        ("", "ego.change_speed(1mps) with:\n    until elapsed(1s)", "ends by itself"),
        ("", "parallel(start_to_start: 1m):\n    ego.drive()", "expected time"),
        ("", "serial:\n    a: wait elapsed(-1s)", "cannot be negative"),
        ("", "emit e", "no event 'e' to emit"),
        ("", "call f()", "unknown name 'f'"),
        ("", "main()", "invokes itself: main -> main"),
        ("action vehicle.fly", "ego.fly()", "does nothing"),
        ("action vehicle.roll inherits vehicle.drive", "ego.roll()", "inheriting from the action 'drive'"),
        ("extend vehicle.drive:\n    keep_lane()", "ego.drive()", "extending the action"),
        ("modifier vendor:\n    x: int", "ego.drive() with:\n    vendor(1)", "without a meaning"),
        ("actor robot\nglobal r: robot", "r.drive()", "Declare 'actor robot inherits vehicle'"),
        ("scenario s:\n    x: int\n    do ego.drive()", "s(y: 1)", "has no argument 'y'"),
    ],
)
def test_behaviours(refusal, top, do, message):
    assert message in refusal(top=top, do=do)


def chain(template, count, last):
    return "\n".join([*(template.format(this=n, next=n + 1) for n in range(count)), last.format(this=count)])


TWICE = "scenario s{this}:\n    do serial:\n        s{next}()\n        s{next}()"
DRIVE = "scenario s{this}:\n    do sut.car.drive()"
METHOD = "def f{this}(x: int) -> int is expression "
ABSURD = {
    "size": ({"members": "#" * 1_000_000}, "bytes in one file"),
    "operators": ({"members": "x: int = 1" + " + 1" * 3000}, "levels deep"),
    "lists": ({"members": "x: int = " + "[" * 3000 + "1" + "]" * 3000}, "levels deep"),
    "blocks": ({"do": "".join(f"{' ' * n}serial:\n" for n in range(300)) + " " * 300 + "a()"}, "levels deep"),
    "actors": ({"members": chain("v{this}: car", 64, "")}, "64 actors"),
    "phases": ({"top": chain(TWICE, 12, DRIVE), "do": "s0()"}, "500 phases"),
    "sub-scenarios": (
        {"top": chain("scenario s{this}:\n    do s{next}()", 300, DRIVE), "do": "s0()"},
        "deep",
    ),
    "a struct in itself": ({"top": "struct s:\n    x: s", "members": "x: s"}, "levels deep"),
    "structs": (
        {
            "top": chain("struct s{this}:\n    a, b: s{next}", 30, "struct s{this}:\n    a, b: int"),
            "members": "x: s0",
        },
        "parameters",
    ),
    "ancestors": ({"top": chain("struct s{this} inherits s{next}", 2000, "struct s{this}")}, "ancestors"),
    "aliases": ({"members": chain("v{this}: car = v{next}", 500, "v{this}: car")}, "levels deep"),
    "variables": (
        {"members": chain("var v{this}: int = sample(v{next}, @end)", 500, "v{this}: int")},
        "levels deep",
    ),
    "recursion": ({"members": "def f() -> int is expression f()\nx: int = f()"}, "levels deep"),
    "calls": (
        {"members": "y: int = f0(1)\n" + chain(METHOD + "f{next}(x) + f{next}(x)", 25, METHOD + "x")},
        "expanded",
    ),
    "terms": (
        {"members": "y: int = f0(y)\n" + chain(METHOD + "f{next}(x + x)", 40, METHOD + "x")},
        "terms in one",
    ),
}


@pytest.mark.parametrize("name", ABSURD)
def test_absurd_sizes_meet_a_limit(refusal, name):
    parts, message = ABSURD[name]
    assert message in refusal(**parts)


def test_a_long_list_is_no_deep_expression(sketch, allows):
    scenario = sketch(f"x: int\nkeep(x in {list(range(500))})")
    assert allows(scenario, {"x": 499}) and not allows(scenario, {"x": 500})


def test_the_standard_library_is_well_formed():
    check_declarations(Program([]), list(standard_module().statements))


RICH = """\
enum mood : [ calm , wild = 3 ]
unit knot of speed is SI ( m : 1 , s : -1 , factor : 0.5 )
global limit : speed = 40knot
struct style :
    mood : mood = calm
    tags : list of string = [ "a" , "b" ]
    def top ( x : speed = 1mps ) -> speed is expression mood == wild ? x * 2 : x
actor lorry inherits vehicle ( vehicle_category == truck ) :
    keep ( bounding_box . length > 8m )
modifier vehicle . steady :
    v : speed
    speed ( v , at : end )
scenario vehicle . follow :
    leader : vehicle
    gap : length = 9m
    do drive ( ) with :
        position ( gap , behind : leader )
scenario main :
    ego : car
    other : lorry
    s : style with :
        keep ( it . mood in [ calm , wild ] )
    tag : string = s . tags [ 1 ]
    side : av_side
    event done is @ first . end
    var v : speed = sample ( ego . speed , @ done , 0mps )
    cover ( v , unit : kph , range : [ 0 .. 90 ] , every : 10 , ignore : v < 1mps )
    cover ( tag , text : "Tag" )
    cover ( both , items : [ v , tag ] )
    do serial ( duration : [ 1s .. 9s ] ) :
        first : ego . follow ( other , gap : [ 5m .. 6m ] )
        parallel ( overlap : equal ) :
            other . drive ( ) with :
                steady ( s . top ( limit ) )
                lane ( side_of : ego , side : side )
                keep ( other . time_gap ( ego ) > 1s )
"""
WORDS = RICH.replace("\n", " \n ").replace("    ", "\t ").split(" ")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("mutants") / "a.osc"


def joined(words):
    return " ".join(words).replace("\t ", "\t").replace("\n ", "\n")


def test_the_text_that_is_mutated_loads(scratch):
    scratch.write_text(joined(WORDS))
    assert len(load_scenario(scratch).scenario.crosses) == 1


def loads_or_is_refused(path):
    try:
        load_scenario(path)
    except InputError as error:
        assert error.location.file == str(path) and error.remedy


@settings(max_examples=200)
@given(st.data())
def test_swapped_words_give_a_scenario_or_an_input_error(scratch, data):
    # A name or number in place of another mostly keeps the syntax, and so reaches the lowering.
    places = [index for index, word in enumerate(WORDS) if word[:1].isalnum()]
    words = list(WORDS)
    words[data.draw(st.sampled_from(places))] = WORDS[data.draw(st.sampled_from(places))]
    scratch.write_text(joined(words))
    loads_or_is_refused(scratch)


@settings(max_examples=150)
@given(
    st.integers(0, len(RICH)),
    st.integers(0, 9),
    st.binary(max_size=2) | st.sampled_from(WORDS).map(str.encode),
)
def test_damaged_bytes_give_a_scenario_or_an_input_error(scratch, start, length, insert):
    scratch.write_bytes(RICH.encode()[:start] + insert + RICH.encode()[start + length :])
    loads_or_is_refused(scratch)


def test_public_files_give_a_scenario_or_an_input_error(data):
    for path in (data / "scenarios" / "carla").rglob("*.osc"):
        with suppress(InputError):
            load_scenario(path)
