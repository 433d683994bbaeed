"""What docs/language.md says is supported."""

import re
from pathlib import Path

import pytest

from roadtest.core.errors import InputError
from roadtest.language.lowering import roads, weather
from roadtest.language.lowering.manoeuvres import ACTIONS
from roadtest.language.lowering.movement import MOVEMENTS
from roadtest.logic.expression import Constant

MANUAL = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
TABLE = MANUAL[MANUAL.index("| Topic |") :].partition("\n\n")[0]
ROWS = [[cell.strip() for cell in line.split("|")[1:-1]] for line in TABLE.splitlines()[2:]]


@pytest.mark.parametrize("example", [row[2] for row in ROWS], ids=[row[0] for row in ROWS])
def test_the_example_of_each_row_loads(load, example):
    lines = [re.sub("^> ", "    ", line) for line in example.strip("`").split("; ")]
    lines += [] if lines[0].startswith("do ") else ["do ego.drive()"]
    scenario = load("scenario main:\n    ego, other: vehicle\n" + "".join(f"    {line}\n" for line in lines))
    assert scenario.ego == "ego" and any(phase.actor for phase in scenario.root.walk())


def test_every_action_and_modifier_is_in_the_manual():
    names = {*ACTIONS, *MOVEMENTS, *weather.ACTIONS, *roads.MODIFIERS}
    assert {name for name in names if not re.search(rf"`{name}[`(]", MANUAL)} == set()


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("[1, 2, 3].map(it * it)[2]", 9),
        ("[1, 2, 3].filter(it != 2)[1]", 3),
        ("[1, 2, 3].filter(it > 5).size()", 0),
        ("[1, 2, 3].count(it > 1)", 2),
        ("[1, 2, 3].has(it == 4) ? 1 : 0", 0),
        ("[4, 5, 5].first_index(it == 5)", 1),
        ("[4, 5].first_index(it == 6)", -1),
    ],
)
def test_list_operators(sketch, expression, value):
    assert sketch(f"record(x, expression: {expression})").items[0].expression == Constant(value)


def test_an_external_method_runs_only_when_allowed(sketch, value_of):
    members = "def f(x: float, y: float) -> float is external math.hypot()\n"
    members += "a: float\nrecord(x, expression: f(a, 4))"
    with pytest.raises(InputError, match="can run no code"):
        sketch(members)
    assert value_of(sketch(members, allow_external=True).items[0].expression, {"a": 3}) == 5
    with pytest.raises(InputError, match=r"math\.nothing"):
        sketch(members.replace("hypot", "nothing"), allow_external=True)
