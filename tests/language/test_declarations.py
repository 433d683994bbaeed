from pathlib import Path

import pytest

from roadtest.core.errors import InputError
from roadtest.language.loading import NoScenario, load_scenario

DRIVES = "\n    ego: car\n    do ego.drive()\n"


@pytest.mark.parametrize(
    "top",
    [
        "",
        "import osc.standard",
        "import osc.standard.all\nnamespace mine use std, stdtypes",
        "import osc.standard.types\nimport osc.standard.domain",
    ],
)
def test_the_standard_library_is_always_there(sketch, top):
    assert len(sketch("third: std::vehicle\nx: stdtypes::length", top=top).actors) == 3


def test_each_import_is_read_once_beside_its_importer(write, allows):
    base = write("global gap: length = 7m", "lib/base.osc")
    more = write('import "base.osc"\nstruct s', "lib/more.osc")
    entry = write(f"import lib.more\nimport lib.base.osc\nscenario main:{DRIVES}")
    loaded = load_scenario(entry)
    assert loaded.files == (entry.resolve(), base.resolve(), more.resolve())
    assert allows(loaded.scenario, {"gap": 7}) and not allows(loaded.scenario, {"gap": 8})


def test_an_import_cycle_is_refused(write):
    write("import a", "b.osc")
    with pytest.raises(InputError, match=r"b\.osc:1:1: .* a\.osc -> b\.osc -> a\.osc"):
        load_scenario(write("import b", "a.osc"))


def test_namespaces_hide_share_and_pass_on_names(sketch, refusal, allows):
    top = """
        namespace a
        export x
        global x: int = 1
        global hidden: int = 2
        namespace b
        export *
        global x: int = 3
        namespace c use a
        export x
        namespace mine use USED
    """
    scenario = sketch("y: int = x + a::hidden + b::x", top=top.replace("USED", "c"))
    assert allows(scenario, {"x": 1, "hidden": 2, "x2": 3, "y": 6})
    assert "unknown name 'hidden'" in refusal("y: int = hidden", top=top.replace("USED", "a"))
    assert "'a::x' or 'b::x'" in refusal("y: int = x", top=top.replace("USED", "a, b"))


def test_units_can_be_declared_and_repeated(sketch, allows):
    top = """
        type velocity is SI(m: 1, s: -1)
        type length is SI(m: 1)
        unit kph of velocity is SI(m: 1, s: -1, factor: 0.277777778)
        unit knot of velocity is SI(m: 1, s: -1, factor: 0.5)
        unit deg of angle is SI(rad: 1, factor: 57.3)
    """
    scenario = sketch("v: velocity = 36kph + 2knot\nt: temperature = -10C", top=top)
    assert allows(scenario, {"v": 11, "t": 263.15})


@pytest.mark.parametrize(
    ("top", "members", "message"),
    [
        ("unit deg of angle is SI(rad: 1, factor: 57.3)", "a: angle = 1deg", "with another meaning"),
        ("unit u of length is SI(s: 1)", "", "measure time, not length"),
        ("unit u of length is SI(m: 1, factor: 0)", "", "above 0"),
        ("type length is SI(s: 1)", "", "other exponents"),
        ("struct s\nstruct s", "", "already declared at"),
        ("struct s:\n    x: lenght", "", "Did you mean 'length'"),
        ("struct s:\n    x: int\nstruct t inherits s:\n    x: int", "", "'x' is already declared"),
        ("struct s inherits t\nstruct t inherits s", "", "inherits from itself"),
        ("struct s inherits vehicle", "", "only from another struct"),
        ("struct s:\n    def f() is undefined\nextend s:\n    def f() is undefined", "", "is only"),
        ("extend main:\n    do ego.drive()", "", "already has a 'do'"),
        ("extend nothing:\n    x: int", "", "unknown type 'nothing'"),
        ("enum e: [a, a]", "", "already has a member"),
        ("namespace n use missing", "", "unknown namespace"),
        ("import osc.standart", "", "Did you mean 'osc.standard'"),
        ('import "https://example.org/a.osc"', "", "only local files"),
        ("import absent", "", "there is no file"),
    ],
)
def test_a_wrong_declaration_is_refused(refusal, top, members, message):
    assert message in refusal(members, top=top)


def test_what_is_not_reached_needs_no_meaning(sketch):
    sketch(
        top="scenario spare:\n    p: person\n    def f() -> int is external a.b()\n    do wait elapsed(1s)"
    )


def test_a_file_of_declarations_is_checked_first(load):
    with pytest.raises(NoScenario):
        load("struct s:\n    x: int\nscenario top")
    with pytest.raises(InputError, match="unknown type") as caught:
        load("struct s:\n    x: nothing")
    assert not isinstance(caught.value, NoScenario)


def test_the_entry_is_named_customary_or_not_invoked(load):
    two = f"scenario a:{DRIVES}scenario dut.b:{DRIVES}"
    assert load(two, scenario="dut.b").name == load(two, scenario="b").name == "b"
    assert load(f"{two}scenario top:\n    do a()\nextend top:\n    x: int").name == "top"
    assert load(f"{two}extend top.main:\n    do a()").name == "main"
    assert load(f"{two}scenario c:\n    do serial:\n        a()\n        dut.b()").name == "c"
    with pytest.raises(InputError, match=r"several scenarios could be run: a, dut\.b"):
        load(two)
    with pytest.raises(InputError, match="--scenario: there is no scenario 'z'"):
        load(two, scenario="z")


def test_the_ego_is_named_or_customary(load, sketch, refusal):
    assert sketch().ego == "ego"
    assert sketch(ego="other").ego == "other"
    assert load("scenario s:\n    a: car\n    do a.drive()").ego is None
    assert load(f"scenario a:{DRIVES}scenario b:\n    do first: a()").ego == "first.ego"
    assert "Did you mean 'other'" in refusal(ego="otter")
    assert "several vehicles could be the ego" in refusal(do="sut.vehicle.drive()")


def test_the_implicit_vehicle_is_one_actor(load):
    text = """
        extend dut:
            keep(car.speed < 9mps)
        scenario s:
            do serial:
                sut.vehicle.drive()
                sut.car.drive()
    """
    scenario = load(text, ego="dut.vehicle")
    assert {actor.name for actor in scenario.actors} == {scenario.ego} == {scenario.root.children[1].actor}
    assert [relation.actor for relation in scenario.root.relations] == [scenario.ego]


def test_the_manuals_example_loads(load):
    manual = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
    scenario = load(manual.split("```")[1])
    assert (scenario.ego, len(scenario.items), len(scenario.crosses)) == ("ego", 3, 1)
