from textwrap import dedent, indent

import pytest

from roadtest.core.errors import InputError
from roadtest.language.loading import load_scenario


@pytest.fixture
def write(tmp_path):
    def write(text, name="test.osc"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    return lambda text, name="test.osc", **options: load_scenario(write(text, name), **options).scenario


@pytest.fixture
def sketch(load):
    """Loads a scenario of `ego` and `other` from just its members, its drive's modifiers, or its `do`."""

    def sketch(members="", modifiers="", do="go: other.drive()", top="", name="test.osc", **options):
        block = f" with:\n{indent(dedent(modifiers), '    ')}" if modifiers else ""
        body = f"ego, other: vehicle\n{dedent(members)}\ndo {dedent(do).strip()}{block}"
        return load(f"{dedent(top)}\nscenario main:\n{indent(body, '    ')}\n", name, **options)

    return sketch


@pytest.fixture
def refusal(sketch):
    def refusal(*parts, **options):
        with pytest.raises(InputError) as caught:
            sketch(*parts, **options)
        assert caught.value.location and caught.value.remedy
        return str(caught.value)

    return refusal


@pytest.fixture
def value_of():
    """The value of an expression, given its variables by name and its states as `actor.quantity`."""
    from roadtest.logic.expression import State, lift, substitute

    def value_of(expression, values):
        def read(leaf):
            return lift(values[f"{leaf.actor}.{leaf.quantity}" if isinstance(leaf, State) else leaf.name])

        return substitute(expression, read).value

    return value_of


@pytest.fixture
def allows(value_of):
    return lambda scenario, values: all(value_of(each.condition, values) for each in scenario.constraints)
